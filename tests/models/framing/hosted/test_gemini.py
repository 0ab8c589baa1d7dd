"""Each of Gemini's counting rules, pinned by a made-up request.

The numbers are what the rules give, and not bills. A row holds a count for each of its test's requests, in order, and
"~" marks an estimate. The models are those on either side of each change in data/gemini.toml.
"""

import pytest

from ctxtui.formats.wire import gemini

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


def on_vertex(prompt):
    return prompt._replace(request=prompt.request._replace(server="vertex"))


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
        on_vertex(request()),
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
        ("gemini-2.0-flash", [10, 21, 21, 10, 10, 10, 15, "~2"]),
        ("gemini-2.5-pro", [28, 46, 21, 46, 28, 28, 231, "~3"]),
        ("gemini-3-pro", [21, 69, 68, 63, 69, 69, 46, "~3"]),
    ],
)
def test_tool_definitions(counts, model, expected):
    recursive = {"$defs": {"Tide": {"properties": {"next": {"$ref": "#/$defs/Tide"}}}}, "$ref": "#/$defs/Tide"}
    sizes = counts(
        model,
        request(functions=[TIDE]),
        request(functions=[TIDE | {"parameters": SCHEMA}]),
        on_vertex(request(functions=[TIDE | {"parameters": SCHEMA}])),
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
        ("gemini-2.0-flash", [8, 9, 13, 13, 13]),
        ("gemini-2.5-pro", [25, 21, 39, 39, 13]),
        ("gemini-3-pro", [25, 17, 40, 40, 37]),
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
        on_vertex(answered({"time": "Noon"})),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gemini-2.5-pro", [7, 7, 7, 10]),
        ("gemini-3-pro", [7, "~107", "~108", 10]),
        ("gemini-3.4-pro", [7, "~107", "~108", 10]),
        ("gemini-3.5-flash", [7, "~107", "~108", "~110"]),
    ],
)
def test_thought_signatures_in_the_last_turn_and_an_earlier_one(counts, model, expected):
    def signed(size):
        return reply({"text": "Noon.", "thoughtSignature": "A" * size})

    prompts = [*(request(signed(size)) for size in (50, 602, 603)), request(signed(602), user("Where?"))]
    assert counts(model, *prompts) == expected


def test_media_resolution(counts):
    low = {"mediaResolution": "MEDIA_RESOLUTION_LOW"}
    assert counts(
        "gemini-3-pro",
        request(user(LINKED_IMAGE)),
        request(user(LINKED_IMAGE), generationConfig=low),
        request(user(LINKED_IMAGE | {"mediaResolution": {"level": "MEDIA_RESOLUTION_MEDIUM"}}), generationConfig=low),
    ) == ["~1068", "~270", "~544"]
