from tests.formats.agents.logs import parse, prompts, thread_of, windows, write

QUESTION = {"source": "user", "message": "q"}


def agent(text, prompt=None, **fields):
    return {"source": "agent", "message": text, "metrics": {"prompt_tokens": prompt}, **fields}


def trajectory(*steps, **fields):
    return {"schema_version": "ATIF-v1.7", "steps": list(steps), **fields}


def test_copied_context_and_summed_metrics_are_no_prompts():
    copied = agent("old", 5, is_copied_context=True)
    thread = thread_of(
        trajectory(QUESTION, copied, QUESTION, agent("a", 10), QUESTION, agent("b", 90, llm_call_count=3))
    )
    assert prompts(thread) == [10, None]
    assert windows(thread)[0] == ["q", "old", "q"]


def test_a_boundary_replaces_the_history():
    boundary = {
        "source": "system",
        "extra": {"context_management": {"boundary": "replace"}},
        "observation": {"results": [{"content": "so far"}]},
    }
    thread = thread_of(trajectory({"source": "system", "message": "rules"}, QUESTION, agent("a"), boundary, agent("b")))
    assert (windows(thread)[-1], thread.calls[-1].compactions) == (["rules", "so far"], 1)


def test_subagents_are_embedded_or_beside_the_log_and_read_once(tmp_path):
    links = [{"trajectory_id": "x"}, *({"trajectory_path": name} for name in ("side.json", "side.json", "main.json"))]
    delegating = agent("a", 10, observation={"results": [{"subagent_trajectory_ref": links}]})
    write(tmp_path / "side.json", trajectory(QUESTION, agent("s", 800)))
    embedded = trajectory(QUESTION, agent("s", 700), trajectory_id="x")
    main = write(tmp_path / "main.json", trajectory(QUESTION, delegating, subagent_trajectories=[embedded]))
    assert [prompts(subagent.thread) for subagent in parse(main).conversations[0].subagents] == [[700], [800]]
