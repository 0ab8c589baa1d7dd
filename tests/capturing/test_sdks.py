"""The providers' own packages, through the recorder, against a mock."""

import json
import os
import re
import threading
import time

import pytest

from ctxtui.capturing.recorder import capture
from tests.capturing.mock import CHAT, KEY, PATIENCE, REPLY, Handler, recorded, unpacked

MESSAGES = CHAT["messages"]


def openai_chat(stream):
    import openai

    with openai.OpenAI(max_retries=0) as client:
        reply = client.chat.completions.create(**CHAT, stream=stream)
        if not stream:
            yield reply.choices[0].message.content
            return
        yield from (chunk.choices[0].delta.content for chunk in reply if chunk.choices)


def openai_responses(stream):
    import openai

    with openai.OpenAI(max_retries=0) as client:
        reply = client.responses.create(model="gpt-4o", input=MESSAGES, stream=stream)
        yield from (getattr(event, "delta", "") for event in reply) if stream else [reply.output_text]


def anthropic_messages(stream):
    import anthropic

    with anthropic.Anthropic(max_retries=0) as client:
        reply = client.messages.create(model="claude-made-up", max_tokens=50, messages=MESSAGES, stream=stream)
        if not stream:
            yield reply.content[0].text
            return
        yield from (event.delta.text if event.type == "content_block_delta" else "" for event in reply)


def gemini(stream):
    from google import genai

    with genai.Client() as client:
        request = {"model": "gemini-2.5-flash", "contents": MESSAGES[0]["content"]}
        models = client.models
        replies = models.generate_content_stream(**request) if stream else [models.generate_content(**request)]
        yield from (reply.text or "" for reply in replies)


def ollama_chat(stream):
    import ollama

    with ollama.Client() as client:
        reply = client.chat("llama3.2", MESSAGES, stream=stream)
        yield from (piece.message.content for piece in (reply if stream else [reply]))


every_sdk = pytest.mark.parametrize("ask", [openai_chat, openai_responses, anthropic_messages, gemini, ollama_chat])


def failure(ask, stream):
    with pytest.raises(Exception) as caught:
        list(ask(stream))
    # One SDK's messages name the port or the path that it called.
    return type(caught.value), re.sub(r"127.0.0.1:\d+|path: .*(?=/v1/)|path: ", "", str(caught.value))


@every_sdk
@pytest.mark.parametrize("stream", [False, True])
def test_it_sends_and_gets_what_it_would_unrecorded(upstream, ask, stream):
    assert "".join(ask(stream)) == REPLY
    with capture() as calls:
        assert "".join(ask(stream)) == REPLY
    direct, proxied = upstream.seen
    assert proxied == direct
    (call,) = recorded(calls)
    assert call["request"] == json.loads(direct.body)
    assert call["url"] == upstream.url + direct.target.partition("?")[0]
    assert (call["status"], call.get("fault"), call["first_token"] is not None) == (200, None, stream)
    assert KEY.encode() not in unpacked(calls)


@every_sdk
def test_a_stream_is_not_held_back_and_its_first_token_is_timed(upstream, ask):
    has_token = threading.Event()

    def slowly(pieces):
        yield pieces[0]
        time.sleep(0.05)
        yield pieces[1]
        assert has_token.wait(PATIENCE)
        time.sleep(0.05)
        yield from pieces[2:]

    upstream.script.append(lambda handler: handler.stream(slowly(handler.reply()[1])))
    with capture() as calls:
        words = filter(None, ask(True))
        first = next(words)
        has_token.set()
        assert first + "".join(words) == REPLY
    (call,) = recorded(calls)
    assert 0.05 <= call["first_token"] <= call["duration"] - 0.049


@every_sdk
@pytest.mark.parametrize("fault", ["refusal", "half a stream", "no reply"])
def test_a_fault_raises_what_it_would_unrecorded(upstream, ask, fault):
    def fail(handler):
        if fault == "refusal":
            handler.whole(b'{"error": {"code": 400, "message": "The prompt is too long."}}', 400)
        elif fault == "half a stream":
            handler.stream(handler.reply()[1][:2], ends=False)
        handler.close_connection = True

    upstream.script += [fail, fail]
    direct = failure(ask, True)
    with capture() as calls:
        assert failure(ask, True) == direct
    (call,) = recorded(calls)
    expected = {"refusal": (400, None), "half a stream": (200, "broken"), "no reply": (None, "unreachable")}
    assert (call["status"], call.get("fault")) == expected[fault]


@every_sdk
def test_leaving_a_stream_cancels_it_upstream(upstream, ask):
    def start_and_wait(handler):
        handler.stream(handler.reply()[1][:2], ends=False)
        handler.wait_for_hang_up()

    upstream.script.append(start_and_wait)
    with capture():
        words = ask(True)
        next(filter(None, words))
        words.close()
        assert upstream.hung_up.wait(PATIENCE)


def test_a_refusal_that_comes_before_a_large_request_has_left_reaches_the_client(upstream, monkeypatch):
    import openai

    def refuse_unread(handler):
        handler.whole(b'{"error": {"message": "Too large."}}', 413, [("Connection", "close")])

    monkeypatch.setattr(Handler, "do_POST", refuse_unread)
    with capture(), openai.OpenAI(max_retries=0) as client:
        for _ in range(5):
            with pytest.raises(openai.APIStatusError, match="Too large"):
                client.responses.create(model="gpt-4o", input="pear " * 2_000_000)


def test_a_retry_is_a_call_of_its_own(upstream):
    import openai

    upstream.script.append(lambda handler: handler.whole(b"{}", 429, [("retry-after-ms", "1")]))
    with capture() as calls:
        openai.OpenAI().chat.completions.create(**CHAT)
    tries = [(call["status"], call["headers"]["x-stainless-retry-count"]) for call in recorded(calls)]
    assert tries == [(429, "0"), (200, "1")]


def test_a_client_outlives_its_block_and_a_later_block_records_it(upstream):
    import openai

    before = dict(os.environ)
    with capture() as first:
        client = openai.OpenAI()
    assert os.environ == before
    client.chat.completions.create(**CHAT)
    with capture() as outer:
        client.chat.completions.create(**CHAT)
        with capture() as inner:
            openai.OpenAI().chat.completions.create(**CHAT)
    assert (len(first), len(outer), len(inner), len(upstream.seen)) == (0, 2, 1, 3)


def test_a_gemini_upload_still_reaches_its_upstream(upstream, tmp_path):
    from google import genai

    (tmp_path / "notes.txt").write_text("Pears")
    upstream.script += [
        lambda handler: handler.whole(b"{}", headers=[("X-Goog-Upload-URL", f"{upstream.url}/upload/v1/files?id=1")]),
        lambda handler: handler.whole(b'{"file": {"name": "files/1"}}', headers=[("X-Goog-Upload-Status", "final")]),
    ]
    with capture() as calls, genai.Client() as client:
        assert client.files.upload(file=tmp_path / "notes.txt").name == "files/1"
    assert (upstream.seen[1].body, len(calls)) == (b"Pears", 0)
