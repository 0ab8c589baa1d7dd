import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtui.formats.series.alignment import align
from tests.formats.loading import assistant, evictions, lines, only, read, request, system, user, windows

Q1, A1, Q2, A2, Q3, A3, Q4 = (
    f"{word} of a length that is no chance" for word in ["q1", "a1", "q2", "a2", "q3", "a3", "q4"]
)


def chat(*texts, rules="rules"):
    return request(system(rules), *(assistant(text) if n % 2 else user(text) for n, text in enumerate(texts)))


def answered(body, text, prompt=10, **fields):
    response = {"choices": [{"message": assistant(text)}], "usage": {"prompt_tokens": prompt}, **fields}
    return {"request": body, "response": response}


def count(*records):
    return len(read(lines(*records)).conversations)


def test_a_block_carried_over_is_the_same_block_and_a_reply_may_first_show_in_the_next_request():
    thread = only(lines(chat(Q1), chat(Q1, A1, Q2), chat(Q1, A1, Q2, A2, Q3)))
    assert [block.text for block in thread.blocks] == ["rules", Q1, A1, Q2, A2, Q3]
    assert [(call.added, call.reply) for call in thread.calls] == [((0, 1), (2,)), ((2, 3), (4,)), ((4, 5), ())]


def test_a_sliding_window_evicts_the_oldest_even_when_questions_repeat():
    thread = only(lines(chat("go on", A1, "go on"), chat("go on", A2, "go on"), chat("go on", A3, "go on")))
    assert [dict(call.removed) for call in thread.calls[2:]] == [
        {1: "dropped", 2: "dropped"},
        {3: "dropped", 4: "dropped"},
    ]


def test_a_changed_system_prompt_is_rewritten_in_its_place():
    thread = only(lines(chat(Q1, rules="at 10:00"), chat(Q1, A1, Q2, rules="at 10:01")))
    assert evictions(thread) == [("at 10:00", "rewritten")]
    assert windows(thread)[-1] == ["at 10:01", Q1, A1, Q2]


def test_moving_cache_marks_change_nothing():
    def marked(text):
        return user([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}])

    thread = only(lines(request(marked(Q1)), request(user(Q1), assistant(A1), marked(Q2))))
    assert (len(thread.blocks), evictions(thread)) == (3, [])


def test_one_cleared_result_leaves_its_neighbours_and_its_message_alone():
    calls = assistant([{"type": "tool_use", "id": id, "name": "read", "input": {"file": id}} for id in "ab"])

    def results(*texts):
        return user(
            [{"type": "tool_result", "tool_use_id": id, "content": t} for id, t in zip("ab", texts, strict=True)]
        )

    first = request(user(Q1), calls, results("long a", "long b"))
    thread = only(lines(first, request(user(Q1), calls, results("[cleared]", "long b"), assistant(A1), user(Q2))))
    assert evictions(thread) == [("long a", "rewritten")]
    assert windows(thread)[-1][3:] == ["[cleared]", "long b", A1, Q2]
    cleared, kept = (next(block for block in thread.blocks if block.text == text) for text in ("[cleared]", "long b"))
    assert (cleared.message is kept.message, cleared.turn, cleared.name) == (True, kept.turn, "read")


def test_a_tool_added_later_joins_the_others():
    tools = [{"type": "function", "function": {"name": name}} for name in "abc"]
    thread = only(lines({**chat(Q1), "tools": tools[::2]}, {**chat(Q1, A1, Q2), "tools": tools}))
    assert evictions(thread) == []
    assert windows(thread)[-1][1:4] == ['{"name":"a"}', '{"name":"b"}', '{"name":"c"}']


def test_retrieved_text_that_the_app_does_not_keep_is_evicted():
    context = "<context>The harbour closes at dusk in winter.</context>\n"
    thread = only(lines(chat(context + Q1), chat(Q1, A1, context + Q2)))
    assert windows(thread)[-1][:3] == ["rules", Q1, A1]
    assert {reason for _, reason in evictions(thread)} == {"rewritten"}
    assert max(block.turn for block in thread.blocks) == 2


def test_a_reply_sent_back_with_its_arguments_respelt_is_one_call():
    def call(arguments):
        return {
            **assistant(None),
            "tool_calls": [{"id": "1", "type": "function", "function": {"name": "f", "arguments": arguments}}],
        }

    first = {"request": request(user(Q1)), "response": {"choices": [{"message": call('{"b": "é", "a": 1}')}]}}
    second = request(user(Q1), call('{"a":1,"b":"\\u00e9"}'), {"role": "tool", "tool_call_id": "1", "content": "ok"})
    assert [block.kind for block in only(lines(first, second)).blocks] == ["user", "tool_call", "tool_result"]


def tool_turn(id, result):
    call = {"id": id, "type": "function", "function": {"name": "poll", "arguments": "{}"}}
    return [{**assistant(None), "tool_calls": [call]}, {"role": "tool", "tool_call_id": id, "content": result}]


def test_a_reply_sent_back_under_another_id_is_one_call():
    first = {"request": request(user(Q1)), "response": {"choices": [{"message": tool_turn("call_" + "a" * 24, "")[0]}]}}
    second = request(user(Q1), *tool_turn("1", "ok"))
    thread = only(lines(first, second, request(*second["messages"], assistant(A1), user(Q2))))
    assert ([block.kind for block in thread.blocks].count("tool_call"), evictions(thread)) == (1, [])


def test_equal_calls_are_told_apart_by_their_ids():
    one, two, three = (f"call_{letter * 24}" for letter in "abc")
    first = request(user(Q1), *tool_turn(one, "busy"), *tool_turn(two, "busy"))
    thread = only(lines(first, request(user(Q1), *tool_turn(two, "[cleared]"), *tool_turn(three, "busy"))))
    left = [(thread.blocks[id].part.call_id, reason) for id, reason in thread.calls[-1].removed.items()]
    assert left == [(one, "dropped"), (one, "dropped"), (two, "rewritten")]


def test_an_edited_question_stays_in_its_conversation():
    thread = only(lines(answered(chat(Q1), A1), answered(chat(Q1, A1, Q2), A2), answered(chat(Q1, A1, Q3), A3)))
    assert evictions(thread) == [(Q2, "rewritten")]


def test_interleaved_conversations_with_one_greeting_are_kept_apart():
    openings = [answered(chat("hi"), f"hello {n}") for n in range(20)]
    threads = read(lines(*openings, *(chat("hi", f"hello {n}", f"question {n}") for n in range(20)))).conversations
    assert [windows(thread)[-1][1:] for thread in threads] == [["hi", f"hello {n}", f"question {n}"] for n in range(20)]


@pytest.mark.parametrize(
    "records",
    [
        [chat(Q1), chat(Q2)],
        [chat(Q1), chat(Q1)],
        [chat(Q1, rules="a"), chat(Q1, rules="b")],
        [chat(Q1, A1, Q2), chat(Q1, A1, Q3)],
        [chat(Q1, A1, "yes"), chat(Q2, A2, "yes", A3, Q4)],
        [{"messages": chat(Q1, A1)["messages"]}, {"messages": chat(Q1, A1, Q2, A2)["messages"]}],
    ],
    ids=["other question", "same prompt", "other rules", "shared examples", "shared yes", "fine-tune lines"],
)
def test_unrelated_requests_are_separate_conversations(records):
    assert count(*records) == 2


def test_a_stored_response_carries_the_history():
    def turn(text, reply, **fields):
        response = {"id": reply, "object": "response", "output": [assistant(reply)]}
        return {"request": {"model": "gpt-4o", "input": text, **fields}, "response": response}

    thread = only(lines(turn(Q1, A1, instructions="rules"), turn(Q2, A2, previous_response_id=A1)))
    assert windows(thread) == [["rules", Q1], [Q1, A1, Q2]]
    assert "stored on the server" in only(lines(turn(Q2, A2, previous_response_id="elsewhere"))).notes[0]


def test_only_the_newest_request_keeps_its_messages():
    thread = only(lines(chat(Q1), chat(Q1, A1, Q2), chat(Q1, A1, Q2, A2, Q3)))
    assert [len(call.request.body["messages"]) for call in thread.calls] == [0, 0, 6]


def test_a_prefill_is_part_of_the_prompt():
    assert windows(only(lines(answered(chat(Q1, "{"), "}")))) == [["rules", Q1, "{"]]


@settings(deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["yes", Q1]), st.integers(0, 3), st.sampled_from("ab")), max_size=12),
    st.booleans(),
)
def test_each_call_holds_exactly_what_its_request_sent(turns, with_responses):
    history, records, sent = [], [], []
    for number, (question, turns_dropped, rules) in enumerate([(Q2, 0, "a"), *turns]):
        history = [*history[min(2 * turns_dropped, max(0, len(history) - 2)) :], question]
        reply = f"reply {number}, which is like no other"
        sent.append([rules, *history])
        records.append(answered(chat(*history, rules=rules), reply) if with_responses else chat(*history, rules=rules))
        history.append(reply)
    assert windows(only(lines(*records))) == sent


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 5)))
def test_an_alignment_pairs_equal_things_in_rising_order(old, new):
    pairs = align(old, new)
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(sorted(set(side)) == list(side) for side in zip(*pairs, strict=True))
