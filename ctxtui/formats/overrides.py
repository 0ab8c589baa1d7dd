"""What the user adds to a conversation: a system prompt, tools, documents and a next message."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.transcript import Message, Part, whole_characters


class Overrides(NamedTuple):
    standing: Sequence[Message] = ()
    """In every call."""
    next_parts: Sequence[Part] = ()
    """In the next call, as one user message."""
    split: str | None = None

    @property
    def make_a_conversation(self) -> bool:
        return bool(self.standing or self.next_parts)

    def with_message(self, message: str | None) -> "Overrides":
        if message is None:
            return self
        return self._replace(next_parts=[*self.next_parts, Part("user", whole_characters(message))])

    def onto(self, builder: ThreadBuilder) -> ThreadBuilder:
        """A copy of the conversation with the next message added. The reader goes on writing to `builder`."""
        if not self.make_a_conversation:
            return builder
        builder = builder.fork()
        builder.bare = False
        if self.next_parts:
            builder.add(Message("user", self.next_parts))
        return builder
