import base64
import json

import pytest

from ctxtui import load
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.formats.wire.exchanges import find_response
from tests.formats.loading import assistant, lines, only, read, request, said, system, user, windows

BODY = request(user("a"))
RESPONSE = {"choices": [{"message": assistant("b")}], "usage": {"prompt_tokens": 9}}
TEXT = [{"type": "text", "text": "a"}]


@pytest.mark.parametrize(
    ("body", "api"),
    [
        ({"model": "claude-sonnet-4-5", "messages": [user("a")]}, "anthropic"),
        ({"model": "claude-sonnet-4-5", "messages": [user(TEXT), system(TEXT)]}, "anthropic"),
        ({"model": "claude-sonnet-4-5", "messages": [system("s"), user("a")]}, "openai-chat"),
        (
            {"model": "claude-sonnet-4-5", "messages": [user("a")], "tools": [{"function": {"name": "f"}}]},
            "openai-chat",
        ),
        ({"model": "gemini-2.5-pro", "messages": [user("a")]}, "openai-chat"),
        ({"model": "glm-4.6", "system": "s", "messages": [user("a")]}, "anthropic"),
        ({"model": "gpt-4o", "input": "a"}, "openai-responses"),
        ({"object": "list", "data": [user([{"type": "input_text", "text": "a"}])]}, "openai-responses"),
        ([{"role": "user", "parts": [{"text": "a"}]}], "gemini"),
        ([user([{"text": "a"}])], "bedrock"),
        ({"model": "qwen3:8b", "messages": [user("a")]}, "ollama"),
        ({"model": "llama3", "prompt": "a", "options": {}}, "ollama"),
        ({"model": "ft:gpt-4o:org::1", "messages": [user("a")]}, "openai-chat"),
    ],
)
def test_the_shape_names_the_api(body, api):
    assert read(json.dumps(body)).format == api


def test_every_billed_request_is_recognized(real_data):
    for line in (real_data / "counts" / "calls.jsonl").read_bytes().splitlines():
        call = json.loads(line)
        parser = Parser("line", None, Overrides())
        parser.feed_value({**call["request"], "model": call["model"]})
        api = call["api"].removesuffix("-vertex")
        own_shape = api in ("anthropic", "gemini", "openai-responses", "openai-chat")
        assert parser.format in ((api,) if own_shape else (api, "openai-chat"))


@pytest.mark.parametrize(
    "records",
    [
        [{"request": BODY, "response": RESPONSE}],
        [{"request": {"url": "/v1", "body": json.dumps(BODY)}, "response": {"body": json.dumps(RESPONSE)}}],
        [{"custom_id": "1", "method": "POST", "body": BODY}, {"custom_id": "1", "response": {"body": RESPONSE}}],
        [{"custom_id": "1", "params": BODY}, RESPONSE],
        [{**BODY, **RESPONSE}],
        [{**BODY, "response": RESPONSE, "model_parameters": {}}],
        [{**BODY, "response": "b", "usage": {"prompt_tokens": 9}}],
        [
            {
                "modelId": "gpt-4o",
                "input": {"inputBodyJson": {"messages": [user("a")]}},
                "output": {"outputBodyJson": RESPONSE},
            }
        ],
    ],
)
def test_a_request_and_its_response_are_found_in_their_wrappers(records):
    thread = only(lines(*records))
    assert (said(thread), thread.model) == ([("user", "a"), ("assistant", "b")], "gpt-4o")
    assert [call.usage.prompt for call in thread.calls] == [9]


def test_one_message_a_line_is_one_conversation_whose_api_may_show_late():
    call = assistant([{"type": "tool_use", "id": "1", "name": "f", "input": {}}])
    transcript = read(lines(user("a"), call))
    assert (transcript.format, said(transcript.conversations[0])) == ("anthropic", [("user", "a"), ("tool_call", "{}")])


def test_harness_text_in_a_captured_request_is_not_the_users():
    thread = only(request(user("<system-reminder>Be careful.</system-reminder>\nFix it.")))
    assert [(block.injected, block.name) for block in thread.blocks] == [(True, "reminder"), (False, "")]


def test_ollama_has_the_servers_window_unless_the_request_sets_one():
    body = {"model": "llama3.1:8b", "messages": [user("a")]}
    default, own = load(body), load({**body, "options": {"num_ctx": 16_000, "num_predict": -1}})
    assert (default.model.window, "num_ctx" in default.notes[0]) == (4096, True)
    assert load(body, "llama3.1:8b").model.window == load({**body, "temperature": 0}).model.window == 4096
    assert (own.model.window, own.thread.calls[0].request.output_cap) == (16_000, None)
    assert not any("assumed" in note for note in own.notes)
    assert load({**body, "model": "gpt-oss:120b-cloud", "options": {}}).model.window != 4096


STREAMS = {
    "anthropic": [
        {"type": "message_start", "message": {"usage": {"input_tokens": 2, "cache_read_input_tokens": 7}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"text": text}} for text in "ab"),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
    ],
    "chat": [
        *({"choices": [{"delta": {"content": text}}]} for text in "ab"),
        {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 2}},
    ],
    "responses": [
        {"type": "response.output_item.done", "item": assistant("ab")},
        {"type": "response.completed", "response": {"usage": {"input_tokens": 9, "output_tokens": 2}}},
    ],
    "gemini": [
        *({"candidates": [{"content": {"parts": [{"text": text}]}}]} for text in "ab"),
        {"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2}},
    ],
    "ollama": [
        *({"message": assistant(text), "done": False} for text in "ab"),
        {"done": True, "prompt_eval_count": 9, "eval_count": 2},
    ],
    "bedrock": [
        *({"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": text}}} for text in "ab"),
        {"metadata": {"usage": {"inputTokens": 2, "cacheWriteInputTokens": 7, "outputTokens": 2}}},
    ],
}


@pytest.mark.parametrize("events", STREAMS.values(), ids=STREAMS)
def test_a_streamed_response_is_put_together(events):
    sent = "".join(f"event: x\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events)
    for stream in (sent, lines(*events), events):
        answer = find_response(stream).reply
        assert ([part.text for part in answer.messages[0].parts], answer.usage[:2]) == (["ab"], (9, 2))


def entry(url, body, status=200, **content):
    return {
        "request": {"url": url, "postData": {"text": json.dumps(body)}},
        "response": {"status": status, "content": content},
    }


def test_a_har_skips_token_counts_and_joins_a_retry():
    calls = [
        entry("/v1/messages/count_tokens", BODY),
        entry("/v1", BODY, 429),
        entry("/v1", BODY, text=json.dumps(RESPONSE)),
    ]
    thread = only({"log": {"entries": calls}})
    assert (windows(thread), "429" in thread.notes[0]) == ([["a"]], True)


def test_a_har_reads_amazons_event_stream_and_the_model_in_the_address():
    def frame(name, payload):
        headers, data = b"\x0b:event-type\x07" + len(name).to_bytes(2) + name.encode(), json.dumps(payload).encode()
        return (len(headers + data) + 16).to_bytes(4) + len(headers).to_bytes(4) + bytes(4) + headers + data + bytes(4)

    data = base64.b64encode(b"".join(frame(*item) for event in STREAMS["bedrock"] for item in event.items())).decode()
    content = {"encoding": "base64", "mimeType": "application/vnd.amazon.eventstream", "text": data}
    call = entry("/model/amazon.nova-pro-v1%3A0/converse-stream", {"messages": [user([{"text": "q"}])]}, **content)
    thread = only({"log": {"entries": [call]}})
    assert (thread.model, said(thread)[-1], thread.calls[0].usage.prompt) == (
        "amazon.nova-pro-v1:0",
        ("assistant", "ab"),
        9,
    )
