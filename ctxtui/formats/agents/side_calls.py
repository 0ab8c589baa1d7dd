"""Calls that an agent makes beside its conversation, such as the one that writes a summary."""

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.transcript import Message, Part, Usage

COMPACTION = "compaction"


def side_call(thread: ThreadBuilder, name: str, usage: Usage, model: str | None, answer: str = "") -> ThreadBuilder:
    """Record a call of which the log has the usage and not the prompt. Without usage, nothing is recorded."""
    side = thread.blank()
    if usage.prompt:
        side.title, side.request = name, thread.request
        side.reply(Message("assistant", [Part("assistant", answer)] if answer else []), usage, model or thread.model)
        thread.side_call(side, name, after=len(thread.calls))
    return side
