import pytest

from tests.formats.agents.logs import prompts, reasons, thread_of, windows

HEADER = {"type": "session", "version": 3, "id": "s"}


def entry(id, parent, role, **fields):
    return {"type": "message", "id": id, "parentId": parent, "message": {"role": role, "content": id, **fields}}


def reply(id, parent, prompt=10, **fields):
    return entry(id, parent, "assistant", **{"usage": {"input": prompt}, **fields})


START = (HEADER, entry("q1", None, "user"), reply("a1", "q1"), entry("q2", "a1", "user"), reply("a2", "q2"))


def test_a_branch_holds_its_path_and_the_summary_of_the_one_it_left():
    left = {"type": "branch_summary", "id": "b", "parentId": "a1", "summary": "tried that"}
    thread = thread_of(*START, left, entry("q3", "b", "user"))
    assert windows(thread)[-1] == ["q1", "a1", "tried that", "q3"]
    assert reasons(thread) == {"q2": "rewound"}


@pytest.mark.parametrize("first", [{"firstKeptEntryId": "q2"}, {"firstKeptEntryIndex": 3}])
def test_a_compaction_puts_its_summary_before_what_it_keeps(first):
    thread = thread_of(*START, {"type": "compaction", "summary": "so far", **first})
    assert windows(thread)[-1] == ["so far", "q2", "a2"]


def test_going_back_behind_a_compaction_undoes_it():
    compaction = {"type": "compaction", "id": "c", "parentId": "a2", "summary": "so far"}
    thread = thread_of(*START, compaction, reply("a3", "c"), entry("q3", "a2", "user"))
    assert windows(thread)[-1] == ["q1", "a1", "q2", "a2", "q3"]


def test_an_aborted_reply_is_billed_but_not_sent_on_and_nor_is_an_excluded_command():
    command = entry("ls", "cut", "bashExecution", command="ls", excludeFromContext=True)
    thread = thread_of(*START[:2], reply("cut", "q1", 7, stopReason="aborted"), command, reply("a", "ls", 8))
    assert (prompts(thread), windows(thread)) == ([7, 8], [["q1"], ["q1"]])


@pytest.mark.parametrize(("total", "prompt"), [(105, 100), (185, 180)])
def test_googles_cached_tokens_are_counted_once(total, prompt):
    usage = {"input": 100, "cacheRead": 80, "output": 5, "totalTokens": total}
    assert prompts(thread_of(*START[:2], reply("a", "q1", usage=usage, api="google-generative-ai"))) == [prompt]
