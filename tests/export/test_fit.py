import copy
import json

import pytest

import ctxtui
from tests.conversations import SAMPLES, chat, claude_log, words

LONG, SCHEMA = words(600), {"type": "object", "properties": {}}
REQUESTS = {
    "openai-chat": {
        "model": "gpt-4o", "mystery": {"a": 1}, "tools": [{"type": "function", "function": {"name": "f", "parameters": SCHEMA}}],
        "messages": [
            {"role": "developer", "content": "Be brief."}, {"role": "user", "content": LONG}, {"role": "assistant", "content": "Ok"},
            {"role": "user", "content": "Next?", "name": "ann", "extra": 1},
            {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": "a", "content": LONG, "extra": 2},
        ],
    },
    "anthropic": {
        "model": "claude-sonnet-4-5", "max_tokens": 10, "mystery": {"a": 1}, "tools": [{"name": "f", "input_schema": SCHEMA}],
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            {"role": "user", "content": LONG},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "text", "text": "Ok"}]},
            {"role": "user", "content": "Next?"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": LONG, "extra": 2}]},
        ],
    },
    "openai-responses": {
        "model": "gpt-5", "instructions": "Be brief.", "mystery": {"a": 1}, "tools": [{"type": "function", "name": "f", "parameters": SCHEMA}],
        "input": [
            {"role": "user", "content": LONG}, {"role": "assistant", "content": "Ok"}, {"role": "user", "content": "Next?"},
            {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": LONG, "extra": 2},
        ],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]}, "mystery": {"a": 1}, "tools": [{"functionDeclarations": [{"name": "f"}]}],
        "contents": [
            {"role": "user", "parts": [{"text": LONG}]}, {"role": "model", "parts": [{"text": "Ok"}]},
            {"role": "user", "parts": [{"text": "Next?"}]}, {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {"output": LONG}, "extra": 2}}]},
        ],
    },
    "bedrock": {
        "modelId": "anthropic.claude-haiku-4-5-20251001-v1:0", "system": [{"text": "Be brief."}], "mystery": {"a": 1},
        "messages": [
            {"role": "user", "content": [{"text": LONG}]}, {"role": "assistant", "content": [{"text": "Ok"}]},
            {"role": "user", "content": [{"text": "Next?"}]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "f", "input": {}}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": LONG}], "extra": 2}}]},
        ],
    },
}  # fmt: skip


@pytest.mark.parametrize("api", REQUESTS)
def test_a_request_that_fits_comes_back_as_it_was(api):
    assert ctxtui.fit(REQUESTS[api]) == REQUESTS[api]


@pytest.mark.parametrize("policy", ["keep-last:0", "clip:50", "clear-tool-results:0", "keep-last:0,clip:50"])
@pytest.mark.parametrize("api", REQUESTS)
def test_a_cut_request_keeps_its_api_its_unknown_fields_and_the_size_shown(api, policy):
    request = copy.deepcopy(REQUESTS[api])
    report = ctxtui.load(request, policy=policy)
    body = report.fit()
    again = ctxtui.load(body)
    assert request == REQUESTS[api]
    assert (again.source.format, body["mystery"]) == (api, {"a": 1})
    assert again.calls[-1].prompt == report.calls[-1].prompt < ctxtui.load(request).calls[-1].prompt - 400
    assert all(kept in json.dumps(body) for kept in ("Be brief.", "Next?", '"extra": 2'))


def test_a_tool_that_is_switched_off_leaves_the_request():
    names = [tool["name"] for tool in ctxtui.fit(SAMPLES / "checkout.json", policy="off:5+6")["tools"]]
    assert names == ["read_file", "edit_file", "search", "run"]


def test_the_cap_is_lowered_to_the_reserve_only_when_it_would_be_refused():
    request = {"model": "gpt-4o", "max_tokens": 1000, "messages": chat(9)}
    assert [ctxtui.fit(request, window=window, reserve=400)["max_tokens"] for window in (2000, 20_000)] == [400, 1000]


def test_a_log_becomes_a_request_and_the_command_says_what_differs(tmp_path, command):
    done = command("fit", claude_log(tmp_path / "log.jsonl", [("One?", "Yes.", 9000, 3), ("Two?", "No.", 9012, 3)]))
    body = json.loads(done.stdout)
    assert [(message["role"], message["content"][0]["text"]) for message in body["messages"]] == [
        ("user", "One?"), ("assistant", "Yes."), ("user", "Two?"),
    ]  # fmt: skip
    assert body["max_tokens"] > 0 and "are not in the log" in done.stderr


def test_what_cannot_fit_gives_no_body_and_names_what_is_too_big(command):
    done = command("fit", "-w", 500, "--bare", stdin=json.dumps(chat(0)))
    assert (done.returncode, done.stdout) == (1, "")
    assert "still 100 over: block 0 (system) takes 400" in done.stderr
