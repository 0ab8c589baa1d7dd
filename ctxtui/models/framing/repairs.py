"""Changes that make a chat template accept messages that it refuses, mildest first.

A policy can cut a conversation anywhere, and a log can be in another API's shape. Such a prompt still needs a size,
which is then an estimate.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from zlib import crc32

from ctxtui.models.request_fields import to_json

JsonObject = dict[str, Any]


class TemplateInput(NamedTuple):
    """What a template is given. The repairs change it in place."""

    messages: list[JsonObject]
    tools: list[JsonObject]


def _usual_order(given: TemplateInput) -> None:
    """Start with one system message and then a question, and shorten call ids to the length that Mistral wants."""
    messages = given.messages
    opening = next((index for index, each in enumerate(messages) if each["role"] != "system"), len(messages))
    for message in messages[opening:]:
        if message["role"] == "system":
            message["role"] = "user"
        if "tool_call_id" in message:
            message["tool_call_id"] = _short_id(message["tool_call_id"])
        for call in message.get("tool_calls", ()):
            call["id"] = _short_id(call["id"])
        if message["content"] and "tool_calls" in message:
            message.pop("thinking", None)
    if opening == len(messages) or messages[opening]["role"] != "user":
        messages.insert(opening, {"role": "user", "content": ""})
    _merge_neighbours(messages)


def _short_id(call_id: str) -> str:
    return f"{crc32(call_id.encode()):09x}"


def _tools_as_text(given: TemplateInput) -> None:
    messages, tools = given
    for message in messages:
        calls = [to_json(call["function"]) for call in message.pop("tool_calls", ())]
        message["content"] = "\n".join(filter(None, [message["content"], *calls]))
        if message["role"] == "tool":
            message["role"] = "user"
    if tools:
        messages.insert(0, {"role": "system", "content": "\n".join(map(to_json, tools))})
        tools.clear()
    _merge_neighbours(messages)


def _system_as_user(given: TemplateInput) -> None:
    given.messages[0]["role"] = "user"
    _merge_neighbours(given.messages)


def _ending_in_a_question(given: TemplateInput) -> None:
    if given.messages[-1]["role"] != "user":
        given.messages.append({"role": "user", "content": ""})


def _merge_neighbours(messages: list[JsonObject]) -> None:
    runs: list[list[JsonObject]] = []
    for message in messages:
        last = runs[-1][-1] if runs else {}
        if last.get("role") == message["role"] != "tool" and "tool_calls" not in last:
            runs[-1].append(message)
        else:
            runs.append([message])
    messages[:] = [run[-1] | {"content": "\n\n".join(filter(None, (each["content"] for each in run)))} for run in runs]


REPAIRS: tuple[Callable[[TemplateInput], None], ...] = (
    _usual_order,
    _tools_as_text,
    _system_as_user,
    _ending_in_a_question,
)
