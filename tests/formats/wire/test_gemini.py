import pytest

from ctxtui.errors import InputError
from ctxtui.formats.wire import gemini as wire
from ctxtui.transcript import Usage


def parts(body):
    return [part for message in wire.prompt(body).messages for part in message.parts]


def call(name, **more):
    return {"functionCall": {"name": name, "args": {}, **more}}


def result(name, **more):
    return {"functionResponse": {"name": name, "response": {"ok": True}, **more}}


def test_both_spellings_read_alike():
    camel = {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "tools": [{"functionDeclarations": [{"name": "tide"}]}],
        "generationConfig": {"responseSchema": {"type": "STRING"}, "maxOutputTokens": 9},
        "contents": [{"role": "model", "parts": [call("tide")]}],
    }
    snake = {
        "system_instruction": "Be brief.",
        "tools": {"function_declarations": [{"name": "tide"}]},
        "generation_config": {"response_schema": {"type": "STRING"}, "max_output_tokens": 9},
        "contents": {"role": "model", "parts": {"function_call": {"name": "tide"}}},
    }
    assert [part[:4] for part in parts(camel)] == [part[:4] for part in parts(snake)]
    assert [part.kind for part in parts(snake)] == ["system", "tool_definition", "system", "tool_call"]
    assert wire.prompt(snake).request.output_cap == 9


def test_every_call_gets_its_own_id_and_its_result():
    contents = [
        {"role": "model", "parts": [call("a"), call("b"), call("a")]},
        {"parts": [result("b"), result("a")]},
        {"parts": [result("a")]},
        {"role": "model", "parts": [call("a"), call("a", id="given")]},
        {"parts": [result("a", id="given"), result("a")]},
    ]
    calls, results = (
        [part.call_id for part in parts({"contents": contents}) if part.kind == kind]
        for kind in ("tool_call", "tool_result")
    )
    assert len(set(calls)) == 5
    assert results == [calls[number] for number in (1, 0, 2, 4, 3)]


def test_contents_read_one_by_one_still_pair():
    asked, answered = (wire.message({"parts": [make("a"), make("a")]}).parts for make in (call, result))
    assert asked[0].call_id == answered[0].call_id != asked[1].call_id == answered[1].call_id


def test_googles_own_tools_are_named():
    found = parts({"tools": [{"googleSearch": {}, "codeExecution": None}], "contents": "Hi"})
    assert [(part.kind, part.name) for part in found] == [("tool_definition", "googleSearch"), ("user", "")]


def test_the_output_count_includes_thoughts():
    usage = {"promptTokenCount": 90, "candidatesTokenCount": 5, "thoughtsTokenCount": 20, "cachedContentTokenCount": 8}
    content = {"parts": [{"text": "Hm.", "thought": True}, {"text": "Hi", "thoughtSignature": "AAAA"}]}
    answer = wire.answer({"candidates": [{"content": content}], "usageMetadata": usage, "modelVersion": "models/g"})
    assert [(part.kind, part.text) for part in answer.messages[0].parts] == [("thinking", "Hm."), ("assistant", "Hi")]
    assert (answer.usage, answer.model) == (Usage(90, 25, 20, 8), "g")


def test_contents_of_the_wrong_type_are_refused():
    with pytest.raises(InputError, match="'contents' must be a list"):
        wire.prompt({"contents": 3})
