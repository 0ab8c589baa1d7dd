"""Langfuse, LangSmith and cassettes, on made-up calls."""

import base64
import gzip
import json
import zlib
from functools import partial

import pytest

from ctxtui.errors import InputError
from tests.formats.loading import assistant, lines, only, read, request, said, user

EXCHANGE = [("system", "s"), ("user", "q"), ("assistant", "a")]


def generation(**fields):
    return {"id": "g", "traceId": "t", "type": "GENERATION", "input": [user("q")], "output": "a", **fields}


def serialized(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": fields}


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ({"system": "s", "messages": [user("q")]}, {"role": "assistant", "content": [{"type": "text", "text": "a"}]}),
        ({"instructions": "s", "input": "q"}, {"output": [{"type": "message", **assistant("a")}]}),
        (
            {"config": {"system_instruction": "s"}, "contents": [{"role": "user", "parts": [{"text": "q"}]}]},
            {"candidates": [{"content": {"role": "model", "parts": [{"text": "a"}]}}]},
        ),
        (
            {"messages": [[serialized("SystemMessage", content="s"), serialized("HumanMessage", content="q")]]},
            {"generations": [[{"text": "a", "message": serialized("AIMessage", content="a")}]]},
        ),
        ({"system": "s", "prompts": ["q"]}, {"generations": [[{"text": "a"}]], "llm_output": None}),
    ],
)
def test_a_logged_call_is_read_in_any_frameworks_shape(given, returned):
    assert said(only(generation(input=json.dumps(given), output=json.dumps(returned)))) == EXCHANGE
    assert said(only({"id": "r", "run_type": "llm", "inputs": given, "outputs": returned})) == EXCHANGE


@pytest.mark.parametrize(
    "wrap",
    [lambda one: [one], lambda one: {"data": [one], "meta": {}}, lambda one: {"id": "t", "observations": [one]}],
)
def test_langfuses_observations_are_found_in_any_of_its_wrappers(wrap):
    assert said(only(wrap(generation()))) == EXCHANGE[1:]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"usageDetails": {"input": 10, "cache_read_input_tokens": 90, "output": 5, "total": 105}}, (100, 90, False)),
        ({"usage_details": {"input": 100, "input_cached_tokens": 90, "output": 5, "total": 105}}, (100, 90, False)),
        ({"usage": {"input": 100, "output": 5, "unit": "TOKENS"}}, (100, 0, False)),
        ({"usageDetails": {"input": 100}, "providedUsageDetails": {}}, (100, 0, True)),
        ({"usage": {"input": 100, "unit": "CHARACTERS"}}, None),
    ],
)
def test_langfuses_prompt_includes_the_cache_and_its_own_count_is_an_estimate(fields, expected):
    usage = only(generation(**fields)).calls[0].usage
    assert (usage and (usage.prompt, usage.cache_read, usage.rounded)) == expected


def test_a_generation_around_another_is_the_same_call():
    inner = generation(id="h", parentObservationId="g", usageDetails={"input": 9})
    assert [call.usage.prompt for call in only([generation(usageDetails={"input": 18}), inner]).calls] == [9]


def test_a_tool_that_langfuse_lists_among_the_messages_is_a_definition():
    tool = {"role": "tool", "content": {"type": "function", "function": {"name": "tides", "parameters": {}}}}
    kinds = [block.kind for block in only(generation(input=[user("q"), tool])).blocks]
    assert kinds == ["tool_definition", "user", "assistant"]


def test_a_trace_without_a_model_call_is_refused():
    with pytest.raises(InputError, match="no model call"):
        only({"observations": [generation(type="SPAN")]})


def test_langsmith_reads_the_model_runs_of_a_tree_and_not_their_sums():
    reply = serialized("AIMessage", content="", tool_calls=[{"id": "c", "name": "tides", "args": {}}])
    reply["kwargs"]["usage_metadata"] = {"input_tokens": 30}
    run = {
        "id": "b",
        "run_type": "llm",
        "inputs": request(user("q")),
        "outputs": {"generations": [[{"message": reply}]]},
    }
    thread = only(
        {"id": "a", "run_type": "chain", "inputs": request(user("q")), "prompt_tokens": 99, "child_runs": [run]}
    )
    assert (said(thread), thread.calls[0].usage.prompt) == ([("user", "q"), ("tool_call", "{}")], 30)


def test_a_patch_finds_its_run_by_its_dotted_order():
    name = "0" * 36
    post = {"id": name, "run_type": "llm", "inputs": request(user("q"))}
    patch = {"dotted_order": f"20260301T100000Z{name}", "outputs": assistant("a")}
    assert said(only(lines({"post": [post]}, {"patch": [patch]}))) == EXCHANGE[1:]


BODY = json.dumps(request(user("q")))
ANSWER = json.dumps({"choices": [{"message": assistant("a")}], "usage": {"prompt_tokens": 8}})


def cassette(response, top="interactions", body=f"body: '{BODY}'"):
    return f"---\n{top}:\n- request:\n    uri: https://example.com/v1/chat\n    {body}\n  response:\n    {response}\n"


def packed(compress):
    return base64.b64encode(compress(ANSWER.encode())).decode()


@pytest.mark.parametrize(
    "text",
    [
        cassette(f"content: '{ANSWER}'\n    status_code: 200"),
        cassette(f"parsed_body: {ANSWER}", body=f"parsed_body: {BODY}"),
        cassette(f"body: {{string: !!binary '{packed(zlib.compress)}'}}"),
        cassette(f"body:\n      string: !!python/unicode '{ANSWER}'"),
        cassette(f"content: '{ANSWER}'\n    headers:\n      ? !!python/object/new:a.istr\n      - Date\n      : - now"),
        # The time would be in the test's id, on which pytest's workers must agree.
        cassette(
            f"body:\n      string: !binary |-\n        {packed(partial(gzip.compress, mtime=0))}", "http_interactions"
        ),
        cassette(f"body:\n      base64_string: {packed(bytes)}", "http_interactions", f"body: {{string: '{BODY}'}}"),
    ],
)
@pytest.mark.parametrize("format", [None, "vcr"])
def test_a_cassettes_bodies_are_read_however_they_were_stored(text, format):
    thread = only(text, format=format)
    assert (said(thread), thread.calls[0].usage.prompt) == (EXCHANGE[1:], 8)


def test_a_response_that_cannot_be_unpacked_is_noted():
    thread = only(cassette(f"body: {{string: !!binary '{packed(lambda data: bytes(range(200, 255)))}'}}"))
    assert (said(thread), "compressed" in thread.notes[0]) == ([("user", "q")], True)


def test_a_cassette_of_other_traffic_is_refused():
    with pytest.raises(InputError, match="no request in this cassette"):
        read(cassette("body: {string: ok}", body="body: null"))


def test_an_input_that_was_cut_off_is_not_counted_as_one_message():
    with pytest.raises(InputError, match="cut off"):
        only(generation(input=json.dumps([user("a long question")])[:-9]))


TOO_LONG = "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."


@pytest.mark.parametrize(
    "source",
    [
        cassette(f"status: {{code: 400}}\n    parsed_body: {json.dumps({'error': {'message': TOO_LONG}})}"),
        json.dumps(generation(output=None, level="ERROR", statusMessage=TOO_LONG)),
        json.dumps({"id": "r", "run_type": "llm", "inputs": request(user("q")), "error": TOO_LONG}),
    ],
)
def test_a_refusal_for_length_is_an_overflow_with_the_servers_figures(source):
    as_logged = only({"request": request(user("q")), "response": {"status": 400, "error": {"message": TOO_LONG}}})
    assert "9000" in repr(as_logged.calls)
    assert [call.failure[1:] for call in only(source).calls] == [call.failure[1:] for call in as_logged.calls]
