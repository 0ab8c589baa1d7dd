"""Every format, by the name that `--format` takes. A reader's module is imported only when the input may be its own."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol, cast

from ctxtui.formats import agents
from ctxtui.formats.readers import requests
from ctxtui.formats.reading import WRONG_SHAPE, JsonFormat, Reading, TextFormat
from ctxtui.formats.wire.detect import APIS
from ctxtui.source.records import Record

# A record of the format, the first in a list of them, or the first of its `messages` has one of these keys.
MARKS = {
    "chatgpt": {"mapping"},
    "claude-ai": {"chat_messages"},
    "har": {"log"},
    "otel": {"resourceSpans", "resource_spans", "batches", "spans", "attributes", "tags", "data", "trace"},
    "langchain": {"lc", "type", "values", "channel_values"},
    "pydantic-ai": {"kind"},
    "sharegpt": {"conversations", "from"},
}
# Text of the format holds one of these near its start.
TEXT_MARKS = {"templated": ("<|", "<｜", "<start_of_turn>", "[INST]"), "markdown": ("#", "---", "{{role", "= ")}
# These carry JSON values, which are then read like any others. The text holds one of the marks somewhere.
CARRIERS = {
    "curl": ("curl",),
    "yaml": ("role:", ": |", ": >", "- user:"),
    "python": (
        'role"',
        "role'",
        "role=",
        "Message(",
        "ModelRequest(",
        '"model"',
        "'model'",
        "[('",
        "```json",
        "\n{\n",
        "\n[\n",
    ),
}
JSON_FORMATS = (*agents.JSON_FORMATS, *MARKS, *APIS)
TEXT_FORMATS = (*agents.TEXT_FORMATS, *TEXT_MARKS, "text")
FORMATS = (*JSON_FORMATS, *CARRIERS, *TEXT_FORMATS)
HEAD_CHARACTERS = 1 << 16


class Carrier(Protocol):
    def records(self, text: str, *, forced: bool) -> list[Record]:
        """Nothing if the text is not of this kind. Raises InputError if it is, and is broken."""
        ...


def recognize_json(record: Any) -> str | None:
    first = _first(record)
    keys = set(first) if isinstance(first, dict) else set()
    is_request = isinstance(record, dict) and (keys == {"messages"} or {"model", "messages"} <= keys)
    if "messages" in keys and isinstance(message := _first(first["messages"]), dict):
        is_request = is_request and "role" in message
        keys.update(message)
    marked = [name for name, marks in MARKS.items() if not marks.isdisjoint(keys)]
    for name in marked if is_request else (*agents.JSON_FORMATS, *marked):
        try:
            if cast(JsonFormat, _module(name)).recognizes(record):
                return name
        except WRONG_SHAPE:
            continue
    try:
        return requests.api_of(record)
    except WRONG_SHAPE:
        return None


def json_reader(name: str, reading: Reading, *, forced: bool = False) -> Callable[[Any], None]:
    if name in APIS:
        return requests.Requests(reading, name if forced else None).read
    return cast(JsonFormat, _module(name)).reader(reading)


def recognize_text(text: str) -> str:
    head = text[:HEAD_CHARACTERS]
    marked = (name for name, marks in TEXT_MARKS.items() if any(mark in head for mark in marks))
    return next((name for name in (*agents.TEXT_FORMATS, *marked) if text_format(name).recognizes(text)), "text")


def carried(text: str, forced: str | None = None) -> list[Record]:
    """The JSON values in a shell command, a YAML file, a Python repr or a program's log."""
    for name in [forced] if forced else (name for name, marks in CARRIERS.items() if any(m in text for m in marks)):
        records = carrier(name).records(text, forced=bool(forced))
        if any(isinstance(value, Exception) or recognize_json(value) for _, value in records):
            return records
    return []


def text_format(name: str) -> TextFormat:
    return cast(TextFormat, _module(name))


def carrier(name: str) -> Carrier:
    return cast(Carrier, import_module(f"ctxtui.formats.embedded.{name}"))


def _first(value: Any) -> Any:
    """LangChain's callbacks get a list of lists."""
    for _ in range(2):
        value = value[0] if isinstance(value, list) and value else value
    return value


def _module(name: str) -> object:
    package = "agents" if name in (*agents.JSON_FORMATS, *agents.TEXT_FORMATS) else "readers"
    return import_module(f"ctxtui.formats.{package}.{name.replace('-', '_')}")
