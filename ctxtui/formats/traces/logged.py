"""A model call from the input and output that a tracing service logged, in whatever shape the framework gave them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.chats import langchain
from ctxtui.formats.traces.conventions import ModelCall, model_call
from ctxtui.formats.wire.common import (
    ROLES,
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    first_object,
    joined_text,
    one_or_many,
    parsed,
    type_of,
)
from ctxtui.formats.wire.exchanges import find_response
from ctxtui.formats.wire.usage import fuller
from ctxtui.transcript import Usage

Raw = dict[str, Any]
BROKEN_MESSAGES = r'"?\[?\s*\{\s*\\?"(?:role|content|messages|model)\\?"'
HISTORY_KEYS = ("messages", "contents", "input", "prompts", "prompt", "args")
REPLY_KEYS = ("generations", "choices", "candidates", "messages", "message", "output", "completion")
INSTRUCTION_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
CAP_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")


def logged_call(given: Any, returned: Any, settings: Raw, model: Any, usage: Usage | None) -> ModelCall | None:
    """`settings` are the call's parameters, where they are logged apart. None if it has no messages and no usage."""
    given, returned = decoded(given), decoded(returned)
    if isinstance(given, str) and re.match(BROKEN_MESSAGES, given):
        raise InputError("its input is JSON that is broken or was cut off.")
    body = {**as_object(as_object(given).get("config")), **as_object(given)}
    settings = {**settings, **body}
    items = _history(given)
    # Langfuse's LangChain handler appends each tool's definition as a message of the role "tool".
    definitions = [item["content"] for item in items if _is_definition(item)]
    instructions = next((body[key] for key in INSTRUCTION_KEYS if body.get(key)), None)
    call = model_call(
        {
            "gen_ai.input.messages": [message for item in items for message in _messages(item)],
            "gen_ai.output.messages": [message for item in _replies(returned) for message in _messages(item)],
            "gen_ai.system_instructions": as_object(instructions).get("parts") or instructions,
            "gen_ai.tool.definitions": definitions or list(_tools(settings.get("tools") or settings.get("functions"))),
        },
        (),
    ) or ModelCall([], [], [], None, None, None, None)
    response = find_response(returned) if isinstance(returned, dict) else None
    usage = fuller(response.reply.usage if response else None, usage)
    call = call._replace(
        usage=usage,
        model=as_name(as_text(model or settings.get("model")).removeprefix("models/")),
        answered_by=as_name(as_object(returned).get("model")),
        output_cap=next(filter(None, (as_count(settings.get(key)) for key in CAP_KEYS)), None),
    )
    return call if call.messages or usage else None


def decoded(value: Any) -> Any:
    """JSON in a string, which some exports quote a second time."""
    if isinstance(value, str) and value.startswith('"'):
        try:
            value = json.loads(value, strict=False)
        except ValueError:
            return value
    return parsed(value)


def _history(given: Any) -> list[Any]:
    if isinstance(given, dict) and "role" not in given:
        given = next((given[key] for key in HISTORY_KEYS if given.get(key)), given)
    items = list(one_or_many(given)) if given else []
    # LangChain passes a batch of one.
    return items[0] if len(items) == 1 and isinstance(items[0], list) else items


def _replies(returned: Any) -> list[Any]:
    """The messages in a response of any API, or in a framework's wrapper around one."""
    if isinstance(returned, list):
        return [reply for item in returned for reply in _replies(item)]
    if not isinstance(returned, dict):
        return [returned] if returned else []
    if "role" not in returned and not langchain.is_message(returned):
        for key in REPLY_KEYS:
            if value := returned.get(key):
                # Choices are alternatives, of which one went on.
                return _replies(value[:1] if key in REPLY_KEYS[:3] and isinstance(value, list) else value)
        if "parts" in as_object(returned.get("content")):
            return [returned["content"]]
    return [returned]


def _is_definition(item: Any) -> bool:
    item = as_object(item)
    content = as_object(item.get("content"))
    is_schema = not content.keys().isdisjoint(("function", "input_schema", "parameters"))
    return item.get("role") == "tool" and "tool_call_id" not in item and is_schema


def _tools(tools: Any) -> Iterator[Any]:
    for tool in as_list(parsed(tools)):
        group = as_object(tool)
        yield from as_list(group.get("function_declarations") or group.get("functionDeclarations")) or [tool]


def _messages(item: Any) -> Iterator[Any]:
    """One logged item, as the message that a span would hold."""
    if not isinstance(item, dict):
        yield {"content": as_text(item)}
        return
    shape = type_of(item)
    if langchain.is_message(item):
        item = langchain.with_role(item)
    if _is_definition(item):
        return
    if shape == "function_call" or "toolName" in item:
        yield {"role": "assistant", "tool_calls": [{**item, "id": item.get("call_id") or item.get("id")}]}
    elif shape == "function_call_output":
        yield {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
    elif shape == "reasoning":
        thought = {"type": "reasoning", "text": joined_text(item.get("summary"), "\n\n") or item.get("text")}
        yield {"role": "assistant", "content": [thought]}
    elif not item.keys().isdisjoint(("role", "content", "parts", "tool_calls")):
        yield _with_calls(item)
    elif "text" in item or shape == "tool_use":
        yield {"content": [item]}
    elif item.keys() - {"usage", "usage_metadata", "llm_output"}:
        yield {"content": as_text(item)}


def _with_calls(message: Raw) -> Raw:
    """LangChain keeps the provider's tool calls apart, and Langfuse names a result's role after its tool."""
    extra = as_object(message.get("additional_kwargs"))
    calls = message.get("tool_calls") or extra.get("tool_calls")
    is_result = "tool_call_id" in message and type_of(message, "role") not in ROLES
    message = {**message, "tool_calls": calls, **({"role": "tool"} if is_result else {})}
    if calls and isinstance(message.get("content"), list):
        # The content repeats the calls.
        kept = [part for part in message["content"] if type_of(first_object(part)) not in langchain.REPEATED]
        return {**message, "content": kept}
    return message
