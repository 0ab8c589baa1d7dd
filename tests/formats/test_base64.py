"""Base64 in a message's text is billed as text. Base64 in a media part never is."""

import base64
import struct

import pytest

from tests.formats.loading import only, request, said, user

DATA = base64.b64encode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 64, 48) + bytes(600)).decode()
URL = f"data:image/png;base64,{DATA}"
MEDIA = {
    "openai": {"type": "image_url", "image_url": {"url": URL}},
    "untyped": {"image_url": {"url": URL}},
    "anthropic": {"type": "image", "source": {"type": "base64", "data": DATA}},
    "mcp": {"type": "image", "data": DATA, "mimeType": "image/png"},
    "mcp resource": {"type": "resource", "resource": {"uri": "file:///a", "mimeType": "image/png", "blob": DATA}},
    "responses": {"type": "input_image", "image_url": URL},
    "gemini": {"inline_data": {"mime_type": "image/png", "data": DATA}},
}
HOLDERS = {
    "chat": lambda part: request(user([part]), max_completion_tokens=9),
    "anthropic": lambda part: {"anthropic_version": "1", "messages": [user([part])]},
    "result": lambda part: [user([{"type": "tool_result", "tool_use_id": "a", "content": [part]}])],
    "output": lambda part: [{"type": "function_call_output", "call_id": "a", "output": [part]}],
    "gemini": lambda part: {"contents": [{"role": "user", "parts": [part]}]},
}


@pytest.mark.parametrize("role", ["user", "tool"])
def test_a_data_url_in_the_text_of_a_request_stays(role):
    text = f"Look: ![]({URL})"
    assert [text for _, text in said(only(request({"role": role, "content": text})))] == [text]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("shape", MEDIA)
def test_an_image_in_any_shape_is_an_image_wherever_it_stands(shape, holder):
    blocks = only(HOLDERS[holder](MEDIA[shape])).blocks
    assert [block.part.pixels for block in blocks if block.kind == "image"] == [(64, 48)]
    assert not any(block.text for block in blocks)


@pytest.mark.parametrize("opening", ["## User\n", "User: ", ""])
def test_an_image_written_into_markdown_is_an_image(opening):
    thread = only(f'{opening}Look: ![chart]({URL} "Tides") What is it?')
    assert said(thread) == [("user", "Look: "), ("image", ""), ("user", " What is it?")]
    assert thread.blocks[1].part.pixels == (64, 48)


def test_a_tools_answer_that_only_names_a_file_is_text():
    thread = only(request({"role": "tool", "content": {"file": "tides.csv", "line": 3}}))
    assert said(thread) == [("tool_result", '{"file":"tides.csv","line":3}')]


def test_a_pdf_that_the_server_fetched_is_no_text():
    pdf = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": DATA}}
    result = {"type": "web_fetch_tool_result", "content": {"type": "web_fetch_result", "content": pdf}}
    assert said(only({"system": "a", "messages": [user([result])]}))[1:] == [("tool_result", ""), ("document", "")]
