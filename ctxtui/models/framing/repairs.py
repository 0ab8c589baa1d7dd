"""Changes that make a template take messages that break its rules, mildest first.

A window can start anywhere and hold another API's shapes, and it still needs a size. A repaired one is an estimate.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from zlib import crc32

from ctxtui.models.request_fields import dumped

Message = dict[str, Any]


class Conversation(NamedTuple):
    messages: list[Message]
    tools: list[Message]


def _usual_order(conversation: Conversation) -> None:
    """One system message and then a question, and call ids as short as Mistral wants."""
    messages = conversation.messages
    opening = next((index for index, each in enumerate(messages) if each["role"] != "system"), len(messages))
    for message in messages[opening:]:
        message["role"] = "user" if message["role"] == "system" else message["role"]
        for holder, key in [(message, "tool_call_id"), *((call, "id") for call in message.get("tool_calls", ()))]:
            if key in holder:
                holder[key] = f"{crc32(holder[key].encode()):09x}"
        if message["content"] and "tool_calls" in message:
            message.pop("thinking", None)
    if opening == len(messages) or messages[opening]["role"] != "user":
        messages.insert(opening, {"role": "user", "content": ""})
    _merge_neighbours(messages)


def _tools_as_text(conversation: Conversation) -> None:
    messages, tools = conversation
    for message in messages:
        calls = [dumped(call["function"]) for call in message.pop("tool_calls", ())]
        message["content"] = "\n".join(filter(None, [message["content"], *calls]))
        message["role"] = "user" if message["role"] == "tool" else message["role"]
    if tools:
        messages.insert(0, {"role": "system", "content": "\n".join(map(dumped, tools))})
        tools.clear()
    _merge_neighbours(messages)


def _system_as_user(conversation: Conversation) -> None:
    conversation.messages[0]["role"] = "user"
    _merge_neighbours(conversation.messages)


def _ending_in_a_question(conversation: Conversation) -> None:
    if conversation.messages[-1]["role"] != "user":
        conversation.messages.append({"role": "user", "content": ""})


def _merge_neighbours(messages: list[Message]) -> None:
    runs: list[list[Message]] = []
    for message in messages:
        last = runs[-1][-1] if runs else {}
        if last.get("role") == message["role"] != "tool" and "tool_calls" not in last:
            runs[-1].append(message)
        else:
            runs.append([message])
    messages[:] = [run[-1] | {"content": "\n\n".join(filter(None, (each["content"] for each in run)))} for run in runs]


REPAIRS: tuple[Callable[[Conversation], None], ...] = (
    _usual_order,
    _tools_as_text,
    _system_as_user,
    _ending_in_a_question,
)
