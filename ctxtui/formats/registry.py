"""Every format, by the name that `--format` takes. A reader's module is imported only when the input may be its own."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, cast

from ctxtui.formats import agents
from ctxtui.formats.readers import requests
from ctxtui.formats.reading import JsonFormat, Reading, TextFormat
from ctxtui.formats.shapes import APIS

# A record of the format, or the first in a list of them, has one of these keys.
MARKS: dict[str, set[str]] = {}
# Text of the format holds one of these near its start.
TEXT_MARKS: dict[str, tuple[str, ...]] = {}
JSON_FORMATS = (*agents.JSON_FORMATS, *MARKS, *APIS)
TEXT_FORMATS = (*agents.TEXT_FORMATS, *TEXT_MARKS, "text")
HEAD_CHARACTERS = 1 << 16
# A reader takes a record's shape on trust; these are how a wrong one shows.
WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


def recognise_json(record: Any) -> str | None:
    first = record[0] if isinstance(record, list) and record else record
    keys = first.keys() if isinstance(first, dict) else set()
    is_request = isinstance(record, dict) and "model" in keys and ("messages" in keys or "contents" in keys)
    marked = [name for name, marks in MARKS.items() if not marks.isdisjoint(keys)]
    for name in marked if is_request or keys == {"messages"} else (*agents.JSON_FORMATS, *marked):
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


def recognise_text(text: str) -> str:
    head = text[:HEAD_CHARACTERS]
    marked = (name for name, marks in TEXT_MARKS.items() if any(mark in head for mark in marks))
    return next((name for name in (*agents.TEXT_FORMATS, *marked) if text_format(name).recognizes(text)), "text")


def text_format(name: str) -> TextFormat:
    return cast(TextFormat, _module(name))


def _module(name: str) -> object:
    package = "agents" if name in (*agents.JSON_FORMATS, *agents.TEXT_FORMATS) else "readers"
    return import_module(f"ctxtui.formats.{package}.{name.replace('-', '_')}")
