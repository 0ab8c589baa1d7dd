from ctxtui.formats.wire import anthropic as wire
from ctxtui.transcript import Usage


def test_the_prompt_holds_cached_tokens_too():
    raw = {"input_tokens": 3, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 7}
    assert wire.usage(raw) == Usage(123, 7, None, 100, 20)
    assert wire.usage(raw, final=False).output is None


def test_a_result_is_its_text_and_then_its_images():
    content = [{"type": "text", "text": "One"}, {"type": "image", "source": {}}, {"type": "text", "text": "Two"}]
    message = wire.message(
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": content}]}
    )
    assert [(part.kind, part.text, part.call_id) for part in message.parts] == [
        ("tool_result", "One\nTwo", "c"),
        ("image", "", "c"),
    ]


def test_ciphertext_is_never_text():
    found = {"type": "web_search_tool_result", "content": [{"title": "Tides", "encrypted_content": "AAAA"}]}
    message = wire.message({"role": "assistant", "content": [{"type": "redacted_thinking", "data": "AAAA"}, found]})
    assert [(part.text, part.opaque) for part in message.parts] == [("", True), ('{"title":"Tides"}', True)]
