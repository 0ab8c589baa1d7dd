"""Each of Anthropic's counting rules, pinned by a made-up request.

The numbers are what the rules give, and not bills. A row holds a count for each of its test's requests, in order, and
"~" marks an estimate. The models are those on either side of each change in data/anthropic.toml.
"""

import pytest

from ctxtui.formats.wire import anthropic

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


def request(*messages, **settings):
    """A question, and then these messages."""
    return anthropic.prompt({"messages": [user("When?"), *messages], **settings})


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-6", [9, 10, 20, 12, 27]),
        ("claude-opus-4-7", [13, 14, 29, 17, 34]),
        ("claude-opus-4-8", [8, 9, 18, 12, 26]),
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
        ("claude-opus-4-7", [19, 19, 24, 740]),
        ("claude-opus-4-8", [15, 14, 20, 350]),
        ("claude-opus-5", [14, 13, 19, 346]),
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
        ("claude-sonnet-4-6", [540, 540, 632, 635, 331, 331, 631, 634]),
        ("claude-opus-4-7", [734, 734, 863, 867, 449, 449, 863, 867]),
        ("claude-opus-4-8", [344, 344, 464, 468, 344, 344, 464, 468]),
        ("claude-opus-5", [340, 340, 460, 464, 344, 344, 464, 468]),
        ("claude-sonnet-5", [408, 408, 528, 532, 408, 408, 528, 532]),
    ],
)
def test_the_tool_prompt_for_each_choice_with_parallel_calls_and_without(counts, model, expected):
    choices = [{"type": "auto"}, {"type": "none"}, {"type": "any"}, {"type": "tool", "name": "tide"}]
    serial = [choice | {"disable_parallel_tool_use": True} for choice in choices]
    assert counts(model, *(request(tools=[TOOL], tool_choice=choice) for choice in choices + serial)) == expected


def test_tool_definitions(counts):
    deferred = TOOL | {"name": "moon", "defer_loading": True}
    reference = {"type": "tool_reference", "tool_name": "moon"}
    found = {"type": "tool_search_tool_result", "tool_use_id": "a", "content": {"tool_references": [reference]}}
    assert counts(
        "claude-sonnet-4-5",
        request(tools=[TOOL, TOOL | {"name": "moon"}]),
        request(tools=[TOOL | {"description": ""}]),
        request(tools=[TOOL | {"input_examples": [{"port": "Cork"}]}]),
        request(tools=[TOOL, deferred]),
        request(user(result("a", [reference])), tools=[TOOL, deferred]),
        request(assistant(found), tools=[TOOL, deferred]),
    ) == [573, 529, "~549", 539, "~595", 567]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("advisor_20260301", ["~1255"]),
        ("bash_20250124", ["~750"]),
        ("code_execution_20250522", ["~1805"]),
        ("code_execution_20250825", ["~2245"]),
        ("computer_20250124", ["~1830"]),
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
        ("claude-opus-4-7", [71, 136, 192, 145, 145, 78, 75, "~1123", "~1053"]),
        ("claude-opus-4-8", [41, 106, 131, 94, 94, 48, 45, "~1093", "~1048"]),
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
        ("claude-3-6-sonnet", [38, 9, 38, 9, 44]),
        ("claude-3-7-sonnet", [37, 9, 37, 9, 44]),
        ("claude-sonnet-4", [38, 9, 38, 9, 44]),
        ("claude-opus-4-5", [38, 9, 38, 9, 44]),
        ("claude-sonnet-4-6", [38, 9, 38, 9, 44]),
        ("claude-opus-4-6", [38, 26, 38, 9, 44]),
        ("claude-opus-4-7", [13, 13, 13, 13, 48]),
    ],
)
def test_settings_that_add_instructions(counts, model, expected):
    sizes = counts(
        model,
        request(thinking={"type": "enabled"}),
        request(thinking={"type": "adaptive"}),
        request(thinking={"type": "enabled"}, tool_choice={"type": "none"}),
        request(thinking={"type": "enabled"}, tool_choice={"type": "any"}),
        request(output_config={"task_budget": {"total": 9000}}),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-6", [23, 23, "~19", "~1098", "~12", "~12", "~13", "~13"]),
        ("claude-opus-4-7", [29, 29, 29, "~1431", "~16", "~17", "~17", "~18"]),
    ],
)
def test_thinking_is_its_text_unless_its_signature_holds_over_twice_as_much(counts, model, expected):
    thoughts = [{"type": "thinking", "thinking": "Two ports.", "signature": "A" * size} for size in (0, 356, 360, 5000)]
    redacted = [{"type": "redacted_thinking", "data": "A" * size} for size in (0, 332, 333, 336)]
    assert counts(model, *(request(assistant(each, "Noon.")) for each in thoughts + redacted)) == expected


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


def test_documents(counts):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Noon."}}
    assert counts(
        "claude-sonnet-4-5",
        request(user(document)),
        request(user(document | {"citations": {"enabled": True}})),
        request(user({"type": "document", "source": {"type": "url", "url": "https://example.com/tides.pdf"}})),
    ) == [50, "~600", "~2310"]
