from ctxtui import load
from tests.formats.agents.logs import jsonl, parse, prompts, reasons, thread_of, windows, write

HEADER = {"sessionId": "main", "projectHash": "0"}


def user(id, content=None):
    return {"id": id, "type": "user", "content": content or [{"text": id}]}


def reply(id, prompt, model="gemini-3-pro", **fields):
    return {"id": id, "type": "gemini", "content": id, "model": model, "tokens": prompt and {"input": prompt}, **fields}


def response(id, text):
    return {"functionResponse": {"id": id, "name": "ls", "response": {"output": text}}}


def tool(id, *results, **fields):
    return {"id": id, "name": "ls", "args": {}, "result": list(results), **fields}


def test_a_repeated_id_revises_a_reply_and_a_repeated_result_counts_once():
    thread = thread_of(
        HEADER,
        user("q"),
        reply("a1", None),
        reply("a1", 100),
        reply("a1", 100, toolCalls=[tool("t", response("t", "files"))]),
        user("results", [response("t", "files")]),
        {"id": "i", "type": "info", "content": "on screen"},
        user("command", "/stats"),
        reply("a2", 150),
    )
    assert prompts(thread) == [100, 150]
    assert windows(thread)[1] == ["q", "a1", "{}", "files"]


def test_a_rewind_drops_that_message_and_all_later_ones():
    thread = thread_of(HEADER, user("q1"), reply("a1", 1), user("q2"), reply("a2", 2), {"$rewindTo": "q2"}, user("q3"))
    assert windows(thread)[-1] == ["q1", "a1", "q3"]
    assert reasons(thread) == {"q2": "rewound"}


def test_a_compaction_keeps_the_blocks_that_it_logs_again():
    snapshot = "<state_snapshot>so far</state_snapshot>"
    again = [user("sum", snapshot), user("copy", "q2"), {"id": "copy2", "type": "gemini", "content": [{"text": "a2"}]}]
    start = (HEADER, user("q1"), reply("a1", 1), user("q2"), reply("a2", 2))
    thread = thread_of(*start, *again, {"$set": {"messages": again}}, user("q3"), reply("a3", 3))
    assert prompts(thread) == [1, 2, 3]
    assert windows(thread)[-1] == [snapshot, "q2", "a2", "q3"]
    assert (thread.calls[-1].compactions, reasons(thread)) == (1, {"q1": "compacted", "a1": "compacted"})


def test_a_masked_result_is_replaced_and_its_sibling_is_not_doubled():
    first = reply("a1", 1, toolCalls=[tool("t", response("t", "long")), tool("u", response("u", "short"))])
    both = (response("t", "masked"), response("u", "short"))
    masked = {**first, "toolCalls": [tool("t", *both), tool("u", *both)]}
    history = [user("q"), masked, reply("a2", 2)]
    thread = thread_of(HEADER, user("q"), first, reply("a2", 2), {"$set": {"messages": history}}, user("q2"))
    assert windows(thread)[-1] == ["q", "a1", "{}", "{}", "masked", "short", "a2", "q2"]
    assert reasons(thread) == {"long": "cleared"}


def test_a_subagent_is_read_from_the_folder_named_for_its_parent(tmp_path):
    write(tmp_path / "main/x1.jsonl", jsonl([{**HEADER, "sessionId": "x1"}, user("task"), reply("s", 900)]))
    main = [HEADER, user("q"), reply("a", 100, toolCalls=[tool("t", agentId="x1")])]
    thread = parse(write(tmp_path / "session-1.jsonl", jsonl(main))).conversations[0]
    (subagent,) = thread.subagents
    assert (prompts(subagent.thread), thread.blocks[subagent.started_by].kind) == ([900], "tool_call")


def test_the_hidden_part_of_a_real_log_stays_level_through_long_results(real_data):
    hidden = [call.parts["hidden"] for call in load(real_data / "transcripts/gemini-cli/session.json").calls]
    assert max(hidden) - min(hidden) < 20


def test_a_compaction_written_as_a_patch_keeps_the_context_first_and_the_result_that_was_waiting():
    context, snapshot = (
        "<session_context>here</session_context>",
        "First, a plan.\n<state_snapshot>so far</state_snapshot>",
    )
    call = {"functionCall": {"id": "t", "name": "ls", "args": {}}}
    thread = thread_of(
        *(HEADER, user("context", context), user("q1"), reply("a1", 1), user("q2")),
        reply("a2", 2, content="", toolCalls=[tool("t", response("t", "files"))]),
        *(user("sum", snapshot), {"id": "ack", "type": "gemini", "content": [{"text": "Got it."}]}, user("copy", "q2")),
        {"id": "copy2", "type": "gemini", "content": [call]},
        {"$patch": {"removeIds": ["q1", "a1", "q2", "a2"]}},
        *(user("results", [response("t", "files")]), reply("a3", 3)),
    )
    assert windows(thread)[-1] == [context, snapshot, "Got it.", "q2", "{}", "files"]
    assert (prompts(thread), thread.calls[-1].compactions) == ([1, 2, 3], 1)


def test_a_patch_replaces_what_it_changes_and_not_what_it_restates():
    first = reply("a1", 1, toolCalls=[tool("t", response("t", "long"))])
    masked = {"id": "a1", "content": [{"text": "a1"}], "toolCalls": [{"id": "t", "result": [response("t", "masked")]}]}
    patch = {"$patch": {"updates": [masked, {"id": "q", "content": [{"text": "shorter"}]}]}}
    thread = thread_of(HEADER, user("q"), first, reply("a2", 2), patch, user("q2"))
    assert windows(thread)[-1] == ["shorter", "a1", "{}", "masked", "a2", "q2"]
    assert reasons(thread) == {"long": "cleared", "q": "rewritten"}


def test_a_patch_that_removes_messages_without_a_summary_is_no_compaction():
    thread = thread_of(HEADER, user("q1"), reply("a1", 1), {"$patch": {"removeIds": ["q1"]}}, user("q2"))
    assert (reasons(thread), thread.calls[-1].compactions) == ({"q1": "dropped"}, 0)
