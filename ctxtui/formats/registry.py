"""Every format, by the name that `--format` takes. The first to recognise the input reads it."""

from importlib import import_module
from typing import cast

from ctxtui.formats import agents
from ctxtui.formats.reading import JsonFormat, TextFormat

JSON_FORMATS = (
    *agents.JSON_FORMATS,
    "anthropic",
    "openai-chat",
)
TEXT_FORMATS = (*agents.TEXT_FORMATS, "text")


def json_format(name: str) -> JsonFormat:
    return cast(JsonFormat, _module(name))


def text_format(name: str) -> TextFormat:
    return cast(TextFormat, _module(name))


def _module(name: str) -> object:
    package = "agents" if name in (*agents.JSON_FORMATS, *agents.TEXT_FORMATS) else "readers"
    return import_module(f"ctxtui.formats.{package}.{name.replace('-', '_')}")
