"""`count` of a prefill, and `check` of unpaired tools and of subagents."""

import json

import pytest

import ctxtui
from ctxtui.cli.main import main
from tests.conversations import chat, claude_log, say, tool_use, words


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, content, *options):
        file = content if hasattr(content, "exists") else tmp_path / "input.json"
        if file is not content:
            file.write_text(json.dumps(content))
        return main([command, str(file), *map(str, options)]), capsys.readouterr().out

    return run


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-flash", "qwen3-8b", "deepseek-r1"])
@pytest.mark.parametrize("turns", [0, 40])
def test_a_body_counts_with_its_last_assistant_message_and_the_report_says_so(run, model, turns):
    body = {"model": model, "messages": [*chat(turns, 5, 5, 5), say("assistant", 200)]}
    size, report = int(run("count", body)[1]), ctxtui.load(body)
    assert size == int(run("count", body, "--lines")[1]) > report.calls[-1].prompt + 190
    assert report.calls[-1].reply_blocks and f"{size:,} tokens." in report.notes[-1]


def test_a_reply_from_a_response_or_an_export_is_not_counted(run):
    request, reply = {"model": "gpt-4o", "messages": chat(0, 0, 5)}, say("assistant", 200)
    export = {"conversations": [{"from": "human", "value": words(5)}, {"from": "gpt", "value": words(200)}]}
    for content in ({"request": request, "response": {"choices": [{"message": reply}]}}, export):
        assert int(run("count", content)[1]) < 20


CALL, RESULT = tool_use("a", "Found.")
QUESTION = say("user", 5)


@pytest.mark.parametrize(
    ("messages", "settings", "complaint"),
    [
        ([QUESTION, CALL, RESULT], {}, None),
        ([QUESTION, CALL], {}, None),
        ([RESULT, say("assistant", 5), QUESTION], {}, "result has no call"),
        ([QUESTION, CALL, QUESTION], {}, "call has no result"),
        ([QUESTION, CALL, QUESTION], {"model": "llama3.2", "options": {"num_ctx": 512}}, None),
    ],
)
def test_an_unpaired_tool_fails_only_under_fail_on(run, messages, settings, complaint):
    body = {"model": "gpt-4o", "messages": messages, **settings}
    status, out = run("check", body, "--fail-on", "unpaired-tool")
    assert (status, run("check", body)[0]) == (int(bool(complaint)), 0) and (complaint or "ok") in out


def test_a_result_whose_call_the_server_holds_is_paired(run):
    result = {"type": "function_call_output", "call_id": "a", "output": "Found."}
    body = {"model": "gpt-5", "previous_response_id": "r", "input": [result]}
    assert run("check", body, "--fail-on", "unpaired-tool")[0] == 0
    assert ctxtui.fit(body) == body


def test_a_policy_that_parts_a_pair_fails(run):
    body = {"model": "gpt-4o", "messages": [say("user", 300), CALL, RESULT]}
    window = ctxtui.load(body).blocks[2].tokens + 5
    options = "-w", window, "-r", 0, "-p", "drop-messages", "--fail-on", "unpaired-tool"
    assert "result has no call" in run("check", body, *options)[1]


@pytest.fixture
def with_subagent(tmp_path):
    task = [{"type": "tool_use", "id": "t", "name": "Task", "input": {"prompt": "Find the heron."}}]
    result = [{"type": "tool_result", "tool_use_id": "t", "content": "Found."}]
    log = claude_log(tmp_path / "s.jsonl", [("Count the egrets.", task, 900, 20), (result, "Done.", 950, 3)])
    folder = tmp_path / "s" / "subagents"
    folder.mkdir(parents=True)
    its = claude_log(folder / "agent-a1.jsonl", [("Find the heron, quietly.", "Found.", 50_000, 3)])
    records = (json.loads(line) | {"isSidechain": True, "agentId": "a1"} for line in its.read_text().splitlines())
    its.write_text("".join(json.dumps(record) + "\n" for record in list(records)))
    return log


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        (["--keep", "egrets", "--keep", "quietly", "-p", "pin:2"], [False, False]),
        (["--keep", "puffin"], [True, False]),
        (["--budget", "10k"], [False, True]),
        (["-w", "20k", "--redact"], [False, True]),
        (["--budget", "10k", "--call", 1], [False]),
    ],
)
def test_check_covers_subagents(run, with_subagent, options, failing):
    status, out = run("check", with_subagent, "--json", *options)
    results = json.loads(out)["results"]
    assert [bool(result["failures"]) for result in results] == failing and status == any(failing)
    assert [bool(result["subagent"]) for result in results] == [False, True][: len(failing)]
