"""Cursor's agent transcripts: one message a line, with tool calls but none of their results."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import mark_injected
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import anthropic
from ctxtui.formats.wire.common import (
    as_name,
    as_object,
    as_text,
    checked_object,
    content_items,
    first_object,
    object_field,
    type_of,
)

NOTE = (
    "Cursor's transcript holds no system prompt, tools, tool results, thinking or usage. "
    "The real prompts were larger by an unknown amount."
)
# Stands where the model's thinking was.
REDACTED = "[REDACTED]"


def recognizes(record: Any) -> bool:
    first = first_object(record)
    # Other programs' lines have ids, or a role inside the message.
    is_bare = first.keys() <= {"role", "message", "timestamp"} and "role" not in as_object(first.get("message"))
    return is_bare and type_of(first, "role") in ("user", "assistant") and "content" in as_object(first.get("message"))


def reader(reading: Reading) -> Callable[[Any], None]:
    thread = reading.conversation()
    thread.notes.append(NOTE)

    def read(record: Any) -> None:
        record = checked_object(record, "a line")
        if "role" in record or "message" in record:
            _write(thread, record)
        elif type_of(record) != "turn_ended":
            reading.unknown(type_of(record))

    return lambda record: reading.each(record, read, "message")


def _write(thread: ThreadBuilder, record: dict[str, Any]) -> None:
    raw = object_field(record, "message", required=True)
    items = []
    for number, item in enumerate(content_items(raw.get("content"))):
        if type_of(item) == "tool_use":
            items.append({"id": f"call_{len(thread.blocks)}_{number}", **item})
        elif type_of(item) != "text" or type_of(record, "role") != "assistant":
            items.append(item)
        elif text := as_text(item.get("text")).removesuffix(REDACTED).rstrip():
            items.append({**item, "text": text})
    message = anthropic.message({"role": record.get("role"), "content": items})
    if message.role == "assistant":
        thread.reply(message, model=as_name(raw.get("model")))
    else:
        thread.add(mark_injected(message))
