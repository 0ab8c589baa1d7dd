"""A thread with its sizes: what the ledger writes, a policy rewrites and the tally reads."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ctxtui.transcript import NOTHING, Block, Call, Reason


class Entry(NamedTuple):
    """One call. Its prompt is the blocks held, plus `framing`, plus `hidden`."""

    call: Call
    added: Sequence[int]
    removed: Mapping[int, Reason]
    framing: int
    """Tokens that belong to the call and to no block, such as those that open the reply."""
    hidden: int
    reply: int
    """The size of the reply that came."""
    as_reported: bool = False
    """The prompt is the one that the provider sized."""
    approximate: bool = False
    turned_away: Mapping[int, Reason] = NOTHING
    """New blocks that were removed before this call could hold them."""
    asked: Mapping[int, int] = NOTHING
    """What the prompt had before its policy acted: tokens by block, negative for a block that the policy wrote."""
    moved: Mapping[int, float] = NOTHING
    """New places for blocks, from this call on."""
    rejected: bool = False
    note: str = ""

    @property
    def losses(self) -> set[Reason]:
        """Why blocks left at this call, but for routine, returns and the user's own edits."""
        if not self.removed and not self.turned_away:
            return set()
        return {*self.removed.values(), *self.turned_away.values()} - {"thinking dropped", "restored", "edited"}


class SizedThread(NamedTuple):
    blocks: Sequence[Block]
    tokens: Sequence[int]
    estimated: Sequence[bool]
    entries: Sequence[Entry]
    pinned: Collection[int] = ()
    without_thinking: bool = False
    """A policy removes thinking, that which the provider leaves out by itself too."""
