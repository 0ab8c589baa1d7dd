from ctxtui.formats.agents.opencode import INTERRUPTED
from ctxtui.formats.injected import CLEARED
from tests.formats.agents.logs import kinds, prompts, reasons, side_calls, thread_of, windows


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


def test_a_summary_is_a_side_call_and_goes_before_the_messages_that_are_kept():
    request = user("c", {"type": "compaction", "tail_start_id": "q2"})
    start = (user("q1"), reply("a1", 1), user("q2"), reply("a2", 2))
    thread = session(*start, request, reply("sum", 3, summary=True), user("q3"))
    assert windows(thread)[2:] == [["What did we do so far?", "sum", "q2", "a2", "q3"]]
    assert reasons(thread) == {"q1": "compacted", "a1": "compacted"}
    assert "summary" in kinds(thread)
    assert side_calls(thread) == [("compaction", 3, 2)]


def test_a_summary_that_failed_is_billed_and_compacts_nothing():
    failed = reply("sum", 3, summary=True, error={"name": "APIError"})
    thread = session(user("q1"), reply("a1", 1), user("c", {"type": "compaction"}), failed, user("q2"))
    assert (windows(thread)[-1], side_calls(thread)) == (["q1", "a1", "q2"], [("compaction", 3, 1)])


def test_a_fork_holds_its_parents_replies_without_their_calls():
    messages = [user("q1"), reply("a1", 10), user("q2"), reply("a2", 30)]
    thread = thread_of({"info": {"time": {"created": 20}}, "messages": messages})
    assert (prompts(thread), windows(thread)) == ([30], [["q1", "a1", "q2"]])


def test_a_tool_that_never_finished_is_answered_once_the_session_goes_on():
    running = reply("a", 1, {"type": "tool", "callID": "t", "state": {"status": "running", "input": "ls"}})
    assert windows(session(user("q"), running)) == [["q"]]
    assert windows(session(user("q"), running, user("q2")))[-1] == ["q", "ls", INTERRUPTED, "q2"]


def test_a_subtask_that_the_user_started_is_no_call():
    task = reply("t", 0, {"type": "tool", "state": {"status": "completed", "input": "review", "output": "fine"}})
    assert prompts(session(user("q", {"type": "subtask"}), task, reply("a", 5))) == [5]


def test_each_step_of_an_early_message_is_a_call():
    steps = [part for n in (5, 9) for part in (text(str(n)), {"type": "step-finish", "tokens": {"input": n}})]
    assert prompts(session(user("q"), reply("a", 9, *steps))) == [5, 9]


def test_ignored_text_and_failed_replies_are_not_sent():
    asked = user("q", text("q"), text("off", ignored=True), text("file", synthetic=True))
    thread = session(asked, reply("failed", 1, error={"name": "APIError"}), reply("a", 2))
    assert windows(thread) == [["q", "file"], ["q", "file"]]
    assert thread.blocks[1].injected
