"""Finds the blocks that a plan pins."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.policies.plan import Pin
from ctxtui.priority import giving_way
from ctxtui.transcript import Block, phrase_pattern


class Pins(NamedTuple):
    pins: Sequence[Pin]
    matches: Sequence[Sequence[int]]
    """For each pin, the blocks that hold its phrase."""

    @classmethod
    def of(cls, pins: Sequence[Pin], blocks: Sequence[Block]) -> "Pins":
        return cls(pins, [()] * len(pins)).continued(blocks, 0)

    def continued(self, blocks: Sequence[Block], same: int) -> "Pins":
        """For a log that has grown. Its first `same` blocks are not searched again."""
        matches = []
        for pin, before in zip(self.pins, self.matches, strict=True):
            found = [id for id in before if id < same]
            if pin.matching:
                phrase = phrase_pattern(pin.matching)
                found += [block.id for block in giving_way(blocks[same:]) if phrase.search(block.text)]
            matches.append(found)
        return Pins(self.pins, matches)

    def ids(self, blocks: Sequence[Block]) -> set[int]:
        """A pinned tool call or result pins the other too."""
        pinned = {id for pin in self.pins for id in pin.blocks}.union(*self.matches)
        pairs = {(blocks[id].part.call_id, blocks[id].exchange) for id in pinned if blocks[id].part.call_id}
        if pairs:
            pinned.update(block.id for block in blocks if (block.part.call_id, block.exchange) in pairs)
        return pinned

    @property
    def has_idle_phrase(self) -> bool:
        """Whether a pin names nothing but a phrase, which no block holds."""
        each = zip(self.pins, self.matches, strict=True)
        return any(pin.matching and not pin.blocks and not found for pin, found in each)
