"""An OpenAI chat request, a stored completion, a list of messages, or JSONL of any of these."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import openai_chat
from ctxtui.formats.wire.common import message_list, write_exchange


def recognizes(record: Any) -> bool:
    if isinstance(record, dict) and "messages" in record:
        return True
    return record == [] or any(isinstance(item, dict) and "role" in item for item in message_list(record))


def reader(reading: Reading) -> Callable[[Any], None]:
    def read(record: Any) -> None:
        body = record if isinstance(record, dict) and "messages" in record else {"messages": message_list(record)}
        answer = openai_chat.answer(body) if "choices" in body else None
        write_exchange(reading.conversation(), openai_chat.prompt(body), answer)

    return read
