"""How each API spells a message, a system prompt and a tool."""

import json
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ctxtui.export.outgoing import Json, OutgoingMessage, OutgoingPart

THINKING_KEYS = ("reasoning_content", "reasoning", "thinking", "reasoning_details")


def _paragraphs(items: Sequence[OutgoingPart]) -> str:
    return "\n\n".join(item.text for item in items)


class ApiWriter(NamedTuple):
    """Where one API keeps each thing in a request, and the functions that write it."""

    list_key: str
    messages: Callable[[OutgoingMessage], list[Json]]
    tool: Callable[[Json], Json]
    """From {"name", "description", "parameters"}."""
    cap_paths: Sequence[Sequence[str]]
    system_keys: Sequence[str] = ()
    """Where the system prompt goes, if it is no message."""
    system: Callable[[Sequence[OutgoingPart]], Any] = _paragraphs
    tool_list: Callable[[list[Json], Any], Any] = lambda tools, own: tools
    """From the tools, and what the request had in their place."""
    tools_key: str = "tools"
    parts_key: str = ""
    """Set where neighbours of one role must be one message."""


def _object(text: str, key: str) -> Json:
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {key: text}


def _text_item(item: OutgoingPart, **shape: str) -> Json:
    """Keeps what else the item had, such as a cache mark. Citations point into text that may be gone."""
    own = item.raw if "text" in item.raw and item.raw.get("type") == shape.get("type") else {}
    return {
        **{key: value for key, value in own.items() if not (item.changed and key == "citations")},
        **shape,
        "text": item.text,
    }


def _chat(message: OutgoingMessage, *, plain: bool = False) -> list[Json]:
    """OpenAI chat messages. `plain` is for Ollama, whose content is always a string."""
    raw = dict(message.raw)
    if raw and message.role == "tool" and not message.of("image"):
        if raw.get("role") == "tool" and not plain:
            raw["tool_call_id"] = message.items[0].part.call_id
        return [{**raw, "content": "".join(item.text for item in message.items)}]
    results = [
        {"role": "tool", "tool_call_id": id, "content": "\n".join(item.text for item in items)}
        for id, items in groupby(message.of("tool_result"), lambda item: item.part.call_id)
    ]
    media = ("image_url", "file", "input_audio")
    content_items = [item for item in message.items if (item.is_text and item.text) or item.raw.get("type") in media]
    content: Any = [_text_item(item, type="text") if item.is_text else item.raw for item in content_items]
    was_a_string = not isinstance(raw.get("content"), list) if raw else len(content_items) < 2
    if plain or (was_a_string and all(item.is_text for item in content_items)):
        content = "".join(item.text for item in content_items)
    calls = [
        item.raw if raw and item.raw else _chat_call(item, plain)
        for item in message.of("tool_call")
        if "function_call" not in raw or raw.get("tool_calls")
    ]
    for key in ("tool_calls", "images", *(() if message.of("thinking") else THINKING_KEYS)):
        raw.pop(key, None)
    if not message.of("tool_call"):
        raw.pop("function_call", None)
    if calls:
        raw["tool_calls"] = calls
    if images := [item.raw["image"] for item in message.of("image") if plain and "image" in item.raw]:
        raw["images"] = images
    if not (content or calls or images or raw.get("function_call")):
        return results
    role = "user" if message.role == "tool" else raw.get("role", message.role)
    return [*results, {**raw, "role": role, "content": content or ("" if plain else None)}]


def _chat_call(item: OutgoingPart, plain: bool) -> Json:
    arguments = _object(item.text, "input") if plain else item.text
    return {"id": item.part.call_id, "type": "function", "function": {"name": item.part.name, "arguments": arguments}}


def _anthropic(message: OutgoingMessage) -> list[Json]:
    content: list[Json] = []
    for item in message.items:
        part, shape = item.part, str(item.raw.get("type"))
        if part.kind == "tool_call":
            call = {"type": "tool_use", "id": part.call_id, "name": part.name, "input": _object(item.text, "input")}
            content.append(item.raw if shape.endswith("tool_use") and (message.raw or shape != "tool_use") else call)
        elif part.kind == "tool_result" and (shape.endswith("_tool_result") or _holds_media(item, message)):
            # What a server's own tool found is sealed: it can be emptied, but not reworded.
            emptied = item.changed and isinstance(item.raw.get("content"), list)
            content.append({**item.raw, "content": []} if emptied else item.raw)
        elif part.kind == "tool_result":
            own = item.raw if shape == "tool_result" else {"type": "tool_result", "tool_use_id": part.call_id}
            content.append({**own, "content": item.text})
        elif part.call_id and any(_holds_media(other, message) for other in message.of("tool_result")):
            continue
        elif not item.changed and (
            "source" in item.raw or item.raw.get("signature") or shape in ("redacted_thinking", "compaction")
        ):
            content.append(item.raw)
        elif item.is_text and item.text.strip():
            content.append(_text_item(item, type="text"))
    if len(content) == 1 and isinstance(message.raw.get("content"), str):
        return [{**message.raw, "content": content[0].get("text")}]
    role = "assistant" if message.role == "assistant" else "user"
    return [{"role": role, "content": content}] if content else []


def _holds_media(result: OutgoingPart, message: OutgoingMessage) -> bool:
    """Whether an untouched result still has the images and documents that are blocks of their own."""
    attached = [item for item in message.items if item.part.call_id == result.part.call_id and item is not result]
    whole = [part for part in message.message.parts if part.call_id == result.part.call_id]
    untouched = not any(item.changed for item in (result, *attached)) and len(attached) + 1 == len(whole)
    return result.raw.get("type") == "tool_result" and bool(attached) and untouched


def _responses(message: OutgoingMessage) -> list[Json]:
    found: list[Json] = []
    content: list[Json] = []
    text_type = "output_text" if message.role == "assistant" else "input_text"
    for item in message.items:
        part, shape = item.part, str(item.raw.get("type"))
        if part.kind == "tool_call":
            call = {"type": "function_call", "call_id": part.call_id, "name": part.name, "arguments": item.text}
            found.append(item.raw if shape.endswith(("_call", "_request")) else call)
        elif part.kind == "tool_result":
            own = item.raw if shape.endswith("_output") else {"type": "function_call_output", "call_id": part.call_id}
            found.append({**own, "output": item.text} if item.changed or own is not item.raw else own)
        elif shape == "reasoning" or "compaction" in shape:
            found.append(item.raw)
        elif shape in ("input_image", "input_file") and not part.call_id:
            content.append(item.raw)
        elif item.is_text and item.text:
            content.append(_text_item(item, type=text_type))
    if not content:
        return found
    role = "user" if message.role == "tool" else message.role
    own = message.raw if "role" in message.raw else {"role": role}
    whole = "".join(item.get("text", "") for item in content) if isinstance(own.get("content"), str) else content
    return [{**own, "content": whole}, *found] if message.role == "assistant" else [*found, {**own, "content": whole}]


def _gemini(message: OutgoingMessage) -> list[Json]:
    parts: list[Json] = []
    for item in message.items:
        part = item.part
        key = next(
            (key for key in item.raw if key.startswith(("function", "inline", "file", "executable", "code"))), ""
        )
        if part.kind in ("image", "document") and part.call_id:
            continue
        if key and not item.changed:
            parts.append(item.raw)
        elif part.kind == "tool_call":
            parts.append({"functionCall": {"name": part.name, "args": _object(item.text, "input")}})
        elif part.kind == "tool_result":
            key = key if key.startswith("function") else "functionResponse"
            response = {"name": part.name, **item.raw.get(key, {}), "response": _object(item.text, "output")}
            parts.append({key: response})
        elif part.kind == "thinking" and message.raw:
            parts.append(item.raw)
        elif item.is_text and item.text:
            parts.append(_text_item(item))
    role = "model" if message.role == "assistant" else "user"
    return [{**message.raw, "role": role, "parts": parts}] if parts else []


def _bedrock(message: OutgoingMessage) -> list[Json]:
    content: list[Json] = []
    for item in message.items:
        if item.part.kind == "tool_result" and item.changed:
            result = {
                **item.raw.get("toolResult", {}),
                "toolUseId": item.part.call_id,
                "content": [{"text": item.text}],
            }
            content.append({"toolResult": result})
        elif item.part.kind in ("image", "document") and item.part.call_id:
            continue
        elif item.raw and not item.changed:
            content.append(item.raw)
        elif item.text.strip():
            content.append({"text": item.text})
    return [{"role": message.role, "content": content}] if content else []


def _described(tool: Json, schema_key: str = "parameters") -> Json:
    schema = tool["parameters"] or {"type": "object", "properties": {}}
    return {
        "name": tool["name"],
        **({"description": tool["description"]} if tool["description"] else {}),
        schema_key: schema,
    }


def _chat_tool(tool: Json) -> Json:
    return {"type": "function", "function": _described(tool)}


def _bedrock_tool(tool: Json) -> Json:
    spec = _described(tool, "inputSchema")
    return {"toolSpec": {**spec, "inputSchema": {"json": spec["inputSchema"]}}}


def _gemini_tools(tools: list[Json], own: Any) -> list[Json]:
    functions = [tool for tool in tools if "name" in tool]
    built_in = [tool for tool in tools if "name" not in tool]
    return [{"functionDeclarations": functions}, *built_in] if functions else built_in


def _ollama(message: OutgoingMessage) -> list[Json]:
    return _chat(message, plain=True)


API_WRITERS = {
    "openai-chat": ApiWriter("messages", _chat, _chat_tool, cap_paths=[["max_completion_tokens"], ["max_tokens"]]),
    "ollama": ApiWriter("messages", _ollama, _chat_tool, cap_paths=[["options", "num_predict"]]),
    "anthropic": ApiWriter(
        "messages",
        _anthropic,
        tool=lambda tool: _described(tool, "input_schema"),
        cap_paths=[["max_tokens"]],
        system_keys=["system"],
        system=lambda items: [_text_item(item, type="text") for item in items],
        parts_key="content",
    ),
    "openai-responses": ApiWriter(
        "input",
        _responses,
        tool=lambda tool: {"type": "function", **_described(tool)},
        cap_paths=[["max_output_tokens"]],
        system_keys=["instructions"],
    ),
    "gemini": ApiWriter(
        "contents",
        _gemini,
        tool=_described,
        cap_paths=[["generationConfig", "maxOutputTokens"], ["generation_config", "max_output_tokens"]],
        system_keys=["systemInstruction", "system_instruction"],
        system=lambda items: {"parts": [_text_item(item) for item in items]},
        tool_list=_gemini_tools,
        parts_key="parts",
    ),
    "bedrock": ApiWriter(
        "messages",
        _bedrock,
        tool=_bedrock_tool,
        cap_paths=[["inferenceConfig", "maxTokens"]],
        system_keys=["system"],
        system=lambda items: [_text_item(item) for item in items],
        tool_list=lambda tools, own: {**(own or {}), "tools": tools},
        tools_key="toolConfig",
        parts_key="content",
    ),
}
