import pytest

from ctxtui.errors import InputError
from tests.formats.agents.logs import jsonl, kinds, parse, prompts, reasons, thread_of, windows, write


def line(kind, **payload):
    return {"type": kind, "payload": payload}


def said(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def say(role, text):
    return line("response_item", **said(role, text))


def call(id, name="shell"):
    return line("response_item", type="function_call", name=name, call_id=id, arguments=id)


def output(id, text=None):
    return line("response_item", type="function_call_output", call_id=id, output=text or f"{id} out")


def tokens(prompt, total):
    info = {"last_token_usage": {"input_tokens": prompt}, "total_token_usage": {"input_tokens": total}}
    return line("event_msg", type="token_count", info={**info, "model_context_window": 5000})


def turn(question, prompt, total):
    started = line("event_msg", type="task_started", turn_id=question)
    return started, say("user", question), say("assistant", f"re {question}"), tokens(prompt, total)


HEADER = line("session_meta", id="main", base_instructions={"text": "rules"})
FIRST, SECOND, ANSWER = tokens(100, 100), tokens(150, 250), say("assistant", "done")


@pytest.mark.parametrize(
    "order",
    [
        [FIRST, call("a"), output("a"), call("b"), output("b"), FIRST, SECOND, ANSWER],
        [call("a"), call("b"), FIRST, output("a"), output("b"), FIRST, ANSWER, SECOND],
        [call("a"), call("b"), output("a"), output("b"), FIRST, FIRST, ANSWER, SECOND, tokens(0, 251)],
    ],
    ids=["before the items", "before the outputs", "after the outputs"],
)
def test_usage_finds_its_call_wherever_a_version_logs_it(order):
    thread = thread_of(HEADER, say("user", "q"), line("event_msg", type="token_count", info=None), *order)
    assert (prompts(thread), thread.window) == ([100, 150], 5000)
    assert [sorted(window) for window in windows(thread)] == [
        ["q", "rules"],
        ["a", "a out", "b", "b out", "q", "rules"],
    ]


def test_a_compaction_keeps_the_blocks_that_its_history_repeats():
    history = [said("user", "q1"), said("developer", "new rights"), said("user", "q2"), {"type": "compaction"}]
    thread = thread_of(
        HEADER,
        say("developer", "old rights"),
        *turn("q1", 100, 100),
        *turn("q2", 150, 250),
        line("compacted", message="", replacement_history=history),
        line("event_msg", type="context_compacted"),
    )
    assert windows(thread)[-1] == ["rules", "q1", "new rights", "q2", ""]
    assert reasons(thread) == {"old rights": "compacted", "re q1": "compacted"}
    assert (thread.calls[-1].compactions, kinds(thread)[-1]) == (1, "summary")


def test_an_early_compaction_keeps_the_questions():
    thread = thread_of(HEADER, *turn("q1", 100, 100), line("compacted", message="so far"))
    assert windows(thread)[-1] == ["rules", "q1", "so far"]


def test_a_rollback_drops_the_last_turns():
    back = line("event_msg", type="thread_rolled_back", num_turns=2)
    thread = thread_of(HEADER, *turn("q1", 1, 1), *turn("q2", 2, 3), *turn("q3", 3, 6), back, *turn("q4", 2, 8))
    assert windows(thread)[-1] == ["rules", "q1", "re q1", "q4"]
    assert set(reasons(thread).values()) == {"rewound"}


def test_a_long_output_is_cut_as_the_model_got_it():
    settings = line("turn_context", model="gpt-5", truncation_policy={"mode": "tokens", "limit": 10})
    thread = thread_of(HEADER, settings, call("a"), output("a", "<" * 224 + ">" * 224))
    assert thread.blocks[-1].text == "<" * 24 + "…100 tokens truncated…" + ">" * 24


def test_the_first_versions_bare_items_are_read():
    header = {"id": "x", "timestamp": "2025-08-01", "instructions": None}
    transcript = parse(jsonl([header, {"record_type": "state"}, said("user", "q"), said("assistant", "a")]))
    assert (transcript.format, windows(transcript.conversations[0]), transcript.warnings) == ("codex", [["q"]], [])


def test_a_forked_subagent_in_the_next_days_folder_pays_only_for_its_own_turns(tmp_path):
    id = "0199a0c4-0000-7000-8000-000000000001"
    shared = turn("q1", 100, 100)
    own = [line("session_meta", id=id), HEADER, *shared, *turn("task", 700, 800)]
    write(tmp_path / f"2025/10/01/rollout-2025-10-01T17-00-00-{id}.jsonl", jsonl(own))
    main = [HEADER, *shared, call("s", "spawn_agent"), SECOND, output("s", f'{{"agent_id":"{id}"}}')]
    thread = parse(write(tmp_path / "2025/09/30/rollout-main.jsonl", jsonl(main))).conversations[0]
    (subagent,) = thread.subagents
    assert prompts(subagent.thread) == [700]
    assert windows(subagent.thread) == [["q1", "re q1", "task"]]
    assert thread.blocks[subagent.started_by].name == "spawn_agent"


def test_a_usage_record_and_its_event_are_one_call_and_a_compactions_record_is_another():
    def usage(prompt):
        return line("token_usage_record", usage={"input_tokens": prompt})

    compacted = line("compacted", message="so far")
    items = [call("a"), usage(100), output("a"), FIRST, usage(400), compacted, FIRST, ANSWER, SECOND, usage(150)]
    assert prompts(thread_of(HEADER, say("user", "q"), *items)) == [100, 400, 150]


def test_the_output_of_exec_points_to_the_rollout():
    events = [{"type": "thread.started", "thread_id": "t"}, {"type": "turn.completed", "usage": {"input_tokens": 9}}]
    with pytest.raises(InputError, match="rollout file"):
        parse(jsonl(events))
