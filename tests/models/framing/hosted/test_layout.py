import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtui.formats.wire import anthropic, gemini, openai_chat, openai_responses
from ctxtui.formats.wire.common import Prompt
from ctxtui.formats.wire.tools import response_schema, tool_definitions
from ctxtui.models.framing.protocol import TAIL
from ctxtui.transcript import Message, Part, Request

MODELS = [
    "gpt-4o",
    "gpt-5.4",
    "claude-sonnet-4-5",
    "claude-opus-5",
    "gemini-2.0-flash",
    "gemini-2.5-pro",
    "gemini-3-pro",
]
TOOL = {"name": "tide", "description": "Finds the next tide.", "input_schema": {"properties": {"port": {}}}}
QUESTION = {"role": "user", "content": "When is high tide?"}
AGENT = {
    "system": "Be brief.",
    "tools": [TOOL, {**TOOL, "name": "moon"}],
    "messages": [
        QUESTION,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Two ports."},
                {"type": "text", "text": "Looking."},
                *({"type": "tool_use", "id": id, "name": "tide", "input": {"port": id}} for id in "ab"),
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": "Noon"} for id in "ab"]},
    ],
}
KEYWORDS = [
    "type",
    "properties",
    "items",
    "required",
    "enum",
    "anyOf",
    "allOf",
    "$ref",
    "$defs",
    "description",
    "title",
]
ODD_VALUES = st.recursive(
    st.sampled_from([None, True, 3, "", "#", "#/$defs/type", "object", "array", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=4),
    max_leaves=12,
)


def size_of(kind, blocks, pieces):
    return [sum(piece.tokens for piece in pieces if piece.block == block.id) for block in blocks if block.kind == kind]


@pytest.mark.parametrize(
    ("name", "frame"),
    [("gpt-4o", 7), ("gpt-5", 6), ("claude-sonnet-4-5", 7), ("claude-opus-4-7", 11), ("gemini-3-pro", 1)],
)
def test_one_word_costs_itself_and_the_frame(total, name, frame):
    assert total(name, openai_chat.prompt({"messages": [{"role": "user", "content": "a"}]})) == 1 + frame


@pytest.mark.parametrize("name", MODELS)
def test_every_block_is_charged_and_the_tail_is_only_the_replys_opening(lay_out, name):
    blocks, pieces = lay_out(name, anthropic.prompt(AGENT))
    assert {piece.block for piece in pieces if piece.tokens} - {TAIL} == {block.id for block in blocks}
    assert sum(piece.tokens for piece in pieces if piece.block == TAIL and not piece.addition) <= 3


@pytest.mark.parametrize("name", MODELS)
def test_dropping_thinking_leaves_the_other_blocks_as_they_were(lay_out, name):
    prompt = anthropic.prompt(AGENT)
    unthinking = [m._replace(parts=[part for part in m.parts if part.kind != "thinking"]) for m in prompt.messages]
    before, after = lay_out(name, prompt), lay_out(name, prompt._replace(messages=unthinking))
    for kind in ("assistant", "tool_call", "tool_result"):
        assert size_of(kind, *before) == size_of(kind, *after)


def test_the_tool_prompt_is_added_and_follows_the_choice(lay_out):
    free, forced = (
        lay_out("claude-sonnet-4-5", anthropic.prompt({**AGENT, "tool_choice": choice}))
        for choice in ({"type": "auto"}, {"type": "any"})
    )
    assert size_of("tool_definition", *free) == size_of("tool_definition", *forced)
    assert [sum(piece.tokens for piece in pieces if piece.addition) for _, pieces in (free, forced)] == [496, 588]


def test_a_deferred_tool_costs_nothing_until_it_is_found(lay_out):
    body = {"tools": [TOOL, {**TOOL, "name": "moon", "defer_loading": True}], "messages": [QUESTION]}
    found = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "tool_reference", "tool_name": "moon"}]}
    later = {**body, "messages": [QUESTION, {"role": "user", "content": [found]}]}
    sizes = [size_of("tool_definition", *lay_out("claude-opus-5", anthropic.prompt(each)))[1] for each in (body, later)]
    assert sizes[0] == 0 < sizes[1]


def test_parallel_calls_are_one_json_message_in_chat_completions(lay_out):
    blocks, pieces = lay_out("gpt-4o", anthropic.prompt(AGENT))
    calls, results = (
        json.loads("".join(p.text for p in pieces if p.form == "content" and blocks[p.block].kind == kind))
        for kind in ("tool_call", "tool_result")
    )
    assert [use["parameters"] for use in calls["tool_uses"]] == [{"port": "a"}, {"port": "b"}]
    assert results == ["Noon", "Noon"]


@pytest.mark.parametrize("name", MODELS)
def test_a_window_may_start_anywhere_and_lack_raw_forms(lay_out, name):
    kinds = ("tool_result", "tool_result", "tool_call", "tool_call", "thinking", "tool_definition", "summary", "system")
    messages = [Message("assistant", [Part(kind, "not json")]) for kind in kinds]
    messages.append(Message("user", [Part("image", opaque=True), Part("document", opaque=True)]))
    blocks, pieces = lay_out(name, Prompt(messages, Request("anthropic")))
    assert {piece.block for piece in pieces if piece.tokens} - {TAIL} == {block.id for block in blocks}
    assert {piece.block for piece in pieces if not piece.exact} >= {blocks[-2].id, blocks[-1].id}


@settings(deadline=None)
@given(ODD_VALUES, st.sampled_from(MODELS))
def test_no_schema_or_setting_is_too_odd(lay_out, value, name):
    tools = [{"name": "f", "parameters": {"properties": {"p": value}}}, {"type": value, "parameters": value}]
    body = dict.fromkeys(("tool_choice", "thinking", "output_config", "generationConfig"), value)
    call = Message("assistant", [Part("tool_call", json.dumps(value), "f", raw=value)])
    _, pieces = lay_out(name, Prompt([tool_definitions(tools), response_schema(value), call], Request("", body)))
    assert min(piece.tokens for piece in pieces) >= 0


@pytest.mark.parametrize("name", MODELS)
def test_json_nested_to_the_interpreters_limit_is_still_counted(total, name):
    deep = "[" * 930 + "]" * 930
    calls = [{"id": id, "function": {"name": "f", "arguments": f'{{"a":{deep}}}'}} for id in "ab"]
    assert total(name, openai_chat.prompt({"messages": [{"role": "assistant", "tool_calls": calls}]})) > 0


@pytest.mark.parametrize(
    ("api", "wire"),
    [
        ("openai-chat", openai_chat),
        ("openai-responses", openai_responses),
        ("anthropic", anthropic),
        ("gemini", gemini),
    ],
)
def test_totals_match_real_bills(real_data, total, api, wire):
    calls = map(json.loads, (real_data / "counts" / "calls.jsonl").read_bytes().splitlines())
    billed = [call for call in calls if call["api"] == api]
    errors = [abs(total(call["model"], wire.prompt(call["request"])) / call["prompt_tokens"] - 1) for call in billed]
    assert sum(error <= 0.05 for error in errors) / len(errors) >= 0.97
    assert sum(error <= 0.02 for error in errors) / len(errors) >= 0.9


def test_white_space_in_a_calls_arguments_is_not_billed(total):
    calls = ({"function": {"name": "f", "arguments": text}} for text in ('{\n  "a": 1,\n  "b": 2\n}', '{"a":1,"b":2}'))
    prompts = (openai_chat.prompt({"messages": [{"role": "assistant", "tool_calls": [call]}]}) for call in calls)
    spaced, tight = (total("gpt-4o", prompt) for prompt in prompts)
    assert spaced == tight
