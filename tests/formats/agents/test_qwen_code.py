import pytest

from tests.formats.agents.logs import jsonl, kinds, parse, prompts, reasons, side_calls, thread_of, windows, write

CALL = {"functionCall": {"id": "t", "name": "ls", "args": {}}}


def result(text):
    return {"functionResponse": {"id": "t", "name": "ls", "response": {"output": text}}}


def record(id, type, *parts, **fields):
    """With no `parentUuid`, a record follows the one before."""
    return {"uuid": id, "sessionId": "s", "type": type, "message": {"parts": list(parts) or [{"text": id}]}, **fields}


def reply(id, prompt, *parts, **fields):
    return record(id, "assistant", *parts, **{"usageMetadata": {"promptTokenCount": prompt}, **fields})


def system(subtype, **payload):
    return {"uuid": "", "sessionId": "s", "type": "system", "subtype": subtype, "systemPayload": payload}


def billed(prompt, **fields):
    return system(
        "ui_telemetry", uiEvent={"event.name": "qwen-code.api_response", "input_token_count": prompt, **fields}
    )


def compression(*contents):
    history = [{"role": role, "parts": [part]} for role, part in contents]
    return system("chat_compression", compressedHistory=history)


def test_telemetry_repeats_a_replys_usage_and_alone_shows_a_side_call():
    thread = thread_of(record("q", "user"), billed(7), billed(100), reply("a", 100, contextWindowSize=5000), billed(9))
    assert (prompts(thread), thread.window) == ([100], 5000)
    assert side_calls(thread) == [("side call", 7, 0), ("side call", 9, 1)]


def test_a_log_that_starts_with_a_command_is_recognized():
    assert parse(jsonl([system("slash_command"), record("q", "user")])).format == "qwen-code"


def test_a_rewind_leaves_the_turn_that_it_abandons():
    rewind = {**system("rewind"), "parentUuid": "a1"}
    start = (record("q1", "user"), reply("a1", 1), record("q2", "user"), reply("a2", 2))
    thread = thread_of(*start, rewind, record("q3", "user"))
    assert (windows(thread)[-1], reasons(thread)) == (["q1", "a1", "q3"], {"q2": "rewound"})


def test_a_compaction_is_followed_by_the_result_that_was_waiting():
    new = [("user", {"text": "so far"}), ("model", {"text": "Got it."}), ("user", {"text": "a file"}), ("model", CALL)]
    start = (record("q", "user"), reply("a1", 1, CALL), record("r", "tool_result", result("files")))
    thread = thread_of(*start, billed(50), compression(*new), reply("a2", 2))
    assert windows(thread)[-1] == ["so far", "Got it.", "a file", "{}", "files"]
    assert (reasons(thread), side_calls(thread)) == ({"q": "compacted"}, [("compaction", 50, 1)])
    assert (kinds(thread).count("summary"), kinds(thread).count("user")) == (1, 1)


def test_a_compaction_that_only_clears_results_keeps_the_order():
    start = (record("q", "user"), reply("a1", 1, CALL), record("r", "tool_result", result("long")), reply("a2", 2))
    new = [("user", {"text": "q"}), ("model", CALL), ("user", result("cleared")), ("model", {"text": "a2"})]
    thread = thread_of(*start, compression(*new))
    assert (windows(thread)[-1], reasons(thread)) == (["q", "{}", "cleared", "a2"], {"long": "compacted"})


def test_a_fork_holds_its_parents_replies_without_their_calls():
    copied = [{**line, "forkedFrom": {"sessionId": "p"}} for line in (record("q1", "user"), billed(1), reply("a1", 1))]
    thread = thread_of(*copied, record("q2", "user"), reply("a2", 2))
    assert (prompts(thread), windows(thread), side_calls(thread)) == ([2], [["q1", "a1", "q2"]], [])


def test_records_with_one_id_are_one_reply():
    thread = thread_of(record("q", "user"), record("a", "assistant"), reply("a", 5, CALL))
    assert (prompts(thread), len(thread.calls[0].reply)) == ([5], 2)


@pytest.mark.parametrize(("total", "output"), [(130, 30), (150, 50)])
def test_thinking_is_counted_once_in_the_reply(total, output):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 30, "thoughtsTokenCount": 20, "totalTokenCount": total}
    assert thread_of(record("q", "user"), reply("a", 0, usageMetadata=usage)).calls[0].usage.output == output


def test_a_subagent_is_read_from_its_file_or_else_from_the_telemetry(tmp_path):
    telemetry = [billed(prompt, subagent_id="x", model="qwen-small") for prompt in (900, 950)]
    log = write(tmp_path / "chats/s.jsonl", jsonl([record("q", "user"), reply("a", 1, CALL), *telemetry]))
    (subagent,) = parse(log).conversations[0].subagents
    assert (prompts(subagent.thread), subagent.thread.blocks) == ([900, 950], ())

    own = [record("task", "user"), reply("a", 900), record("c", "assistant", CALL), reply("b", 950)]
    write(tmp_path / "subagents/s/agent-x.jsonl", jsonl({**line, "isSidechain": True} for line in own))
    write(tmp_path / "subagents/s/agent-x.meta.json", {"description": "Survey", "toolUseId": "t"})
    thread = parse(log).conversations[0]
    (subagent,) = thread.subagents
    assert (subagent.name, subagent.thread.model, prompts(subagent.thread)) == ("Survey", "qwen-small", [900, 950])
    assert windows(subagent.thread)[-1] == ["task", "a", "{}"]
    assert thread.blocks[subagent.started_by].kind == "tool_call"
