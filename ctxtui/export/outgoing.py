"""A call's blocks, gathered into the messages that they came from."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import Profile
from ctxtui.transcript import Block, Message, Part, Role

Json = dict[str, Any]


class OutgoingPart(NamedTuple):
    """A message's part, with the text that the policy left of it."""

    part: Part
    text: str
    changed: bool

    @property
    def raw(self) -> Json:
        return self.part.raw if isinstance(self.part.raw, dict) else {}

    @property
    def is_text(self) -> bool:
        return self.part.kind not in ("tool_call", "tool_result", "thinking", "image") and not self.part.opaque


class OutgoingMessage(NamedTuple):
    role: Role
    items: Sequence[OutgoingPart]
    raw: Json
    """The message as its API sent it. Empty where the file is no request of that API."""
    intact: bool
    """The policy has neither removed nor changed any of its parts."""
    message: Message

    def of(self, kind: str) -> list[OutgoingPart]:
        return [item for item in self.items if item.part.kind == kind]


def outgoing(profile: Profile, number: int, native: bool) -> list[OutgoingMessage]:
    """The messages of call `number`. `native` says that the file is a request of the API being written."""
    found: list[OutgoingMessage] = []
    recorded = profile.sized.blocks
    unnamed_calls = 0
    for _, run in groupby(_blocks(profile, number), lambda block: id(block.message)):
        blocks = list(run)
        items: list[OutgoingPart] = []
        if blocks[0].message.role == "assistant" and not (found and found[-1].role == "assistant"):
            unnamed_calls = 0
        for _, stretches in groupby(blocks, lambda block: id(block.part)):
            first, *rest = stretches
            text = "".join(block.text for block in (first, *rest))
            original = first.part if first.origin is None else recorded[first.origin].part
            # An agent that writes its commands as text gets their output back as text, which answers no call.
            unasked = False
            if first.part.kind == "tool_call" and not first.part.call_id:
                unnamed_calls += 1
            elif first.part.kind == "tool_result" and not first.part.call_id:
                unasked, unnamed_calls = not (native or unnamed_calls), max(0, unnamed_calls - 1)
            changed = text != original.text or first.part.kind != original.kind
            if first.part.kind == "tool_result" != original.kind and _add_to_result(items, first.part.call_id, text):
                continue
            items.append(OutgoingPart(first.part._replace(kind="user") if unasked else first.part, text, changed))
        message = blocks[0].message
        intact = len(items) == len(message.parts) and not any(item.changed for item in items)
        raw = message.raw if native and isinstance(message.raw, dict) else {}
        found.append(OutgoingMessage(message.role, items, raw, intact, message))
    return found


def _add_to_result(items: list[OutgoingPart], call_id: str, text: str) -> bool:
    """The text that a policy put in place of a result's image joins that result, since a call has only one."""
    for index, item in enumerate(items):
        if item.part.kind == "tool_result" and item.part.call_id == call_id:
            items[index] = item._replace(text=f"{item.text}\n{text}".lstrip("\n"), changed=True)
            return True
    return False


def _blocks(profile: Profile, number: int) -> list[Block]:
    """The call's blocks, and the earlier thinking that a request carries although the provider leaves it out."""
    window = CallWindow(profile, number).sent_blocks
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
