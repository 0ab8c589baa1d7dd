"""Side calls, subagents, compactions and order. All requests are made up."""

import json

import pytest

from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from tests.formats.loading import assistant, evictions, lines, only, read, system, user, windows

RULES = "You keep the harbour's records and answer the pilots."
Q1, Q2, Q3, Q4 = (f"When does the {ship} leave the outer harbour?" for ship in ("ferry", "trawler", "barge", "tug"))
A1, A2, A3, A4 = (f"It sails at {hour} if the wind holds steady." for hour in ("six", "noon", "three", "dusk"))
TASK = "Read the tide tables and report the lowest water."
SUMMARY = "The pilot asked about sailings, and was told the times."
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("look", "delegate")]


def call(history, reply, rules=RULES, model="gpt-4o", record=None, **settings):
    """A request with its response. A text in `history` is the user's or the assistant's, in turn."""
    messages = [] if rules is None else [system(rules)]
    for item in history:
        is_users = not messages or messages[-1]["role"] in ("system", "assistant")
        messages.append(item if isinstance(item, dict) else user(item) if is_users else assistant(item))
    message = reply if isinstance(reply, dict) else assistant(reply)
    response = {"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 5}}
    return {"request": {"model": model, "messages": messages, **settings}, "response": response, **(record or {})}


def agent(history, reply, **settings):
    return call(history, reply, tools=TOOLS, **settings)


def using(id, name="delegate", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {**assistant(None), "tool_calls": [{"id": id, "type": "function", "function": function}]}


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def bodies(*records):
    return [record["request"] for record in records]


def shape(thread):
    """Its calls, those of each subagent, and those of each side call."""
    others = ([len(each.thread.calls) for each in threads] for threads in (thread.subagents, thread.side_calls))
    return len(thread.calls), *others


CHAT = [call([Q1], A1), call([Q1, A1, Q2], A2), call([Q1, A1, Q2, A2, Q3], A3)]
AGENT = [agent([Q1], A1), agent([Q1, A1, Q2], A2), agent([Q1, A1, Q2, A2, Q3], A3)]
SIDE_CALLS = {
    "other instructions": call([Q1, A1, "Name this chat."], "Sailings", rules="Write titles."),
    "smaller model": call([Q1, A1, "Name this chat."], "Sailings", model="gpt-4o-mini"),
    "lower cap": call([Q1, A1, "Name this chat."], "Sailings", max_tokens=12),
    "router": call([Q1, A1, Q2], '{"hard": false}', rules="Rate the task."),
    "written out": call([f"Name this chat.\nUSER: {Q1}\nBOT: {A1}"], "Sailings", rules=None),
    "written out, same rules": call([f"Name this chat.\nUSER: {Q1}\nBOT: {A1}"], "Sailings"),
    "as JSON": call([json.dumps([user(Q1), assistant(A1)])], "Sailings", rules="Give it a name."),
}


@pytest.mark.parametrize("conversation", [CHAT, AGENT], ids=["chat", "agent"])
@pytest.mark.parametrize("side", SIDE_CALLS.values(), ids=SIDE_CALLS)
def test_a_side_call_is_no_call_of_its_conversation_and_evicts_nothing(conversation, side):
    thread = only(lines(conversation[0], side, *conversation[1:]))
    assert (shape(thread), evictions(thread), thread.side_calls[0].after) == ((3, [], [1]), [], 1)


@pytest.mark.parametrize("conversation", [CHAT, AGENT], ids=["chat", "agent"])
def test_a_side_call_can_come_first_or_last(conversation):
    first = call([f"Name a chat that opens: {Q1}"], "Sailings", rules="Write titles.")
    last = call([Q1, A1, Q2, A2, Q3, A3, "What should be remembered?"], "Nothing", rules="Keep the memory.")
    thread = only(lines(first, *conversation, last))
    assert (shape(thread), [side.after for side in thread.side_calls]) == ((3, [], [1, 1]), [0, 3])


@pytest.mark.parametrize("logged", [list, lambda records: bodies(*records)], ids=["responses", "bodies"])
def test_a_router_before_every_call_is_a_side_call_each_time(logged):
    histories = [[Q1], [Q1, A1, Q2], [Q1, A1, Q2, A2, Q3]]
    routers = [call(history, "easy", rules="Rate the task.") for history in histories]
    thread = only(lines(*logged([record for pair in zip(routers, AGENT, strict=True) for record in pair])))
    calls, subagents, side_calls = shape(thread)
    assert (calls, subagents, sum(side_calls), evictions(thread)) == (3, [], 3, [])


def test_a_question_that_keeps_coming_and_is_never_kept_is_a_side_call():
    ask = "Suggest what the user will type next."
    suggestions = [agent([Q1, A1, ask], "more"), agent([Q1, A1, Q2, A2, ask], "thanks")]
    thread = only(lines(AGENT[0], suggestions[0], AGENT[1], suggestions[1], AGENT[2]))
    assert (shape(thread), evictions(thread)) == ((3, [], [1, 1]), [])


def test_a_session_id_ties_a_side_call_that_quotes_nothing():
    session = {"metadata": {"user_id": json.dumps({"session_id": "s"})}}
    probe = call(["quota"], "ok", rules=None, model="small", **session)
    assert shape(only(lines(probe, agent([Q1], A1, **session)))) == (1, [], [1])


@pytest.mark.parametrize(
    "records",
    [
        [CHAT[0], call([Q1, A1, Q2], A2, model="gpt-4.1"), call([Q1, A1, Q2, A2, Q3], A3, model="gpt-4.1")],
        [*CHAT[:2], call([Q1, A1, Q2, A2, Q3], A3, model="gpt-4.1")],
        [CHAT[0], call([Q1, A1, Q2], A2, rules="Plan only."), CHAT[2]],
        [*CHAT[:2], call([Q1, A1, Q2], A3, model="gpt-4.1")],
        [call(h, a, rules=f"Notes: {a}") for h, a in (([Q1], A1), ([Q1, A1, Q2], A2), ([Q1, A1, Q2, A2, Q3], A3))],
        [AGENT[0], agent([Q1, A1, Q2], using("1")), call([Q1, A1, Q2, using("1"), result("1", "")], A2, rules="Book.")],
    ],
    ids=["new model", "new model at the end", "a mode", "regenerated", "rewritten rules", "handed over"],
)
def test_a_change_of_settings_within_a_conversation_is_no_side_call(records):
    assert shape(only(lines(*records))) == (3, [], [])


@pytest.mark.parametrize(
    "records",
    [
        [call([Q1], A1), call([Q1], A2, model="gpt-4.1")],
        [call([Q1], A1), call([Q1], A2, rules="Be brief.")],
        [*AGENT[:2], call(["Translate: the lighthouse is closed."], "Fermé", rules="Translate."), AGENT[2]],
    ],
    ids=["two models", "two prompts", "another app"],
)
def test_an_unrelated_call_is_no_side_call(records):
    assert [thread.side_calls for thread in read(lines(*records)).conversations] == [(), ()]


@pytest.mark.parametrize("real", [CHAT, CHAT[:1]], ids=["several calls", "one call"])
def test_a_probe_is_not_the_conversation_that_opens(real):
    threads = read(lines(call(["ping"], "pong", rules=None), *real)).conversations
    assert [windows(thread)[0][-1] for thread in threads] == [Q1, "ping"]


def test_a_batch_keeps_its_order():
    threads = read(lines(*bodies(call(["hi"], "", rules=None), call([Q1], "", rules=None)))).conversations
    assert [windows(thread)[0][-1] for thread in threads] == ["hi", Q1]


DELEGATION = using("d", description="Tides", prompt=TASK)
PARENT = [agent([Q1], DELEGATION), agent([Q1, DELEGATION, result("d", "Low at four.")], A1)]


def child(opening, **settings):
    look = using("k", "look")
    return [
        agent(opening, look, **settings),
        agent([*opening, look, result("k", "tables")], "Low at four.", **settings),
    ]


@pytest.mark.parametrize("logged", [list, lambda records: bodies(*records)], ids=["responses", "bodies"])
@pytest.mark.parametrize(
    "subagent",
    [
        child([TASK]),
        child([f"<time>noon</time>\n{TASK}"], rules="You are a helper."),
        child([Q1, DELEGATION, result("d", "forked"), user("You are the child. Go on.")]),
    ],
    ids=["same rules", "own rules", "fork"],
)
def test_a_subagent_hangs_under_the_tool_call_that_started_it(subagent, logged):
    thread = only(lines(*logged([PARENT[0], *subagent, PARENT[1]])))
    (found,) = thread.subagents
    assert (shape(thread), evictions(thread)) == ((2, [2], []), [])
    assert (found.name, thread.blocks[found.started_by].name) == ("Tides", "delegate")


def test_a_fork_that_runs_beside_its_parent_keeps_its_own_calls():
    fork = child([Q1, DELEGATION, result("d", "forked"), user("You are the child. Go on.")])
    later = agent([Q1, DELEGATION, result("d", "Low at four."), assistant(A1), user(Q2)], A2)
    thread = only(lines(PARENT[0], fork[0], PARENT[1], fork[1], later))
    assert (shape(thread), evictions(thread)) == ((3, [2], []), [])


def test_a_header_names_a_subagents_parent():
    def headed(records, **headers):
        return [{**record, "request": {"headers": headers, "body": record["request"]}} for record in records]

    parent = headed(PARENT, **{"X-Session-Id": "a"})
    subagent = headed(child(["(sealed)"]), **{"X-Session-Id": "b", "X-Parent-Session-Id": "a"})
    assert shape(only(lines(parent[0], *subagent, parent[1]))) == (2, [2], [])


def test_parallel_and_nested_subagents_each_find_their_parent():
    other, inner = "Count the moorings in the inner basin.", "List the buoys along the north wall."
    both = {**DELEGATION, "tool_calls": [*DELEGATION["tool_calls"], *using("e", prompt=other)["tool_calls"]]}
    tides, nesting = child([TASK]), using("n", prompt=inner)
    records = [
        agent([Q1], both),
        tides[0],
        agent([other], nesting),
        agent([inner], "Seven."),
        tides[1],
        agent([other, nesting, result("n", "Seven.")], "Ten."),
        agent([Q1, both, result("d", "Low at four."), result("e", "Ten.")], A1),
    ]
    thread = only(lines(*records))
    assert [thread.blocks[each.started_by].part.call_id for each in thread.subagents] == ["d", "e"]
    assert [shape(each.thread) for each in thread.subagents] == [(2, [], []), (2, [1], [])]


def test_a_second_run_is_no_subagent_of_a_search_for_its_question():
    def run(id):
        search = using(id, "look", query=Q1)
        return [agent([Q1], search), agent([Q1, search, result(id, id)], f"{A1} {id}")]

    first, second = run("call_" + "a" * 24), run("call_" + "b" * 24)
    threads = read(lines(first[0], second[0], first[1], second[1])).conversations
    assert [shape(thread) for thread in threads] == [(2, [], []), (2, [], [])]


WRITERS = {
    "appended": agent([Q1, A1, Q2, A2, "Condense all of the above."], f"<notes>{SUMMARY}</notes>"),
    "own rules": call([Q1, A1, Q2, A2, "Begin."], SUMMARY, rules="You condense chats."),
    "written out": call([f"[user] {Q1}\n[bot] {A1}\n[user] {Q2}"], SUMMARY, rules="You condense chats.", model="small"),
}
AFTERWARDS = {
    "alone": lambda: agent([user(f"Earlier: {SUMMARY}"), user(Q3)], A3),
    "with a tail": lambda: agent([f"Earlier: {SUMMARY}", A2, Q3], A3),
    "with a made-up reply": lambda: agent([SUMMARY, "Understood.", Q3], A3),
    "after the first question": lambda: agent([Q1, user(f"Earlier: {SUMMARY}"), user(Q3)], A3),
    "in the rules": lambda: agent([system(f"Earlier: {SUMMARY}"), Q2, A2, Q3], A3),
}


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("afterwards", AFTERWARDS.values(), ids=AFTERWARDS)
def test_a_compaction_stays_in_its_conversation_and_invents_no_call(writer, afterwards):
    compacted = afterwards()
    sent = compacted["request"]["messages"][1:]
    thread = only(lines(*AGENT[:2], writer, compacted, agent([*sent, assistant(A3), user(Q4)], A4)))
    assert (shape(thread), thread.side_calls[0].name) == ((4, [], [1]), "summary")
    assert [call.compactions for call in thread.calls] == [0, 0, 1, 0]
    assert {reason for _, reason in evictions(thread)} == {"compacted"}
    assert windows(thread)[2][3:] == [message["content"] for message in sent]


def test_a_summary_is_a_block_of_that_kind():
    thread = only(lines(*AGENT[:2], WRITERS["appended"], AFTERWARDS["with a tail"]()))
    assert [block.text for block in thread.blocks if block.kind == "summary"] == [f"Earlier: {SUMMARY}"]


def test_a_log_without_responses_shows_a_compaction_by_its_wording():
    records = bodies(
        *AGENT[:2], agent([Q1, A1, Q2, A2, "Summarize."], ""), agent([user(f"Summary: {SUMMARY}"), user(Q3)], "")
    )
    thread = only(lines(*records))
    assert (shape(thread), [call.compactions for call in thread.calls]) == ((3, [], [1]), [0, 0, 1])


def test_a_rewritten_query_and_a_sliding_window_are_no_compaction():
    query = "At what time does the barge leave the harbour?"
    rewrite = call([f"Chat: {Q1} {A1} {Q2} {A2}\nMake this stand alone: {Q3}"], query, rules="Rewrite queries.")
    thread = only(lines(*CHAT[:2], rewrite, call([Q2, A2, query], A3, rules=f"{RULES}\nFound for: {query}")))
    assert (shape(thread), sum(call.compactions for call in thread.calls)) == ((3, [], [1]), 0)


def test_history_from_before_the_log_makes_no_call():
    thread = only(lines(CHAT[1], CHAT[2]))
    assert [call.usage.prompt for call in thread.calls] == [100, 100]


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 0, 2), (0, 2, 1)])
@pytest.mark.parametrize(
    "times",
    [
        ["2026-05-01T12:00:00+02:00", "2026-05-01T10:00:01Z", "2026-05-01 10:00:02.5"],
        [1_777_000_000.5, 1_777_000_001_000, "1777000002"],
    ],
    ids=["iso", "numbers"],
)
def test_requests_are_put_in_order_of_time(times, order):
    records = [{**CHAT[index], "timestamp": times[index]} for index in order]
    assert windows(only(lines(*records))) == windows(only(lines(*CHAT)))


def stored(id, items, output, **fields):
    response = {"id": id, "object": "response", "output": output, "usage": {"input_tokens": 50}}
    return {"request": {"model": "gpt-5", "input": items, **fields}, "response": response}


def test_a_warm_up_is_no_call_and_the_server_keeps_every_input_item():
    rules = {"role": "developer", "content": RULES}
    run = {"type": "local_shell_call", "call_id": "c", "action": "ls"}
    records = [
        stored("0", [rules], [], generate=False),
        stored("1", [user(Q1)], [run], previous_response_id="0"),
        stored("2", [{"type": "local_shell_call_output", "call_id": "c", "output": "a"}], [], previous_response_id="1"),
    ]
    thread = only(lines(*records))
    assert (windows(thread), thread.notes) == ([[RULES, Q1], [RULES, Q1, "ls", "a"]], ())


def test_a_request_can_go_on_from_an_older_stored_response():
    records = [
        stored("1", [user(Q1)], [assistant(A1)]),
        stored("2", [user(Q2)], [assistant(A2)], previous_response_id="1"),
        stored("3", [user(Q3)], [assistant(A3)], previous_response_id="1"),
    ]
    assert windows(only(lines(*records)))[-1] == [Q1, A1, Q3]


@pytest.mark.parametrize("apart", [False, True], ids=["one record", "two records"])
def test_following_a_series_gives_what_loading_it_does(apart):
    records = [AGENT[0], SIDE_CALLS["smaller model"], AGENT[1], WRITERS["appended"], AFTERWARDS["with a tail"]()]
    if apart:
        records = [record[key] for record in records for key in ("request", "response")]
    parser = Parser("input", None, Overrides())
    for count, record in enumerate(records, 1):
        parser.feed(lines(record).encode())
        parser.flush()
        assert parser.transcript().conversations == read(lines(*records[:count])).conversations


def test_responses_on_their_own_lines_are_paired_by_id():
    one, other = CHAT[0], call([Q2], A2)
    sent = [{"request_id": id, "request": record["request"]} for id, record in enumerate((one, other))]
    received = [{"request_id": id, "response": record["response"]} for id, record in enumerate((one, other))]
    threads = read(lines(*sent, *received)).conversations
    assert [[block.text for block in thread.blocks[1:]] for thread in threads] == [[Q1, A1], [Q2, A2]]


def test_a_har_is_sorted_by_its_times_and_its_id_headers():
    def entry(record, time, **headers):
        named = [{"name": f"x-app-{name}-id", "value": value} for name, value in headers.items()]
        return {
            "startedDateTime": f"2026-05-01T{time}",
            "request": {"url": "/v1", "headers": named, "postData": {"text": json.dumps(record["request"])}},
            "response": {"status": 200, "content": {"text": json.dumps(record["response"])}},
        }

    entries = [
        entry(PARENT[1], "10:00:03Z", session="s"),
        entry(PARENT[0], "12:00:01+02:00", session="s"),
        entry(agent(["(sealed)"], "Done."), "10:00:02Z", session="s", agent="b"),
    ]
    assert shape(only({"log": {"entries": entries}})) == (2, [1], [])


def test_an_error_in_a_har_gives_the_servers_figures():
    request = {"url": "/v1", "postData": {"text": json.dumps(CHAT[0]["request"])}}
    response = {"status": 400, "content": {"text": "prompt is too long: 9000 tokens > 8192 maximum"}}
    thread = only({"log": {"entries": [{"request": request, "response": response}]}})
    assert (thread.calls[0].failure.prompt, thread.window) == (9000, 8192)
