"""A prompt of Google AI Studio, as it is saved to Drive."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    TEXT_KINDS,
    as_count,
    as_name,
    as_object,
    as_text,
    checked_object,
    first_object,
    joined_text,
    object_field,
    objects_field,
    role_of,
    tool_call,
)
from ctxtui.transcript import Message, Part, Request

NOTE = "AI Studio saves no usage, and none of what its search and other tools gave the model."
LINKED_NOTE = "Files in Drive and videos are not in the prompt's file. Each has the size that AI Studio saved, if any."
LINKED = ("drive", "youtube")


def recognizes(record: Any) -> bool:
    return isinstance(first_object(record).get("chunkedPrompt"), dict)


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: Any) -> None:
        prompt = object_field(checked_object(record, "a prompt"), "chunkedPrompt", required=True)
        # A reply that failed is saved as the error's text, which no model wrote or read.
        chunks = [chunk for chunk in objects_field(prompt, "chunks") if not chunk.get("errorMessage")]
        chunks += objects_field(prompt, "pendingInputs")
        messages = list(_messages(chunks))
        instruction = object_field(record, "systemInstruction")
        if text := as_text(instruction.get("text")) or joined_text(instruction.get("parts"), ""):
            messages.insert(0, Message("system", [Part("system", text)]))
        settings = object_field(record, "runSettings")
        thread = reading.conversation()
        thread.model = as_name(as_text(settings.get("model")).removeprefix("models/"))
        thread.request = Request("gemini", output_cap=as_count(settings.get("maxOutputTokens")))
        thread.notes.append(NOTE)
        if any(str(key).startswith(LINKED) for chunk in chunks for key in chunk):
            thread.notes.append(LINKED_NOTE)
        thread.converse(messages)

    return lambda record: reading.each(record, conversation, "prompt")


def _messages(chunks: list[dict[str, Any]]) -> Iterator[Message]:
    """Each attachment and each thought is a chunk, so a run of chunks with one role is one message."""
    for role, run in groupby(chunks, lambda chunk: role_of(chunk.get("role"))):
        if parts := [part for chunk in run for part in _parts(chunk)]:
            yield Message(role, parts)


def _parts(chunk: dict[str, Any]) -> Iterator[Part]:
    # `parts` repeats the text in the pieces in which it was streamed.
    if text := as_text(chunk.get("text")) or joined_text(chunk.get("parts"), ""):
        yield Part("thinking" if chunk.get("isThought") else TEXT_KINDS[role_of(chunk.get("role"))], text)
    for key, value in chunk.items():
        fields = as_object(value)
        if key == "executableCode":
            yield tool_call("code_execution", fields.get("code"), "code_execution")
        elif key == "codeExecutionResult":
            yield Part("tool_result", as_text(fields.get("output")), call_id="code_execution")
        elif key.startswith((*LINKED, "inline")):
            is_image = key.endswith("Image") or as_text(fields.get("mimeType")).startswith("image/")
            part = media.image(fields.get("data")) if is_image else media.attachment(fields.get("data"), key)
            tokens = None if text else as_count(chunk.get("tokenCount"))
            yield part._replace(data={"tokens": tokens}, opaque=True) if tokens else part
