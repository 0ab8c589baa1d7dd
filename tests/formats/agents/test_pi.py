import json

import pytest

from tests.formats.agents.logs import prompts, reasons, side_calls, thread_of, windows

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


def system(id, parent, **fields):
    return entry(id, parent, "system", content="", **fields)


def standing(window):
    return [text if not text.startswith("{") else json.loads(text)["name"] for text in window]


INSTRUCTED = (
    HEADER,
    system("s1", None, sections={"intro": "Be brief.", "cwd": "/a"}, toolsAdded=[{"name": "read"}, {"name": "bash"}]),
    entry("q1", "s1", "user"),
    reply("a1", "q1"),
    system("s2", "a1", sections={"intro": "Be kind.", "cwd": None}, toolsRemoved=[{"name": "bash"}]),
    reply("a2", "s2"),
)


def test_system_messages_patch_the_prompt_and_the_tools_on_their_own_branch():
    first, patched, rewound = map(standing, windows(thread_of(*INSTRUCTED, reply("other", "a1"))))
    assert first == ["Be brief.\n\n/a", "read", "bash", "q1"]
    assert patched == ["Be kind.", "read", "q1", "a1"]
    assert rewound == [*first, "a1"]


def test_a_compaction_restates_the_prompt_and_bills_its_own_call():
    checkpoint = {"sections": {"intro": "Be exact."}, "toolsAdded": [{"name": "read"}]}
    compaction = {"type": "compaction", "summary": "so far", "systemMessage": checkpoint, "usage": {"input": 70}}
    warming = {"type": "usage", "kind": "cache_warm", "usage": {"cacheRead": 90}}
    thread = thread_of(*INSTRUCTED, compaction, warming)
    assert standing(windows(thread)[-1]) == ["Be exact.", "read", "so far"]
    assert side_calls(thread) == [("compaction", 70, 2), ("cache warm", 90, 2)]


@pytest.mark.parametrize(("replacement", "start"), [(None, []), ({"content": "shorter"}, ["shorter"])])
def test_an_edit_changes_an_earlier_entry_on_its_own_branch(replacement, start):
    edit = {"type": "context_edit", "id": "e", "parentId": "a2", "targetId": "q1", "replacement": replacement}
    thread = thread_of(*START, edit, reply("a3", "e"), reply("other", "a2"))
    assert windows(thread)[2:] == [[*start, "a1", "q2", "a2"], ["q1", "a1", "q2", "a2"]]


def test_a_fork_holds_its_parents_replies_without_their_calls():
    header = {**HEADER, "parentSession": "parent.jsonl", "timestamp": "2026-01-02"}
    copied = [{**record, "timestamp": "2026-01-01"} for record in START[1:3]]
    own = [{**record, "timestamp": "2026-01-03"} for record in START[3:]]
    assert windows(thread_of(header, *copied, *own)) == [["q1", "a1", "q2"]]
