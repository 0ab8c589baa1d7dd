"""What the user adds to a conversation: a system prompt, tools, documents and a next message."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ctxtui.errors import InputError
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.files import read_text
from ctxtui.formats.wire.tools import tool_definitions
from ctxtui.transcript import Message, Part


class Additions(NamedTuple):
    standing: Sequence[Message] = ()
    """In every call."""
    next_parts: Sequence[Part] = ()
    """In the next call, as one user message."""
    split: str | None = None

    @property
    def make_a_conversation(self) -> bool:
        return bool(self.standing or self.next_parts)

    def onto(self, builder: ThreadBuilder) -> ThreadBuilder:
        if not self.make_a_conversation:
            return builder
        builder = builder.fork()
        builder.bare = False
        if self.next_parts:
            builder.add(Message("user", self.next_parts))
        return builder


def read_additions(
    system: Path | None = None,
    tools: Path | None = None,
    docs: Sequence[Path] = (),
    message: str | None = None,
    split: str | None = None,
) -> Additions:
    standing = []
    if system:
        standing.append(Message("system", [Part("system", read_text(system))]))
    if tools:
        standing.append(_tools(tools))
    parts = [Part("document", read_text(doc), doc.name) for doc in docs]
    if message is not None:
        parts.append(Part("user", message))
    return Additions(standing, parts, split)


def _tools(path: Path) -> Message:
    try:
        value = json.loads(read_text(path))
        tools = value.get("tools", [value]) if isinstance(value, dict) else value
        return tool_definitions(tools)
    except json.JSONDecodeError as error:
        raise InputError(f"broken JSON: {error.msg.lower()}.", error.lineno, error.colno, str(path)) from None
    except InputError as error:
        raise InputError(error.cause, file=str(path)) from None
