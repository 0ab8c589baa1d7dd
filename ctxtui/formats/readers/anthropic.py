"""An Anthropic Messages request, a list of its messages, or JSONL of either."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import anthropic
from ctxtui.formats.wire.common import message_list, write_exchange

OWN_PARTS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")


def recognizes(record: Any) -> bool:
    messages = message_list(record)
    if not messages or any(message["role"] in ("system", "tool") or "tool_calls" in message for message in messages):
        return False
    if isinstance(record, dict) and ("system" in record or "claude" in str(record.get("model"))):
        return True
    items = (item for message in messages if isinstance(message.get("content"), list) for item in message["content"])
    return any(item.get("type") in OWN_PARTS or "source" in item for item in items)


def reader(reading: Reading) -> Callable[[Any], None]:
    def read(record: Any) -> None:
        body = record if isinstance(record, dict) and "messages" in record else {"messages": message_list(record)}
        write_exchange(reading.conversation(), anthropic.prompt(body))

    return read
