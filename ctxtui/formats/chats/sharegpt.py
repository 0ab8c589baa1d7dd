"""ShareGPT, the format of many fine-tuning sets."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import openai_chat
from ctxtui.formats.wire.common import (
    as_list,
    as_text,
    checked_object,
    checked_objects,
    first_object,
    objects_field,
    one_or_many,
    parsed,
    type_of,
)

SPEAKERS = dict.fromkeys(("gpt", "chatgpt", "bing", "bard"), "assistant")
RESULTS = ("observation", "function_response", "tool", "function")


def recognizes(record: Any) -> bool:
    first = first_object(record)
    turns = first.get("conversations", [first])
    keys = first_object(as_list(turns)).keys()
    return not turns or {"from", "value"} <= keys or {"role", "content"} <= keys


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: Any) -> None:
        turns = objects_field(checked_object(record, "a conversation"), "conversations", required=True)
        system = [{"role": "system", "content": record["system"]}] if record.get("system") else []
        body = {"messages": [*system, *_messages(turns)]}
        if tools := parsed(record.get("tools")):
            tools = checked_objects(tools, "'tools'")
            body["tools"] = [tool if "function" in tool else {"type": "function", "function": tool} for tool in tools]
        prompt, thread = openai_chat.prompt(body), reading.conversation()
        thread.request = prompt.request
        thread.converse(prompt.messages)

    def read(record: Any) -> None:
        is_list_of_turns = isinstance(record, list) and "from" in first_object(record)
        reading.each({"conversations": record} if is_list_of_turns else record, conversation, "conversation")

    return read


def _messages(turns: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The turns in OpenAI's chat shape. Results answer the tool calls in order."""
    waiting: list[str] = []
    for number, turn in enumerate(turns):
        speaker = type_of(turn, "from") or type_of(turn, "role")
        text = turn.get("value", turn.get("content"))
        calls = parsed(text) if speaker == "function_call" else None
        if isinstance(calls, dict | list):
            made = [
                {"name": call.get("name"), "arguments": as_text(call.get("arguments"))}
                for call in checked_objects(one_or_many(calls), "a function call's 'value'")
            ]
            waiting = [f"call_{number}_{index}" for index in range(len(made))]
            tool_calls = [{"id": id, "type": "function", "function": f} for id, f in zip(waiting, made, strict=True)]
            yield {"role": "assistant", "content": None, "tool_calls": tool_calls}
        elif speaker in RESULTS:
            yield {"role": "tool", "tool_call_id": waiting.pop(0) if waiting else "", "content": text}
        else:
            yield {"role": "assistant" if calls else SPEAKERS.get(speaker, speaker), "content": text}
