"""Reads what a request holds, in any provider's shape. A value of the wrong type reads as empty."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from ctxtui.transcript import Block, Request

FUNCTION_TYPES = ("", "function", "custom")


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    raw: Mapping[str, Any]
    builtin: str
    """The type of a tool that the provider defines, such as "web_search_20250305". Empty for a function."""

    @property
    def deferred(self) -> bool:
        return bool(self.raw.get("defer_loading"))


class Choice(NamedTuple):
    mode: Literal["auto", "none", "any", "tool"]
    name: str = ""


def mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, (dict, Mapping)) else {}


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def at(value: Any, *path: str) -> Any:
    """The value down a path of snake_case keys, each of which may be spelt in camelCase."""
    for key in path:
        if not value:
            return None
        record = mapping(value)
        value = record[key] if key in record else record.get(_camel_case(key))
    return value


@cache
def _camel_case(key: str) -> str:
    first, *rest = key.split("_")
    return first + "".join(map(str.title, rest))


def parsed(text: str) -> Any:
    """The JSON in a text, or the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def dumped(value: Any, **style: Any) -> str:
    """JSON, or nothing for a value nested too deep to write, which no provider takes either."""
    try:
        return json.dumps(value, default=str, **{"ensure_ascii": False, **style})
    except RecursionError:
        return ""


def compact(value: Any) -> str:
    return dumped(value, separators=(",", ":"))


def tool_of(block: Block) -> Tool:
    data, raw = mapping(block.part.data), mapping(block.part.raw)
    description = string(data.get("description")) if data else block.text
    kind = string(raw.get("type")).strip().lower()
    builtin = "" if kind in FUNCTION_TYPES or ("name" in raw and "parameters" in raw) else kind
    if len(raw) == 1 and isinstance(raw.get(block.name), Mapping):
        builtin = block.name
    return Tool(string(data.get("name")) or block.name, description, mapping(data.get("parameters")), raw, builtin)


def function_of(raw: Mapping[str, Any]) -> Tool:
    return Tool(string(raw.get("name")), string(raw.get("description")), mapping(raw.get("parameters")), raw, "")


def schema_of(block: Block) -> Mapping[str, Any] | None:
    """The name and schema of a block that is a response schema."""
    data = block.part.data
    return data if data and block.kind == "system" and isinstance(data, Mapping) and "schema" in data else None


def sorted_out(blocks: Iterable[Block]) -> tuple[list[Block], list[Block], list[Block]]:
    """The tool definitions, the response schemas, and all the rest."""
    tools, schemas, spoken = list[Block](), list[Block](), list[Block]()
    for block in blocks:
        (tools if block.kind == "tool_definition" else schemas if schema_of(block) else spoken).append(block)
    return tools, schemas, spoken


def arguments_of(block: Block) -> dict[str, Any]:
    arguments = parsed(block.text or "{}")
    return arguments if isinstance(arguments, dict) else {"input": block.text}


def choice_of(request: Request) -> Choice:
    choice = request.body.get("tool_choice") or request.body.get("function_call")
    if name := string(at(choice, "name") or at(choice, "function", "name") or at(choice, "custom", "name")):
        return Choice("tool", name)
    mode = at(choice, "mode") or at(choice, "allowed_tools", "mode") or at(choice, "type") or choice
    return Choice("any" if mode in ("any", "required") else "none" if mode == "none" else "auto")
