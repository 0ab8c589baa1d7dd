"""Reading what `ctxtui run` wrote."""

import json
import random

import pytest

import ctxtui
from ctxtui.formats.loader import Input, load
from ctxtui.source import limits
from tests.captures import RULES, MadeUpCapture, answering, asking, events
from tests.formats.loading import read, windows

QUESTION, ANSWER = "When is high tide at Kelpøy today?", "At 06:40, and again at 19:05."
USER = {"role": "user", "content": QUESTION}
TOOLS = [{"type": "function", "function": {"name": "tides"}}]
ANTHROPIC_START = {"type": "message_start", "message": {"usage": {"input_tokens": 20, "output_tokens": 1}}}
ANTHROPIC_TEXT = [
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"text": ANSWER}},
]
RESPONSE = {
    "id": "resp_1",
    "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}],
    "usage": {"input_tokens": 20, "output_tokens": 9},
}
GEMINI = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": ANSWER}]}}],
    "usageMetadata": {"promptTokenCount": 20, "candidatesTokenCount": 9},
}
OLLAMA_END = {"done": True, "prompt_eval_count": 20, "eval_count": 9}
# By address: the API, a request, its whole response and its stream.
CALLS = {
    "http://localhost:8080/v1/chat/completions": (
        "openai-chat",
        {"model": "claude-sonnet-4-5", "messages": [USER]},
        answering(ANSWER, 20, 9),
        events(
            {"choices": [{"delta": {"content": ANSWER}}]},
            {"choices": [], "usage": {"prompt_tokens": 20, "completion_tokens": 9}},
        ),
    ),
    "https://api.openai.com/v1/responses": (
        "openai-responses",
        {"model": "gpt-4o", "input": QUESTION},
        RESPONSE,
        events({"type": "response.completed", "response": RESPONSE}),
    ),
    "http://localhost:8080/v1/messages": (
        "anthropic",
        {"model": "local", "messages": [USER]},
        {"content": [{"type": "text", "text": ANSWER}], "stop_reason": "end_turn", "usage": RESPONSE["usage"]},
        events(
            ANTHROPIC_START,
            *ANTHROPIC_TEXT,
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 9}},
        ),
    ),
    "https://generativelanguage.googleapis.com/v1/models/gemini-2.5-flash:generateContent": (
        "gemini",
        {"contents": [{"role": "user", "parts": [{"text": QUESTION}]}]},
        GEMINI,
        events(GEMINI),
    ),
    "https://cloudcode-pa.googleapis.com/v1internal:streamGenerateContent": (
        "gemini",
        {"model": "gemini-2.5-flash", "request": {"contents": [{"role": "user", "parts": [{"text": QUESTION}]}]}},
        {"response": GEMINI},
        events({"response": GEMINI}),
    ),
    "http://gpu-box:9000/api/chat": (
        "ollama",
        {"model": "tides", "stream": True, "messages": [USER]},
        {"message": {"role": "assistant", "content": ANSWER}, **OLLAMA_END},
        f"{json.dumps({'message': {'content': ANSWER}, 'done': False})}\n{json.dumps(OLLAMA_END)}\n",
    ),
    "http://gpu-box:9000/api/generate": (
        "ollama",
        {"model": "tides", "prompt": QUESTION},
        {"response": ANSWER, **OLLAMA_END},
        f"{json.dumps({'response': ANSWER, 'done': False})}\n{json.dumps(OLLAMA_END)}\n",
    ),
}


@pytest.fixture(params=["capture.jsonl", "capture.jsonl.zst"])
def capture(tmp_path, request):
    return MadeUpCapture(tmp_path / request.param)


def only(capture):
    transcript = load(Input(capture.path))
    (thread,) = transcript.conversations
    assert not transcript.warnings
    return thread


@pytest.mark.parametrize("url", CALLS)
@pytest.mark.parametrize("is_streamed", [False, True])
def test_each_api_is_read_streamed_or_not(capture, url, is_streamed):
    api, request, whole, stream = CALLS[url]
    capture.call(request, stream if is_streamed else whole, url)
    thread = only(capture)
    (call,) = thread.calls
    assert [block.text for block in thread.blocks] == [QUESTION, ANSWER]
    assert (call.request.api, call.usage[:2], thread.model is not None) == (api, (20, 9), True)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages/count_tokens", asking("How long is this?")),
        ("/v1/responses/input_tokens", {"model": "gpt-4o", "input": "How long is this?"}),
        ("/v1/models/gemini-2.5-flash:countTokens", {"contents": [{"parts": [{"text": "How long is this?"}]}]}),
        ("/v1/cachedContents", {"model": "gemini-2.5-flash", "contents": [{"parts": [{"text": "Keep this."}]}]}),
        ("/v1/conversations", {"messages": []}),
        ("/v1/embeddings", {"model": "nomic", "input": "Embed this."}),
        ("/apply-template", asking("Render this.")),
        ("/api/chat", {"model": "tides", "stream": False, "messages": [], "keep_alive": 0}),
    ],
)
def test_a_request_that_is_no_model_call_is_left_out(capture, path, body):
    capture.call(body, {"input_tokens": 7, "usage": {"prompt_tokens": 7}}, f"http://localhost:9000{path}")
    capture.call(asking(QUESTION), answering(ANSWER))
    assert windows(only(capture)) == [[RULES, QUESTION]]


def test_a_request_shows_before_its_reply_and_its_history_makes_no_calls(capture):
    number = capture.send(asking("Hello", "Hello.", QUESTION, "At"))
    (call,) = only(capture).calls
    assert call.is_waiting and len(call.added) == 5
    capture.receive(number, answering(" 06:40.", 50, 4))
    (call,) = only(capture).calls
    assert not call.is_waiting and call.sent and len(call.added) == 5


def test_the_name_that_the_server_answers_under_holds_while_a_reply_is_awaited(capture):
    capture.call(asking(QUESTION, model="local"), {**answering(ANSWER), "model": "qwen3-8b"})
    capture.send(asking(QUESTION, ANSWER, "And low tide?", model="local"))
    assert only(capture).model == "qwen3-8b"


def test_replies_find_their_requests_in_any_order(capture):
    numbers = {port: capture.send(asking(f"When is high tide at {port}?")) for port in ("Kelpøy", "Skarv", "Lund")}
    for port in ("Skarv", "Lund", "Kelpøy"):
        capture.receive(numbers[port], answering(f"{port} has none."))
    said = [[block.text for block in thread.blocks[1:]] for thread in load(Input(capture.path)).conversations]
    assert said == [[f"When is high tide at {port}?", f"{port} has none."] for port in numbers]


def test_the_same_request_twice_at_once_is_two_calls(capture):
    for _ in range(2):
        capture.send(asking(QUESTION))
    assert len(load(Input(capture.path)).conversations) == 2


@pytest.mark.parametrize(
    "failure",
    [
        {"response": {"error": {"message": "Overloaded"}}, "status": 529},
        {"response": "", "status": None, "fault": "unreachable"},
        {"response": "", "status": None, "fault": "cancelled"},
        {"response": events({"choices": [{"delta": {"content": "At 0"}}]}), "fault": "broken"},
    ],
)
def test_an_attempt_that_came_to_nothing_and_its_retry_are_one_call(capture, failure):
    capture.call(asking(QUESTION), **failure)
    capture.send(asking(QUESTION))
    (call,) = only(capture).calls
    assert call.is_waiting and only(capture).notes[0].startswith("Not counted: 1 request that failed")


def test_a_stream_that_broke_after_its_usage_stays_a_call_before_its_retry(capture):
    url = "http://localhost:8080/v1/messages"
    _, request, whole, _ = CALLS[url]
    capture.call(request, events(ANTHROPIC_START, *ANTHROPIC_TEXT), url, fault="broken")
    capture.call(request, whole, url)
    assert windows(only(capture)) == [[QUESTION], [QUESTION]]


def test_a_cancelled_call_is_not_said_to_have_failed_or_to_be_free(capture):
    capture.call(asking(QUESTION), "", status=None, fault="cancelled")
    report = ctxtui.load(capture.path)
    assert report.calls[-1].failure is None and report.calls[-1].sent
    assert any("cancelled" in note for note in report.notes)


@pytest.mark.parametrize(("cached", "usage"), [({"cache_n": 30}, (42, 9, None, 30)), ({}, None)])
def test_llama_servers_timings_stand_in_for_a_usage_that_was_not_asked_for(capture, cached, usage):
    last = {"choices": [{"delta": {"content": ANSWER}}], "timings": {"prompt_n": 12, "predicted_n": 9, **cached}}
    capture.call(asking(QUESTION), events(last))
    (call,) = only(capture).calls
    assert (call.usage and call.usage[:4]) == usage


def test_a_refusal_as_too_long_is_an_overflow(capture):
    error = {"message": "the request exceeds the available context size", "n_prompt_tokens": 600, "n_ctx": 512}
    capture.call(asking("tide " * 580, model="local"), {"error": error}, status=400)
    call = ctxtui.load(capture.path).calls[-1]
    assert (call.rejected, call.prompt, call.window, call.overflow) == (True, 600, 512, 88)


def test_a_capture_cut_at_any_byte_opens_with_every_finished_call(capture):
    texts, sizes = [QUESTION], []
    for number in range(3):
        capture.call(asking(*texts), answering(f"Answer {number}.", 40 + number))
        texts += [f"Answer {number}.", f"And on day {number}?"]
        sizes.append(capture.path.stat().st_size)
    data = capture.path.read_bytes()
    for size in range(sizes[0], len(data) + 1):
        transcript = read(data[:size])
        finished = sum(call.usage is not None for call in transcript.conversation(1).calls)
        assert finished >= sum(end <= size for end in sizes) and not transcript.warnings


def test_its_lines_are_read_as_one_list_too(tmp_path):
    capture = MadeUpCapture(tmp_path / "capture.jsonl")
    capture.call(asking(QUESTION), answering(ANSWER, 30))
    listed = json.dumps([json.loads(line) for line in capture.path.read_text().splitlines()], indent=1)
    assert outline(read(listed).conversation(1)) == outline(only(capture))


def test_the_latest_conversation_is_the_one_that_made_the_last_call(capture):
    for question in (QUESTION, "Is the harbour open in the winter months?"):
        capture.call(asking(question), answering(ANSWER))
    assert load(Input(capture.path)).latest == 2
    capture.send(asking(QUESTION, ANSWER, "And low tide?"))
    assert load(Input(capture.path)).latest == 1


def test_a_capture_with_no_call_says_so(capture):
    with pytest.raises(ctxtui.CtxtuiError, match="no model call was recorded"):
        ctxtui.check(capture.path, budget=100)


def test_a_later_version_is_refused_by_name(tmp_path):
    capture = MadeUpCapture(tmp_path / "later.jsonl", version=2)
    capture.call(asking(QUESTION), answering(ANSWER))
    with pytest.raises(ctxtui.CtxtuiError, match=r"later.jsonl: .*version 2.*Upgrade ctxtui"):
        ctxtui.load(capture.path)


def test_a_capture_may_unpack_further_than_any_other_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_CHECKED_FROM", 0)
    capture = MadeUpCapture(tmp_path / "long.jsonl.zst")
    capture.call(asking("tide " * 200_000), answering(ANSWER))
    assert capture.path.stat().st_size * limits.MAX_EXPANSION < 1_000_000 and len(only(capture).calls) == 1


@pytest.mark.parametrize("side_call_first", [True, False])
def test_the_latest_conversation_is_never_a_stray_question(capture, side_call_first):
    stray = asking(
        "Is the service up and is there any quota left today?", system="Answer in one word.", model="gpt-4o-mini"
    )
    for request in [stray, asking(QUESTION, tools=TOOLS)][:: 1 if side_call_first else -1]:
        capture.send(request)
    transcript = load(Input(capture.path))
    assert (len(transcript.conversations), transcript.latest, transcript.conversation(1).model) == (2, 1, "gpt-4o")


def children(thread):
    return [("subagent", len(each.thread.calls)) for each in thread.subagents] + [
        (each.name, each.after) for each in thread.side_calls
    ]


@pytest.mark.parametrize(
    ("words", "headers", "name"),
    [
        ("[SUGGESTION MODE: Guess the next question.]", {}, "suggestion"),
        ("<system-reminder>This is a side question from the user.</system-reminder>Is it windy?", {}, "side question"),
        ("CRITICAL: Respond with TEXT ONLY. Sum this up.", {}, "summary"),
        ("Sum this up.", {"x_codex_turn_metadata": '{"request_kind":"compaction"}'}, "summary"),
        ("Name this task.", {"x_codex_turn_metadata": '{"thread_source":"thread_title"}', "thread_id": "b"}, "title"),
        ("Sum this up.", {"x_interaction_type": "conversation-compaction"}, "summary"),
    ],
)
def test_a_side_call_that_looks_like_the_next_turn_is_told_by_its_header_or_first_words(capture, words, headers, name):
    capture.call(asking(QUESTION, tools=TOOLS), answering(ANSWER))
    number = capture.send(asking(QUESTION, ANSWER, words, tools=TOOLS), **headers)
    assert (len(only(capture).calls), children(only(capture))) == (1, [(name, 1)])
    capture.receive(number, answering("It is about tides."))
    capture.call(asking(QUESTION, ANSWER, "And low tide?", tools=TOOLS), answering("At noon."))
    thread = only(capture)
    assert (len(thread.calls), children(thread), thread.calls[-1].removed) == (2, [(name, 1)], {})


@pytest.mark.parametrize("is_first", [True, False])
def test_a_subagent_that_no_tool_call_started_is_told_by_its_header(capture, is_first):
    review = asking("Review the last change for risks.", system="You are a reviewer.", tools=TOOLS)
    calls = [(review, {"x_openai_subagent": "review", "thread_id": "b"}), (asking(QUESTION), {"thread_id": "a"})]
    for request, headers in calls if is_first else calls[::-1]:
        capture.send(request, **headers)
    assert (windows(only(capture)), children(only(capture))) == ([[RULES, QUESTION]], [("subagent", 1)])


def outline(thread):
    calls = [(texts, call.usage, call.timing) for texts, call in zip(windows(thread), thread.calls, strict=True)]
    return calls, [outline(child) for child in thread.children]


@pytest.mark.parametrize("seed", range(25))
def test_following_overlapping_calls_ends_as_loading_does(tmp_path, seed):
    capture, dice = MadeUpCapture(tmp_path / "capture.jsonl"), random.Random(seed)
    parser, position = Input(capture.path).parser(), 0
    chats = [[f"When is high tide in harbour number {number}?"] for number in range(3)]
    waiting = {}
    for step in range(30):
        index = dice.randrange(len(chats))
        if index not in waiting:
            waiting[index] = capture.send(asking(*chats[index]))
        elif dice.random() < 0.2:
            capture.receive(waiting.pop(index), {"error": "Overloaded"}, 529)
        else:
            chats[index] += [f"It is at {step} minutes past six.", f"And {step} days from now?"]
            capture.receive(waiting.pop(index), answering(chats[index][-2], 50 + step))
        data = capture.path.read_bytes()
        parser.feed(data[position:])
        position = len(data)
        followed = parser.transcript().conversations
    assert list(map(outline, followed)) == list(map(outline, read(data).conversations))
    assert len(followed) == len(chats)


def test_a_repeated_history_is_held_once_and_equal_messages_stay_apart(capture):
    texts = ["tide " * 2000]
    for _ in range(5):
        capture.call(asking(*texts), answering("Yes."))
        texts += ["Yes.", "Again?"]
    thread = only(capture)
    assert windows(thread)[-1] == [RULES, *texts[:-2]] and len(thread.blocks) == 11
    assert thread.calls[-1].request.body["messages"][1]["content"] is thread.blocks[1].text
    assert ctxtui.fit(capture.path)["messages"] == asking(*texts[:-2])["messages"]


def test_a_long_sliding_window_drops_only_its_oldest_turn_though_replies_repeat(capture):
    texts = [text for day in range(50) for text in (f"Was day {day} calm?", "Yes.")]
    capture.call(asking(*texts[:81]), answering("Yes."))
    capture.call(asking(*texts[2:83]), answering("Yes."))
    thread = only(capture)
    assert windows(thread)[-1] == [RULES, *texts[2:83]] and sorted(thread.calls[-1].removed) == [1, 2]


@pytest.mark.parametrize(("billed_share", "has_hidden"), [(0.92, False), (1.08, False), (1.5, True)])
def test_the_error_of_an_estimate_is_not_shown_as_missing_text(capture, billed_share, has_hidden):
    request = asking("tide " * 2000, model="a-local-model")
    estimate = ctxtui.load(request).calls[-1].prompt
    capture.call(request, answering(ANSWER, round(estimate * billed_share)))
    call = ctxtui.load(capture.path).calls[-1]
    assert (call.parts["hidden"] != 0, call.parts_estimated) == (has_hidden, True)
