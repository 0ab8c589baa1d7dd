"""A window's blocks, gathered into the messages that they came from."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ctxtui.ledger.profile import Profile
from ctxtui.transcript import Block, Message, Part, Role

Json = dict[str, Any]


class Item(NamedTuple):
    """A part, with the text that is left of it."""

    part: Part
    text: str
    changed: bool

    @property
    def raw(self) -> Json:
        return self.part.raw if isinstance(self.part.raw, dict) else {}

    @property
    def is_text(self) -> bool:
        return self.part.kind not in ("tool_call", "tool_result", "thinking", "image") and not self.part.opaque


class Outgoing(NamedTuple):
    role: Role
    items: Sequence[Item]
    raw: Json
    """The message as its API sent it. Empty where the file is no request of that API."""
    intact: bool
    message: Message

    def of(self, kind: str) -> list[Item]:
        return [item for item in self.items if item.part.kind == kind]


def outgoing(profile: Profile, number: int, native: bool) -> list[Outgoing]:
    found = []
    recorded = profile.sized.blocks
    for _, run in groupby(_blocks(profile, number), lambda block: id(block.message)):
        blocks = list(run)
        items = []
        for _, stretches in groupby(blocks, lambda block: id(block.part)):
            first, *rest = stretches
            text = "".join(block.text for block in (first, *rest))
            original = first.part if first.origin is None else recorded[first.origin].part
            # An agent that writes its commands as text gets their output back as text, which answers no call.
            unasked = first.part.kind == "tool_result" and not first.part.call_id and not native
            items.append(
                Item(
                    first.part._replace(kind="user") if unasked else first.part,
                    text,
                    text != original.text or first.part.kind != original.kind,
                )
            )
        message = blocks[0].message
        intact = len(items) == len(message.parts) and not any(item.changed for item in items)
        raw = message.raw if native and isinstance(message.raw, dict) else {}
        found.append(Outgoing(message.role, items, raw, intact, message))
    return found


def _blocks(profile: Profile, number: int) -> list[Block]:
    """The window, and the earlier thinking that a request carries although the provider leaves it out."""
    window = [block.block for block in profile.window(number)]
    if profile.sized.without_thinking:
        return window
    held = {block.id for block in window}
    waiting: dict[int, list[Block]] = {}
    for block in profile.blocks:
        if block.kind == "thinking" and block.id not in held and block.reason == "thinking dropped":
            waiting.setdefault(block.block.exchange, []).append(block.block)
    blocks: list[Block] = []
    for exchange, run in groupby(window, lambda block: block.exchange):
        together = list(run)
        thoughts = waiting.pop(exchange, []) if any(block.message.role == "assistant" for block in together) else []
        blocks += sorted([*together, *thoughts], key=lambda block: block.place) if thoughts else together
    return blocks
