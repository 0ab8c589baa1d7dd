"""ShareGPT, the format of many fine-tuning sets."""

from collections.abc import Callable, Iterator
from typing import Any

from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import openai_chat
from ctxtui.formats.wire.common import as_text
from ctxtui.formats.wire.exchanges import parsed

SPEAKERS = dict.fromkeys(("gpt", "chatgpt", "bing", "bard"), "assistant")
RESULTS = ("observation", "function_response", "tool", "function")


def recognizes(record: Any) -> bool:
    first = record[0] if isinstance(record, list) else record
    turns = first.get("conversations", [first])
    return not turns or {"from", "value"} <= turns[0].keys() or {"role", "content"} <= turns[0].keys()


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: dict[str, Any]) -> None:
        system = [{"role": "system", "content": record["system"]}] if record.get("system") else []
        body = {"messages": [*system, *_messages(record["conversations"])]}
        if tools := parsed(record.get("tools")):
            body["tools"] = [tool if "function" in tool else {"type": "function", "function": tool} for tool in tools]
        prompt, thread = openai_chat.prompt(body), reading.conversation()
        thread.request = prompt.request
        thread.converse(prompt.messages)

    def read(record: Any) -> None:
        turns = isinstance(record, list) and record and "from" in record[0]
        reading.each({"conversations": record} if turns else record, conversation, "conversation")

    return read


def _messages(turns: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    waiting: list[str] = []
    for number, turn in enumerate(turns):
        speaker, text = (
            as_text(turn.get("from") or turn.get("role")).strip().lower(),
            turn.get("value", turn.get("content")),
        )
        calls = parsed(text) if speaker == "function_call" else None
        if isinstance(calls, dict | list):
            made = [
                {"name": call["name"], "arguments": as_text(call.get("arguments"))}
                for call in (calls if isinstance(calls, list) else [calls])
            ]
            waiting = [f"call_{number}_{index}" for index in range(len(made))]
            tool_calls = [{"id": id, "type": "function", "function": f} for id, f in zip(waiting, made, strict=True)]
            yield {"role": "assistant", "content": None, "tool_calls": tool_calls}
        elif speaker in RESULTS:
            yield {"role": "tool", "tool_call_id": waiting.pop(0) if waiting else "", "content": text}
        else:
            yield {"role": "assistant" if calls else SPEAKERS.get(speaker, speaker), "content": text}
