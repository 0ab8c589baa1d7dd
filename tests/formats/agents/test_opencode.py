from ctxtui.formats.injected import CLEARED
from tests.formats.agents.logs import kinds, prompts, reasons, thread_of, windows


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def user(id, *parts):
    return {"info": {"role": "user", "id": id}, "parts": list(parts) or [text(id)]}


def reply(id, time, *parts, **fields):
    info = {"role": "assistant", "id": id, "time": {"created": time}, "tokens": {"input": time}, **fields}
    return {"info": info, "parts": list(parts) or [text(id)]}


def session(*messages):
    return thread_of({"info": {}, "messages": list(messages)})


def test_a_pruned_result_is_whole_until_the_time_it_was_cleared():
    state = {"status": "completed", "input": "ls", "output": "files", "time": {"compacted": 25}}
    thread = session(user("q"), reply("a", 10, {"type": "tool", "state": state}), reply("b", 20), reply("c", 30))
    assert windows(thread)[1:] == [["q", "ls", "files"], ["q", "ls", CLEARED, "b"]]


def test_the_call_that_writes_a_summary_still_holds_the_history():
    request = user("c", {"type": "compaction", "tail_start_id": "q2"})
    start = (user("q1"), reply("a1", 1), user("q2"), reply("a2", 2))
    thread = session(*start, request, reply("sum", 3, summary=True), user("q3"))
    assert windows(thread)[2:] == [["q1", "a1", "q2", "a2", ""], ["q2", "a2", "", "sum", "q3"]]
    assert reasons(thread) == {"q1": "compacted", "a1": "compacted"}
    assert "summary" in kinds(thread)


def test_each_step_of_an_early_message_is_a_call():
    steps = [part for n in (5, 9) for part in (text(str(n)), {"type": "step-finish", "tokens": {"input": n}})]
    assert prompts(session(user("q"), reply("a", 9, *steps))) == [5, 9]


def test_ignored_text_and_failed_replies_are_not_sent():
    asked = user("q", text("q"), text("off", ignored=True), text("file", synthetic=True))
    thread = session(asked, reply("failed", 1, error={"name": "APIError"}), reply("a", 2))
    assert windows(thread) == [["q", "file"], ["q", "file"]]
    assert thread.blocks[1].injected
