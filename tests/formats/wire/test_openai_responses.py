import pytest

from ctxtui.errors import InputError
from ctxtui.formats.wire import openai_responses as wire
from ctxtui.transcript import Usage


def parts(item):
    return [(part.kind, part.text, part.name, part.call_id, part.opaque) for part in wire.message(item).parts]


def test_settings_come_before_the_input():
    prompt = wire.prompt(
        {
            "model": "gpt-5",
            "input": "Hello",
            "instructions": "Be brief.",
            "max_output_tokens": 50,
            "tools": [{"type": "function", "name": "tide"}, {"type": "web_search"}],
            "text": {"format": {"type": "json_schema", "name": "Tide", "schema": {"type": "object"}}},
        }
    )
    assert [(part.kind, part.name) for message in prompt.messages for part in message.parts] == [
        ("system", ""),
        ("tool_definition", "tide"),
        ("tool_definition", "web_search"),
        ("system", "response schema"),
        ("user", ""),
    ]
    assert (prompt.model, prompt.request.output_cap) == ("gpt-5", 50)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ({"type": "function_call", "name": "f", "arguments": "{}", "call_id": "c"}, ("tool_call", "{}", "f", "c")),
        ({"type": "custom_tool_call", "name": "f", "input": "ls", "call_id": "c"}, ("tool_call", "ls", "f", "c")),
        ({"type": "shell_call", "action": {"a": 1}, "call_id": "c"}, ("tool_call", '{"a":1}', "shell", "c")),
        ({"type": "function_call_output", "output": "ok", "call_id": "c"}, ("tool_result", "ok", "", "c")),
        ({"type": "local_shell_call_output", "output": "ok", "id": "c"}, ("tool_result", "ok", "", "c")),
        ({"type": "reasoning", "content": [{"text": "Hm."}]}, ("thinking", "Hm.", "", "")),
        ({"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]}, ("assistant", "No.", "", "")),
    ],
)
def test_an_item_is_read_with_its_raw_form(item, expected):
    assert parts(item) == [(*expected, False)]
    assert wire.message(item).raw is item
    assert wire.message(item).parts[0].raw is not None


def test_ciphertext_is_never_text():
    reasoning = {"type": "reasoning", "summary": [{"text": "In short."}], "encrypted_content": "gAAAA"}
    assert parts(reasoning) == [("thinking", "In short.", "", "", True)]
    assert parts({"type": "compaction", "encrypted_content": "gAAAA"}) == [("summary", "", "", "", True)]


def test_an_image_in_an_output_belongs_to_its_call():
    output = [{"type": "input_text", "text": "Here."}, {"type": "input_image", "file_id": "f"}]
    assert parts({"type": "function_call_output", "call_id": "c", "output": output}) == [
        ("tool_result", "Here.", "", "c", False),
        ("image", "", "", "c", True),
    ]


def test_an_answer_has_its_items_and_usage():
    usage = {
        "input_tokens": 100,
        "output_tokens": 30,
        "input_tokens_details": {"cached_tokens": 64},
        "output_tokens_details": {"reasoning_tokens": 20},
    }
    answer = wire.answer({"output": [{"type": "reasoning"}, {"role": "assistant", "content": "Hi"}], "usage": usage})
    assert [message.parts[0].kind for message in answer.messages] == ["thinking", "assistant"]
    assert answer.usage == Usage(100, 30, 20, 64)


def test_a_bad_item_is_named():
    with pytest.raises(InputError, match="message 2"):
        wire.prompt({"input": [{"role": "user", "content": "Hi"}, {"content": "Who?"}]})
