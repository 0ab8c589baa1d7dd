"""Each of Gemini's counting rules, pinned by a made-up request.

The numbers are what the rules give, and not bills. A row holds a count for each of its test's requests, in order, and
"~" marks an estimate. The models are those on either side of each change in data/gemini.toml.
"""

from base64 import b64encode

import pytest

from ctxtui.formats.wire import gemini, openai_chat
from ctxtui.models.framing.hosted.signatures import measure

PORT = {"type": "string", "description": "Its name", "title": "Port", "format": "enum", "enum": ["Cork", "Oban"]}
SCHEMA = {"type": "object", "properties": {"port": PORT}, "required": ["port"]}
TIDE = {"name": "tide", "description": "Finds the next tide."}
LINKED_IMAGE = {"fileData": {"mimeType": "image/png", "fileUri": "https://example.com/tide.png"}}
CALL = {"functionCall": {"name": "tide", "args": {"port": "Cork", "days": [1, "two"]}}}


def user(*parts):
    return {"role": "user", "parts": [{"text": each} if isinstance(each, str) else each for each in parts]}


def reply(*parts):
    return user(*parts) | {"role": "model"}


def request(*contents, functions=(), **settings):
    """A question, and then these contents."""
    tools = [{"functionDeclarations": list(functions)}]
    return gemini.prompt({"contents": [user("When?"), *contents], "tools": tools, **settings})


def on(server, prompt):
    return prompt._replace(request=prompt.request._replace(server=server))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gemini-1.5-pro", [2, 2, 5, 2, 4, 7, "~2"]),
        ("gemini-2.0-flash", [2, 2, 5, 2, 5, 8, "~2"]),
        ("gemini-2.4-pro", [2, 2, 5, 2, 5, 8, "~2"]),
        ("gemini-2.5-pro", [3, 2, 7, 3, 8, 10, "~3"]),
        ("gemini-3-pro", [3, 2, 7, 3, 8, 10, "~3"]),
    ],
)
def test_turns(counts, model, expected):
    sizes = counts(
        model,
        request(),
        on("vertex", request()),
        request(systemInstruction="Be brief."),
        request(systemInstruction={"parts": [{"text": ""}]}),
        request(reply("Noon."), user("")),
        request(reply({"thought": True, "text": "Two ports."}, "Noon.")),
        request(reply({"thought": True, "text": ""})),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gemini-2.0-flash", [10, 20, "~20", 10, "~10", "~10", "~15", "~2"]),
        ("gemini-2.5-pro", [28, 46, "~20", 46, "~76", "~76", "~231", "~3"]),
        ("gemini-3-pro", [21, "~69", "~20", "~69", "~69", "~69", "~46", "~3"]),
    ],
)
def test_tool_definitions(counts, model, expected):
    recursive = {"$defs": {"Tide": {"properties": {"next": {"$ref": "#/$defs/Tide"}}}}, "$ref": "#/$defs/Tide"}
    sizes = counts(
        model,
        request(functions=[TIDE]),
        request(functions=[TIDE | {"parameters": SCHEMA}]),
        on("vertex", request(functions=[TIDE | {"parameters": SCHEMA}])),
        request(functions=[TIDE | {"parametersJsonSchema": SCHEMA}]),
        request(functions=[TIDE | {"response": SCHEMA}]),
        request(functions=[TIDE | {"responseJsonSchema": SCHEMA}]),
        request(functions=[TIDE | {"parameters": recursive}]),
        request(tools=[{"googleSearch": {}}]),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gemini-1.5-pro", [2, 2]),
        ("gemini-2.0-flash", [13, 2]),
        ("gemini-2.5-pro", [3, 3]),
    ],
)
def test_response_schemas(counts, model, expected):
    prompts = [request(generationConfig={key: SCHEMA}) for key in ("responseSchema", "responseJsonSchema")]
    assert counts(model, *prompts) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gemini-2.0-flash", [9, 9, 14, 14, "~14"]),
        ("gemini-2.5-pro", [26, 21, 40, 40, "~14"]),
        ("gemini-3-pro", ["~25", "~17", "~40", "~40", "~14"]),
        ("gemini-3.1-pro", ["~25", "~17", "~40", "~40", "~22"]),
    ],
)
def test_calls_and_results(counts, model, expected):
    def answered(response):
        return request(reply(CALL), user({"functionResponse": {"name": "tide", "response": response}}))

    sizes = counts(
        model,
        request(reply(CALL)),
        request(reply({"executableCode": {"code": "print(6)"}})),
        answered({"time": "Noon"}),
        answered("Noon"),
        on("vertex", answered({"time": "Noon"})),
    )
    assert sizes == expected


def field(tag, data):
    """A protobuf field of under 16 KB."""
    return bytes([tag, len(data) & 0x7F | 0x80, len(data) >> 7]) + data


def piece(size):
    return bytes([1]) * size


WHOLE = b64encode(field(0x0A, piece(453))).decode()
WRAPPED = b64encode(field(0x12, field(0x0A, piece(453)))).decode()
STREAMED = b64encode(field(0x0A, piece(243)) * 2).decode()
BARE = b64encode(piece(453)).decode()


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        (WHOLE, ([453], "whole")),
        (WRAPPED.rstrip("="), ([453], "whole")),
        (STREAMED, ([243, 243], "streamed")),
        (BARE, ([453], "bare")),
        (WHOLE[:40], ([27], "whole")),
        ("Cv//", ([0], "whole")),
        ("not a signature é", ([0], "bare")),
    ],
)
def test_the_pieces_of_a_signature(signature, expected):
    assert measure(signature) == expected


@pytest.mark.parametrize(
    ("model", "server", "expected"),
    [
        ("gemini-2.0-flash", "", [0, 0, 0, 0]),
        ("gemini-2.5-pro", "", [0, 101, 0, 0]),
        ("gemini-2.5-pro", "vertex", [101, 101, 101, 101]),
        ("gemini-2.5-flash-lite", "", [0, 118, 0, 0]),
        ("gemini-3-pro", "", [99, 99, 99, 0]),
        ("gemini-3-flash", "", [98, 98, 98, 0]),
        ("gemini-3-pro", "vertex", [0, 0, 99, 0]),
        ("gemini-3.4-pro", "", [99, 99, 99, 0]),
        ("gemini-3.5-flash", "", [99, 99, 99, 99]),
    ],
)
def test_each_form_of_signature_in_the_last_turn_and_one_in_an_earlier_turn(counts, model, server, expected):
    def cost(signature, *after):
        parts = [{"text": "Noon.", "thoughtSignature": each} for each in (signature, None)]
        signed, plain = counts(model, *(on(server, request(reply(part), *after)) for part in parts))
        assert signed.startswith("~")
        return int(signed[1:]) - plain

    assert [cost(WRAPPED), cost(STREAMED), cost(BARE), cost(BARE, user("Where?"))] == expected


def test_a_placeholder_for_a_signature_is_free(counts):
    skipped = b64encode(b"skip_thought_signature_validator").decode()
    assert counts("gemini-3-pro", request(reply(CALL | {"thoughtSignature": skipped}))) == ["~25"]


def in_openai_s_shape(call=(), result=(), **reply):
    calls = [{"id": "tool_tide_a1B2", "function": {"name": "tide", "arguments": "{}"}, **dict(call)}]
    answer = {"role": "tool", "tool_call_id": "tool_tide_a1B2", "content": "Noon", **dict(result)}
    question = {"role": "user", "content": "When?"}
    return openai_chat.prompt({"messages": [question, {"role": "assistant", "tool_calls": calls, **reply}, answer]})


@pytest.mark.parametrize(
    "signed",
    [
        in_openai_s_shape(call={"extra_content": {"google": {"thought_signature": WRAPPED}}}),
        in_openai_s_shape(call={"provider_specific_fields": {"thought_signature": WRAPPED}}),
        in_openai_s_shape(reasoning_details=[{"type": "reasoning.encrypted", "data": WRAPPED}]),
    ],
)
def test_a_signature_in_openai_s_shape(total, signed):
    assert total("gemini-3-pro", signed) - total("gemini-3-pro", in_openai_s_shape()) == 99


def test_openrouter_names_a_result_by_its_id_unless_it_has_a_name(counts):
    prompts = [on("openrouter", in_openai_s_shape(result=result)) for result in ({"name": "tide"}, {})]
    assert counts("gemini-2.5-pro", *prompts) == ["~9", "~16"]


@pytest.mark.parametrize(("model", "expected"), [("gemini-2.5-pro", "~2"), ("gemini-3.1-pro", "~3")])
def test_openrouter_s_usual_upstream(counts, model, expected):
    assert counts(model, on("openrouter", request())) == [expected]


def test_a_content_with_no_role_has_no_framing(counts):
    brief = {"parts": [{"text": "Be brief."}]}
    prompts = [request(brief), request(systemInstruction=brief), request(systemInstruction=brief | {"role": "user"})]
    assert counts("gemini-2.5-pro", *prompts) == [6, 6, 7]


def test_vertex_drops_the_thoughts_of_earlier_turns_from_gemini_3(counts):
    thought = reply({"thought": True, "text": "Two ports."})
    assert counts("gemini-3-pro", on("vertex", request(thought)), on("vertex", request(thought, user("?")))) == [
        5,
        "~3",
    ]


def test_a_schema_beside_tools_is_an_estimate(counts):
    prompt = request(functions=[TIDE], generationConfig={"responseSchema": SCHEMA})
    assert [*counts("gemini-2.5-pro", prompt), *counts("gemini-3-pro", prompt)] == ["~28", "~21"]


def test_vertex_bills_the_names_of_a_tool_s_fields_from_gemini_3_1(counts):
    prompts = [
        on("vertex", request(functions=[TIDE | {key: SCHEMA}])) for key in ("parameters", "parametersJsonSchema")
    ]
    assert counts("gemini-3-pro", *prompts) == ["~20", "~10"]
    assert counts("gemini-3.1-pro", *prompts) == ["~33", "~33"]


@pytest.mark.parametrize("kinds", [["null", "string"], ["string", "null"]])
def test_a_type_that_may_be_null_is_declared_nullable(total, kinds):
    def cost(**port):
        return total("gemini-3-pro", request(functions=[TIDE | {"parameters": {"properties": {"port": port}}}]))

    assert cost(type=kinds) == cost(type="string", nullable=True) > cost(type="string")


@pytest.mark.parametrize(("model", "expected"), [("gemini-2.0-flash", "~18"), ("gemini-2.5-pro", "~46")])
def test_types_are_free_in_openai_s_shape_before_gemini_2_5(counts, model, expected):
    tools = [{"type": "function", "function": TIDE | {"parameters": SCHEMA}}]
    prompt = openai_chat.prompt({"messages": [{"role": "user", "content": "When?"}], "tools": tools})
    assert counts(model, prompt) == [expected]


@pytest.mark.parametrize(("model", "expected"), [("gemini-3.5-flash", [3, 21]), ("gemini-3.6-flash", [3, "~21"])])
def test_only_text_is_counted_from_gemini_3_6(counts, model, expected):
    assert counts(model, request(), request(functions=[TIDE])) == expected


def test_media_resolution(counts):
    low = {"mediaResolution": "MEDIA_RESOLUTION_LOW"}
    assert counts(
        "gemini-3-pro",
        request(user(LINKED_IMAGE)),
        request(user(LINKED_IMAGE), generationConfig=low),
        request(user(LINKED_IMAGE | {"mediaResolution": {"level": "MEDIA_RESOLUTION_MEDIUM"}}), generationConfig=low),
    ) == ["~1068", "~270", "~544"]


def test_gemini_2_5_spells_each_of_a_property_s_types(total):
    def tool(kinds):
        return request(functions=[TIDE | {"parameters": {"type": "object", "properties": {"port": {"type": kinds}}}}])

    assert total("gemini-2.5-pro", tool(["string", "number"])) == total("gemini-2.5-pro", tool("string")) + 2
