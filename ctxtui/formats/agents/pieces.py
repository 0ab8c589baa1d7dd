"""What several agents' readers do alike."""

from ctxtui.formats.wire.common import as_count
from ctxtui.transcript import Kind, Message, Part

CLEARED = "[Old tool result content cleared]"
"""What Claude Code and opencode send in place of a result that they have cleared."""


def count(value: object) -> int:
    return as_count(value) or 0


def summary(text: str) -> Message:
    return Message("user", [Part("summary", text, opaque=not text)])


def recast(message: Message, kind: Kind, name: str = "") -> Message:
    """The message, with its plain text as a summary, a tool's result or the harness's."""
    plain = ("user", "assistant")
    parts = [part._replace(kind=kind, name=name) if part.kind in plain else part for part in message.parts]
    return message._replace(parts=parts)


def is_plain_name(name: str) -> bool:
    """An id from a log must not lead outside the log's folder."""
    return len(name) < 200 and name.replace("-", "").replace("_", "").isalnum()
