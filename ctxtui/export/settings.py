"""The fields of a request that are no message: its tools, its system prompt and its output cap."""

import json
from collections.abc import Sequence
from typing import Any

from ctxtui.errors import CtxtuiError
from ctxtui.export.dialects import ApiWriter
from ctxtui.export.outgoing import Json, OutgoingMessage, OutgoingPart
from ctxtui.transcript import STANDING_ROLES, Thread

CHOICE_KEYS = ("tool_choice", "function_call", "toolConfig", "tool_config")


def write_tools(body: Json, tools: Sequence[OutgoingMessage], writer: ApiWriter, thread: Thread) -> None:
    """The request's own keep every field. Those that were added are written in its API's shape."""
    key = "functions" if "functions" in body else writer.tools_key
    own = body.get(key) or (body.get("config") or {}).get(key)
    recorded = [block for block in thread.blocks if block.kind == "tool_definition"]
    if own and len(tools) == 1 and tools[0].intact and all(block.message is tools[0].message for block in recorded):
        return
    items, spelt = [item for message in tools for item in message.items], json.dumps(own, default=str)
    # A Responses request can hold its tools in an item of its input instead.
    in_input = {
        id(item) for message in tools if message.raw.get("type") == "additional_tools" for item in message.items
    }
    written = [
        item.raw
        if id(item) in in_input or (own and json.dumps(item.raw, default=str) in spelt)
        else writer.tool(item.part.data)
        for item in items
    ]
    if key == "tools" and any(item.raw is tool for item, tool in zip(items, written, strict=True)):
        written = _in_namespaces(written, items)
    if key == "functions":
        written = [tool.get("function", tool) for tool in written]
    if written:
        body[key] = writer.tool_list(written, own)
    elif own:
        for name in (key, "parallel_tool_calls", *CHOICE_KEYS):
            body.pop(name, None)
    gone = {block.name for block in recorded} - {item.part.name for item in items}
    for name in CHOICE_KEYS:
        if name != key and any(json.dumps(tool) in json.dumps(body.get(name), default=str) for tool in gone):
            del body[name]


def _in_namespaces(written: Sequence[Json], items: Sequence[OutgoingPart]) -> list[Json]:
    """Put the tools that were read out of a namespace back into it."""
    tools: list[Json] = []
    namespaces: dict[int, Json] = {}
    for tool, item in zip(written, items, strict=True):
        namespace = (item.part.data or {}).get("namespace")
        if namespace is None:
            tools.append(tool)
            continue
        if id(namespace) not in namespaces:
            namespaces[id(namespace)] = {**namespace, "tools": []}
            tools.append(namespaces[id(namespace)])
        namespaces[id(namespace)]["tools"].append(tool)
    return tools


def write_system(body: Json, messages: Sequence[OutgoingMessage], writer: ApiWriter) -> list[OutgoingMessage]:
    """Takes the system prompt out of the messages and into its own field. Returns the rest."""
    config, listed = body.get("config") or {}, body.get(writer.list_key)
    key = next((key for key in writer.system_keys if key in body or key in config), writer.system_keys[0])
    own = body.get(key) or config.get(key)

    def is_setting(message: OutgoingMessage) -> bool:
        # In a series, a message keeps the JSON of the first request that had it, whose ids can differ.
        is_listed = message.raw.get("type") == "message" or (isinstance(listed, list) and message.raw in listed)
        return message.role in STANDING_ROLES and not is_listed

    settings = [message for message in messages if is_setting(message)]
    if not (own and len(settings) == 1 and settings[0].intact and settings[0].raw):
        if own:
            body.pop(key, None)
        if items := [item for message in settings for item in message.items if item.text]:
            body[key] = writer.system(items)
    return [message for message in messages if not is_setting(message)]


def capped(body: Json, writer: ApiWriter, room: int) -> Json:
    """The request, with an output cap no larger than `room`."""

    def lowered(value: Any, path: Sequence[str]) -> Any:
        if not path:
            return min(value, room) if isinstance(value, int) else value
        if isinstance(value, dict) and path[0] in value:
            return {**value, path[0]: lowered(value[path[0]], path[1:])}
        return value

    thinking = body["thinking"].get("budget_tokens", 0) if isinstance(body.get("thinking"), dict) else 0
    if room <= thinking:
        raise CtxtuiError(f"the reply would have only {room:,} tokens, and needs over {thinking:,}. Raise the reserve.")
    for path in writer.cap_paths:
        body = lowered(body, path)
    return body
