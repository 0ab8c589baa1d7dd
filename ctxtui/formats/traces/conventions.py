"""Reads a model call from a span's attributes, in the GenAI, OpenLLMetry, OpenInference or AI SDK convention.

Messages come out in OpenAI's chat shape, which all of these resemble.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ctxtui.formats.traces.spans import Event
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    ROLES,
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    checked_objects,
    content_items,
    list_field,
    object_field,
    objects_field,
    parsed,
    type_of,
)
from ctxtui.formats.wire.exchanges import any_usage
from ctxtui.formats.wire.usage import read_usage
from ctxtui.transcript import Usage

Raw = dict[str, Any]
OPERATIONS = (None, "chat", "text_completion", "completion", "generate_content")
USAGE_PREFIXES = ("gen_ai.usage.", "llm.token_count.", "llm.usage.", "ai.usage.")
TIER_KEYS = ("openai.response.service_tier", "gen_ai.openai.response.service_tier", "gen_ai.response.service_tier")
# A key such as `llm.input_messages.0.message.role` is split into at most this many levels.
KEY_LEVELS = 32
# OpenInference puts these steps in its keys, and they add nothing.
WRAPPERS = ("message", "message_content", "tool_call", "tool")


class ModelCall(NamedTuple):
    messages: list[Raw]
    tools: list[Any]
    reply: list[Raw]
    usage: Usage | None
    model: str | None
    answered_by: str | None
    output_cap: int | None

    def body(self) -> Raw:
        body = {"model": self.model, "messages": self.messages, "tools": self.tools, "max_tokens": self.output_cap}
        return {key: value for key, value in body.items() if value}

    def completed_by(self, other: "ModelCall") -> "ModelCall":
        """This call, with its empty fields taken from another report of it."""
        return ModelCall._make(own or others for own, others in zip(self, other, strict=True))


def model_call(attributes: Raw, events: Sequence[Event]) -> ModelCall | None:
    """None for the spans of agents, chains, tools and embeddings, whose counts are sums or no prompt's."""
    if any(attributes.get(key) not in OPERATIONS for key in ("gen_ai.operation.name", "llm.request.type")):
        return None
    if as_text(attributes.get("openinference.span.kind") or "LLM").upper() != "LLM":
        return None
    for _, more in events:
        attributes = {**more, **attributes}
    if "gcp.vertex.agent.llm_request" in attributes:
        attributes = {**_from_adk(attributes), **attributes}
    messages, reply = list(_prompt(attributes, events)), list(_reply(attributes, events))
    usage = _usage(attributes)
    if not messages and not usage:
        return None
    settings = as_object(parsed(attributes.get("llm.invocation_parameters")))
    model = attributes.get("gen_ai.request.model") or attributes.get("llm.model_name") or settings.get("model")
    return ModelCall(
        messages=messages,
        tools=_tools(attributes) or list(list_field(settings, "tools")),
        reply=reply,
        usage=usage,
        model=as_name(model),
        answered_by=as_name(attributes.get("gen_ai.response.model")),
        output_cap=as_count(attributes.get("gen_ai.request.max_tokens") or settings.get("max_tokens")),
    )


def _from_adk(attributes: Raw) -> Raw:
    """Google's Agent Development Kit keeps the request and the response in Gemini's shape."""
    request, response = (
        as_object(parsed(attributes.get(f"gcp.vertex.agent.llm_{side}"))) for side in ("request", "response")
    )
    config = as_object(request.get("config"))
    return {
        "gen_ai.input.messages": request.get("contents"),
        "gen_ai.output.messages": response.get("content"),
        "gen_ai.system_instructions": config.get("system_instruction"),
        "gen_ai.tool.definitions": [
            function
            for tool in objects_field(config, "tools")
            for function in list_field(tool, "function_declarations")
        ],
    }


def _prompt(attributes: Raw, events: Sequence[Event]) -> Iterator[Raw]:
    listed = _items(attributes, "gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages")
    if not listed:
        for name, fields in events:
            if name.startswith("gen_ai.") and name.endswith(".message"):
                content = parsed(fields.get("gen_ai.event.content")) or fields
                listed.append({"role": name.split(".")[1], **_as_message(content)})
    messages = list(_messages(listed, "user"))
    instructions = _messages([{"parts": parsed(attributes.get("gen_ai.system_instructions"))}], "system")
    yield from (message for message in instructions if messages and message not in messages[:2])
    yield from messages


def _reply(attributes: Raw, events: Sequence[Event]) -> Iterator[Raw]:
    listed = _items(attributes, "gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
    if not listed:
        for name, fields in events:
            if name == "gen_ai.choice":
                choice = as_object(parsed(fields.get("gen_ai.event.content")) or fields)
                listed.append(_as_message(parsed(choice.get("message"))))
    if not listed:
        listed = [
            {"content": attributes.get("ai.response.text"), "tool_calls": attributes.get("ai.response.toolCalls")}
        ]
    return _messages([{**item, "role": "assistant"} for item in listed], "assistant")


def _tools(attributes: Raw) -> list[Any]:
    listed = _items(attributes, "gen_ai.tool.definitions", "llm.request.functions", "llm.tools", "ai.prompt.tools")
    tools = [as_object(parsed(tool.get("json_schema"))) or tool for tool in listed]
    functions = [as_object(tool.get("function")) or tool for tool in tools]
    return [
        {"type": "function", "function": {key: parsed(value) for key, value in function.items() if key != "type"}}
        for function in functions
    ]


def _usage(attributes: Raw) -> Usage | None:
    figures = {
        key.removeprefix(prefix): value
        for prefix in reversed(USAGE_PREFIXES)
        for key, value in attributes.items()
        if key.startswith(prefix) and value
    }
    about = {"service_tier": next(filter(None, map(attributes.get, TIER_KEYS)), None)}
    providers = parsed(attributes.get("ai.response.providerMetadata"))
    usage = any_usage({}, {"providerMetadata": providers}) or read_usage(figures, about) or Usage(0)
    # The conventions put cached tokens inside the prompt, but some libraries pass on Anthropic's figure without them.
    if (cached := usage.cache_read + usage.cache_write) > usage.prompt:
        usage = usage._replace(prompt=usage.prompt + cached)
    return usage if usage.prompt else None


def _as_message(value: Any) -> Raw:
    return as_object(value) or {"content": value}


def _items(attributes: Raw, *names: str) -> list[Raw]:
    """A list of objects, whether it is one attribute of JSON or is spread over keys such as `name.0.role`."""
    for name in names:
        if value := parsed(attributes.get(name)) or _gathered(attributes, f"{name}."):
            value = value.get("messages", [value]) if isinstance(value, dict) else value
            items = [parsed(item) for item in value] if isinstance(value, list) else [value]
            return [_as_message(item) for item in items]
    return []


def _gathered(attributes: Raw, prefix: str) -> Any:
    """The attributes under `prefix`, as the nested value that their dotted keys spell."""
    tree: Raw = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key[len(prefix) : len(prefix) + 1].isdigit():
            *path, last = [step for step in key.removeprefix(prefix).split(".", KEY_LEVELS) if step not in WRAPPERS]
            node = tree
            for step in path:
                if not isinstance(node.get(step), dict):
                    node[step] = {}
                node = node[step]
            node[last] = value
    return _with_lists(tree)


def _with_lists(node: Any) -> Any:
    """Turn each object whose keys are all numbers into a list."""
    if not isinstance(node, dict):
        return node
    if all(str(key).isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: as_count(key) or 0)]
    return {key: _with_lists(value) for key, value in node.items()}


def _messages(listed: Iterable[Raw], default_role: str) -> Iterator[Raw]:
    for item in listed:
        name = (type_of(item, "role") or default_role).removeprefix("messagerole.")
        role = ROLES.get(name) or ("assistant" if name == "tool-call" else "user")
        content = _message_content(item, role)
        calls = [_call(call) for call in checked_objects(parsed(item.get("tool_calls")) or (), "'tool_calls'")]
        if legacy := object_field(item, "function_call"):
            calls.append(_call({"id": legacy.get("name"), **legacy}))
        message: Raw = {"role": role, "content": []}
        for part in content_items(content or None):
            shape = type_of(part).replace("-", "_")
            if shape in ("tool_call", "tool_use", "function") or part.get("function_call"):
                calls.append(_call(object_field(part, "function_call") or part))
            elif shape in ("tool_call_response", "tool_result") or part.get("function_response"):
                yield _result(object_field(part, "function_response") or part)
            elif shape in ("reasoning", "thinking"):
                message["reasoning_content"] = part.get("content") or part.get("text") or part.get("thinking")
            else:
                message["content"].append(_content(part))
        if [part["type"] for part in message["content"]] == ["text"]:
            message["content"] = message["content"][0]["text"]
        if calls:
            message["tool_calls"] = list({as_text(call): call for call in calls}.values())
        if role == "tool":
            message["tool_call_id"] = item.get("tool_call_id") or item.get("id") or item.get("name")
        if message["content"] or calls or message.get("reasoning_content"):
            yield {**message, "content": message["content"] or None}


def _message_content(item: Raw, role: str) -> Any:
    """Some libraries write a list of typed parts as a string of JSON. A tool's result is left as its text."""
    content = item.get("parts") or item.get("contents") or item.get("content")
    parts = as_list(parsed(content))
    return parts if role != "tool" and parts and all("type" in as_object(part) for part in parts) else content


def _call(raw: Raw) -> Raw:
    function = as_object(raw.get("function")) or raw
    arguments = next((function[key] for key in ("arguments", "input", "args") if key in function), None)
    named = {"name": function.get("name") or raw.get("toolName"), "arguments": as_text(arguments)}
    return {"id": raw.get("id") or raw.get("toolCallId"), "type": "function", "function": named}


def _result(part: Raw) -> Raw:
    result = next((part[key] for key in ("response", "result", "output", "content") if key in part), None)
    call_id = part.get("id") or part.get("tool_use_id") or part.get("toolCallId")
    if "toolCallId" in part and as_object(result).keys() == {"type", "value"}:
        result = as_object(result)["value"]
    with_media = isinstance(result, list) and any(media.of_any_shape(as_object(item)) for item in result)
    return {"role": "tool", "tool_call_id": call_id, "content": result if with_media else as_text(result)}


def _content(part: Raw) -> Raw:
    shape = type_of(part)
    if shape.endswith("text") or (not shape and "text" in part):
        return {"type": "text", "text": as_text(part.get("content", part.get("text")))}
    if "image" not in shape + as_text(part.get("modality")) + as_text(part.get("mime_type")):
        return {"type": "file", "file": {"filename": part.get("mime_type") or shape}}
    return {"type": "image_url", "image_url": {"url": media.source_in(part)[0]}}
