import json

from tests.formats.agents.logs import kinds, prompts, thread_of, windows


def history(steps):
    turns = [[("assistant", f"a{n}"), ("user", f"o{n}\nend")] for n in range(steps)]
    return [
        {"role": role, "content": text, "agent": "main"} for turn in [[("user", "task")], *turns] for role, text in turn
    ]


def test_old_observations_are_shortened_as_the_configuration_says():
    config = {"agent": {"history_processors": [{"type": "last_n_observations", "n": 1}]}}
    thread = thread_of({"history": history(3), "replay_config": json.dumps(config)})
    assert windows(thread)[2] == ["task", "a0", "Old environment output: (2 lines omitted)", "a1", "o1\nend"]
    assert thread.notes == ()


def test_without_a_configuration_observations_are_whole_and_a_note_says_so():
    thread = thread_of({"history": history(2)})
    assert kinds(thread) == ["user", "assistant", "tool_result", "assistant", "tool_result"]
    assert "shown whole" in thread.notes[0]


def test_a_demonstration_makes_no_calls():
    demonstration = [{**entry, "is_demo": True} for entry in history(2)]
    assert prompts(thread_of({"history": [*demonstration, *history(1)]})) == [None]


def test_mini_on_the_responses_api():
    call = {"type": "function_call", "call_id": "t", "name": "bash", "arguments": "ls"}
    messages = [
        {"role": "user", "content": "task"},
        {"object": "response", "output": [call], "usage": {"input_tokens": 40}},
        {"type": "function_call_output", "call_id": "t", "output": "files", "extra": {"raw_output": "files"}},
        {"role": "exit", "content": "done"},
    ]
    thread = thread_of({"trajectory_format": "mini-swe-agent-1.1", "messages": messages})
    assert (prompts(thread), windows(thread)[-1]) == ([40], ["task", "ls", "files"])
