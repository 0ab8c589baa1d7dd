"""Each of Anthropic's counting rules, pinned by a made-up request.

The numbers are what the rules give, and not bills. A row holds a count for each of its test's requests, in order, and
"~" marks an estimate. The models are those on either side of each change in data/anthropic.toml.
"""

import json
from base64 import b64encode

import pytest

from ctxtui.formats.wire import anthropic, bedrock, openai_chat
from ctxtui.models.framing.hosted.images import image_tokens
from ctxtui.models.framing.hosted.rules import rules_for

TOOL = {"name": "tide", "description": "Finds the next tide.", "input_schema": {"properties": {"port": {}}}}
SCHEMA = {"format": {"type": "json_schema", "schema": {"type": "object", "properties": {"port": {"type": "string"}}}}}
LINKED_IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.com/tide.png"}}


def user(*content):
    return {"role": "user", "content": [text(each) if isinstance(each, str) else each for each in content]}


def assistant(*content):
    return user(*content) | {"role": "assistant"}


def text(words):
    return {"type": "text", "text": words}


def call(id, **arguments):
    return {"type": "tool_use", "id": id, "name": "tide", "input": arguments}


def result(id, content="Noon"):
    return {"type": "tool_result", "tool_use_id": id, "content": content}


def signature(sealed_bytes, header_bytes=70):
    """In the shape of Claude's: a header, then a ciphertext that is 16 bytes longer than the thought."""

    def field(number, value):
        return bytes([number * 8 + 2, len(value) % 128 + 128, len(value) // 128]) + value

    envelope = field(1, bytes(header_bytes)) + field(5, bytes(sealed_bytes + 16))
    return b64encode(b"\x08\x02" + field(2, envelope)).decode()


def request(*messages, **settings):
    """A question, and then these messages."""
    return anthropic.prompt({"messages": [user("When?"), *messages], **settings})


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-2.1", [11, 12, 24, 14, 30]),
        ("claude-opus-4-6", [9, 10, 20, 12, 27]),
        ("claude-opus-4-7", [13, 14, 30, 17, 35]),
        ("claude-opus-4-8", [8, 9, 19, 12, 27]),
    ],
)
def test_turns(counts, model, expected):
    sizes = counts(
        model,
        request(),
        request(assistant("At")),
        request(assistant("Noon."), user("Where?")),
        request(user("Where?")),
        anthropic.prompt({"messages": [assistant("Noon."), user("Where?")]}),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-5", [12, 12, 15, 543]),
        ("claude-opus-4-6", [13, 13, 16, 544]),
        ("claude-opus-4-7", [19, 19, 24, 741]),
        ("claude-opus-4-8", [15, 14, 20, 351]),
        ("claude-opus-5", [14, 13, 19, 347]),
    ],
)
def test_system_prompts(counts, model, expected):
    sizes = counts(
        model,
        request(system="Be brief."),
        request(system="Be brief.\n"),
        request(system=[text("Be brief.\n"), text("Be kind.")]),
        request(system="Be brief.", tools=[TOOL]),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-3-haiku", [307, 307, 398, 401, 307, 307, 398, 401]),
        ("claude-3-opus", [576, 576, 339, 342, 576, 576, 339, 342]),
        ("claude-3-sonnet", [202, 202, 293, 296, 202, 202, 293, 296]),
        ("claude-3-4-sonnet", [202, 202, 293, 296, 202, 202, 293, 296]),
        ("claude-3-5-haiku", [307, 307, 398, 401, 307, 307, 398, 401]),
        ("claude-3-5-sonnet", [337, 337, 319, 322, 337, 337, 319, 322]),
        ("claude-3-6-sonnet", [337, 337, 319, 322, 337, 337, 319, 322]),
        ("claude-3-7-sonnet", [356, 356, 358, 361, 331, 331, 315, 318]),
        ("claude-sonnet-4", [356, 356, 358, 361, 331, 331, 315, 318]),
        ("claude-opus-4-4", [356, 356, 358, 361, 331, 331, 315, 318]),
        ("claude-sonnet-4-5", [539, 539, 631, 634, 331, 331, 631, 634]),
        ("claude-sonnet-4-6", [540, 540, 632, 635, 332, 332, 632, 635]),
        ("claude-opus-4-7", [735, 735, 864, 868, 450, 450, 864, 868]),
        ("claude-opus-4-8", [345, 345, 465, 469, 345, 345, 465, 469]),
        ("claude-opus-5", [341, 341, 461, 465, 341, 341, 461, 465]),
        ("claude-fable-5", [345, 345, 465, 469, 345, 345, 465, 469]),
        ("claude-sonnet-5", [409, 409, 529, 533, 409, 409, 529, 533]),
    ],
)
def test_the_tool_prompt_for_each_choice_with_parallel_calls_and_without(counts, model, expected):
    choices = [{"type": "auto"}, {"type": "none"}, {"type": "any"}, {"type": "tool", "name": "tide"}]
    serial = [choice | {"disable_parallel_tool_use": True} for choice in choices]
    assert counts(model, *(request(tools=[TOOL], tool_choice=choice) for choice in choices + serial)) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-sonnet-4-5", [547, 573, 529, "~547", 539, "~589", 567, "~579"]),
        ("claude-sonnet-4-6", [544, 574, 530, "~548", 540, "~590", 568, "~580"]),
        ("claude-opus-4-8", [350, 392, 332, "~357", 438, "~500", 473, "~495"]),
    ],
)
def test_tool_definitions(counts, model, expected):
    deferred = TOOL | {"name": "moon", "defer_loading": True}
    reference = {"type": "tool_reference", "tool_name": "moon"}
    found = {"type": "tool_search_tool_result", "tool_use_id": "a", "content": {"tool_references": [reference]}}
    added = {"role": "system", "content": [{"type": "tool_addition", "tool": {"name": "moon"}}]}
    sizes = counts(
        model,
        request(tools=[TOOL | {"description": "Finds the next tide — or ebb."}]),
        request(tools=[TOOL, TOOL | {"name": "moon"}]),
        request(tools=[TOOL | {"description": ""}]),
        request(tools=[TOOL | {"input_examples": [{"port": "Cork"}]}]),
        request(tools=[TOOL, deferred]),
        request(user(result("a", [reference])), tools=[TOOL, deferred]),
        request(assistant(found), tools=[TOOL, deferred]),
        request(added, tools=[TOOL, deferred]),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("advisor_20260301", ["~1255"]),
        ("bash_20250124", ["~749"]),
        ("browser_toolset_20260801", ["~6825"]),
        ("code_execution_20250522", ["~1805"]),
        ("code_execution_20250825", ["~2245"]),
        ("computer_20250124", ["~1830"]),
        ("computer_toolset_20260801", ["~4735"]),
        ("memory_20250818", ["~1575"]),
        ("text_editor_20250728", ["~1205"]),
        ("tool_search_tool_regex_20251119", ["~695"]),
        ("web_fetch_20250910", ["~1030"]),
        ("web_search_20250305", ["~2215"]),
        ("unheard_of_20990101", ["~805"]),
    ],
)
def test_built_in_tools(counts, kind, expected):
    assert counts("claude-sonnet-4-5", request(tools=[{"type": kind, "name": "tool"}])) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-7", [72, 138, 195, 147, 147, 79, 76, "~1123", "~1053", 80]),
        ("claude-opus-4-8", [42, 108, 134, 96, 96, 49, 46, "~1093", "~1048", 50]),
    ],
)
def test_calls_and_results(counts, model, expected):
    sizes = counts(
        model,
        request(assistant(call("a")), user(result("a"))),
        request(assistant(call("a", port="Cork", days=[1, None], high=True)), user(result("a"))),
        request(assistant(*map(call, "abc")), user(*map(result, "abc"))),
        request(assistant(*map(call, "ab")), user(*map(result, "ab"))),
        request(assistant(call("a")), assistant(call("b")), user(result("a")), user(result("b"))),
        request(assistant(call("a")), user(result("a"), "And then?")),
        request(assistant(call("a"), "Looking."), user(result("a"))),
        request(assistant(call("a")), user(result("a", [LINKED_IMAGE]))),
        request(user(LINKED_IMAGE)),
        request(assistant(call("a")), user(result("a") | {"is_error": True})),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-6", [127, 132]),
        ("claude-opus-4-7", [170, 177]),
        ("claude-opus-4-8", [166, 174]),
    ],
)
def test_response_schemas(counts, model, expected):
    assert counts(model, request(output_config=SCHEMA), request(output_config=SCHEMA, system="Be brief.")) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-3-6-sonnet", [38, 42, 9, 38, 9, 44]),
        ("claude-3-7-sonnet", [37, 41, 9, 37, 9, 44]),
        ("claude-sonnet-4", [38, 42, 9, 38, 9, 44]),
        ("claude-opus-4-5", [38, 42, 9, 38, 9, 44]),
        ("claude-sonnet-4-6", [37, 42, 9, 37, 9, 44]),
        ("claude-opus-4-6", [37, 42, 26, 37, 9, 44]),
        ("claude-opus-4-7", [13, 19, 13, 13, 13, 48]),
    ],
)
def test_settings_that_add_instructions(counts, model, expected):
    sizes = counts(
        model,
        request(thinking={"type": "enabled"}),
        request(thinking={"type": "enabled"}, system="Be brief."),
        request(thinking={"type": "adaptive"}),
        request(thinking={"type": "enabled"}, tool_choice={"type": "none"}),
        request(thinking={"type": "enabled"}, tool_choice={"type": "any"}),
        request(output_config={"task_budget": {"total": 9000}}),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-5", [23, 23, 23, "~1020", "~1020", "~1020", "~112"]),
        ("claude-opus-4-6", [30, 30, 30, "~1027", "~1027", "~1027", "~112"]),
        ("claude-opus-4-7", [37, 37, 37, "~1449", "~1449", "~1449", "~117"]),
        ("claude-opus-4-8", [17, 17, 17, "~1429", "~1429", "~1429", "~112"]),
    ],
)
def test_thinking_is_what_its_signature_holds(counts, model, expected):
    def thought(words, sealed):
        return request(assistant({"type": "thinking", "thinking": words, "signature": sealed}, "Noon."))

    sizes = counts(
        model,
        thought("Two ports.", ""),
        thought("Two ports.", signature(10)),
        thought("Two ports.", signature(10, header_bytes=900)),
        thought("Two ports.", signature(3400)),
        thought("", signature(3400)),
        request(assistant({"type": "redacted_thinking", "data": signature(3400)}, "Noon.")),
        request(assistant({"type": "redacted_thinking", "data": "?" * 760}, "Noon.")),
    )
    assert sizes == expected


@pytest.mark.parametrize("damaged", ["é", "A", "AAAA", signature(3400)[:8], "/" * 400, 7, None])
def test_a_damaged_signature_leaves_the_text(total, damaged):
    plain = {"type": "thinking", "thinking": "Two ports."}
    with_it, without = (request(assistant(each)) for each in (plain | {"signature": damaged}, plain))
    assert total("claude-sonnet-4-5", with_it) == total("claude-sonnet-4-5", without)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-3-7-sonnet", [385, 385, 385, 396, 589, 623]),
        ("claude-sonnet-4", [386, 533, 533, 552, 590, 771]),
        ("claude-opus-4-7", [735, 735, 735, 755, 1017, 1064]),
    ],
)
def test_thinking_between_calls_is_on_where_named_or_implied_and_for_agents(counts, model, expected):
    asks = {"thinking": {"type": "enabled", "budget_tokens": 2000}, "tools": [TOOL], "max_tokens": 2001}
    sizes = counts(
        model,
        request(**asks),
        request(**asks, anthropic_beta=["interleaved-thinking-2025-05-14"]),
        request(**asks | {"max_tokens": 2000}),
        request(assistant({"type": "thinking", "thinking": "Two ports."}), **asks | {"max_tokens": 2000}),
        request(**asks | {"tools": [TOOL] * 7}),
        request(**asks | {"tools": [TOOL] * 8}),
    )
    assert sizes == expected


CONVERSE_TOOLS = [{"toolSpec": {**TOOL, "inputSchema": {"json": TOOL["input_schema"]}}}]
CONVERSE_SCHEMA = {"structure": {"jsonSchema": {"name": "port", "schema": json.dumps(SCHEMA["format"]["schema"])}}}
OPENAI_TOOLS = [{"type": "function", "function": {**TOOL, "parameters": TOOL["input_schema"]}}]
THINKS = {"thinking": {"type": "enabled"}}


@pytest.mark.parametrize(
    ("wire", "spelt", "native"),
    [
        (bedrock, {"additionalModelRequestFields": THINKS}, THINKS),
        (bedrock, {"additionalModelRequestFields": {"reasoning_config": THINKS["thinking"]}}, THINKS),
        (bedrock, {"outputConfig": {"textFormat": CONVERSE_SCHEMA}}, {"output_config": SCHEMA}),
        (
            bedrock,
            {"toolConfig": {"tools": CONVERSE_TOOLS, "toolChoice": {"any": {}}}},
            {"tools": [TOOL], "tool_choice": {"type": "any"}},
        ),
        (
            bedrock,
            {"toolConfig": {"tools": CONVERSE_TOOLS, "toolChoice": {"tool": {"name": "tide"}}}},
            {"tools": [TOOL], "tool_choice": {"type": "tool", "name": "tide"}},
        ),
        (openai_chat, {"reasoning": {"effort": "low"}}, THINKS),
        (openai_chat, {"reasoning": {"max_tokens": 2000}}, THINKS),
        (openai_chat, {"reasoning": {"enabled": True}}, THINKS),
        (openai_chat, {"reasoning_effort": "low"}, THINKS),
        (openai_chat, {"model": "anthropic/claude-sonnet-4.5:thinking"}, THINKS),
        (openai_chat, {"reasoning": {"effort": "none"}}, {}),
        (openai_chat, {"reasoning": {"enabled": False, "effort": "low"}}, {}),
        (
            openai_chat,
            {"tools": OPENAI_TOOLS, "parallel_tool_calls": False},
            {"tools": [TOOL], "tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        ),
    ],
)
def test_a_setting_counts_the_same_in_another_server_s_spelling(total, wire, spelt, native):
    prompt = wire.prompt({"messages": [user("When?")], **spelt})
    assert total("claude-sonnet-4-5", prompt) == total("claude-sonnet-4-5", request(**native))


@pytest.mark.parametrize("beside", [{}, {"reasoning": "Two ports."}])
def test_a_router_s_signed_reasoning_counts_as_thinking_does(total, beside):
    details = [{"type": "reasoning.text", "text": "Two ports.", "signature": signature(3400)}]
    routed = openai_chat.prompt(
        {"messages": [user("When?"), assistant("Noon.") | {"reasoning_details": details} | beside]}
    )
    native = request(assistant({"type": "thinking", "thinking": "Two ports.", "signature": signature(3400)}, "Noon."))
    assert total("claude-sonnet-4-5", routed) == total("claude-sonnet-4-5", native)


def test_converse_s_signatures_errors_and_citations_count_as_anthropic_s_do(total):
    thought = {"reasoningContent": {"reasoningText": {"text": "Two ports.", "signature": signature(3400)}}}
    use = {"toolUse": {"toolUseId": "a", "name": "tide", "input": {}}}
    failed = {"toolResult": {"toolUseId": "a", "content": [{"text": "Noon"}], "status": "error"}}
    found = {"title": "Tides", "content": [text("Noon.")], "citations": {"enabled": True}}
    converse = [user("When?"), assistant(thought, use), user(failed, {"searchResult": found})]
    native = request(
        assistant({"type": "thinking", "thinking": "Two ports.", "signature": signature(3400)}, call("a")),
        user(result("a") | {"is_error": True}, {"type": "search_result", **found}),
    )
    assert total("claude-sonnet-4-5", bedrock.prompt({"messages": converse})) == total("claude-sonnet-4-5", native)


def test_the_first_of_parallel_results_is_charged_for_opening_them(lay_out):
    _, pieces = lay_out("claude-sonnet-4-5", request(assistant(*map(call, "ab")), user(*map(result, "ab"))))
    assert [piece.tokens for piece in pieces if piece.text == "the tags around a result"] == [34, 21]


def test_encrypted_search_results(counts):
    def found(size):
        page = {"type": "web_search_result", "title": "Tides", "encrypted_content": "A" * size}
        return request(assistant({"type": "web_search_tool_result", "tool_use_id": "a", "content": [page]}))

    assert counts("claude-sonnet-4-5", found(0), found(3002), found(3003)) == ["~32", "~984", "~985"]


def test_tools_and_schemas_are_read_as_json_in_the_provider_s_own_style(lay_out):
    tool = TOOL | {"input_schema": {"type": "object", "properties": {}}}
    _, pieces = lay_out("claude-sonnet-4-5", request(tools=[tool], output_config={"format": {"schema": {"a": 1}}}))
    assert [piece.text for piece in pieces if piece.form == "content"][:2] == [
        '<function>{"description": "Finds the next tide.", "name": "tide", '
        '"parameters": {"properties": {}, "type": "object"}}</function>',
        '{\n  "a": 1\n}',
    ]


@pytest.mark.parametrize(
    ("model", "pixels", "patches"),
    [
        # The examples in Anthropic's guide to vision.
        ("claude-sonnet-4-6", (1920, 1080), 1560),
        ("claude-sonnet-4-6", (2000, 1500), 1564),
        ("claude-opus-5", (2000, 1500), 3888),
        ("claude-opus-5", (3840, 2160), 4784),
        ("claude-3-5-haiku", (1, 1), 2 * 2),
        ("claude-3-5-haiku", (640, 480), 24 * 18),
    ],
)
def test_images(model, pixels, patches):
    assert image_tokens(pixels, rules_for("anthropic", model)["image"]) == 3 + patches


def test_documents(counts):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Noon."}}
    assert counts(
        "claude-sonnet-4-5",
        request(user(document)),
        request(user(document | {"citations": {"enabled": True}})),
        request(user({"type": "document", "source": {"type": "url", "url": "https://example.com/tides.pdf"}})),
    ) == [50, "~600", "~2310"]


@pytest.mark.parametrize(("date", "expected"), [("20240620", 337), ("20241022", 356), ("latest", 356)])
def test_sonnet_3_5_s_tool_prompt_goes_by_its_snapshot(total, date, expected):
    assert total("claude-3-5-sonnet", request(tools=[TOOL], model=f"claude-3-5-sonnet-{date}")) == expected
