"""A thread with its sizes: what the ledger writes, a policy rewrites and the totals read."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ctxtui.ledger.rendering import Rendering
from ctxtui.transcript import NOTHING, Block, Call, Reason

# A pass over the calls saves a checkpoint this often, so that a growing log costs only what was added to it.
CHECKPOINT_CALLS = 128
# The last calls of a log can still change as lines arrive.
UNSETTLED_CALLS = 2
NO_LOSS = {"thinking dropped", "deferred", "restored", "edited"}


class Entry(NamedTuple):
    """One call. Its prompt is the blocks held, plus `framing`, plus `hidden`."""

    call: Call
    added: Sequence[int]
    removed: Mapping[int, Reason]
    framing: int
    """Tokens that belong to the call and to no block, such as those that open the reply."""
    hidden: int
    """Tokens that the provider reported and the log does not show. Negative if it reported fewer than the log shows."""
    reply: int
    """The size of the reply that came."""
    as_reported: bool = False
    """The prompt's size is the one that the provider reported."""
    approximate: bool = False
    turned_away: Mapping[int, Reason] = NOTHING
    """New blocks that were removed before this call could hold them."""
    asked: Mapping[int, int] = NOTHING
    """What the prompt had before its policy acted: tokens by block, negative for a block that the policy wrote."""
    moved: Mapping[int, float] = NOTHING
    """New places for blocks, from this call on."""
    recalled: Collection[int] = ()
    """The blocks that this call holds only because a policy brought them back for it."""
    rejected: bool = False
    note: str = ""
    was_cut: bool = False
    """The server cut the prompt to the size in its usage."""
    is_cut_inferred: bool = False
    """The log does not show the blocks that were dropped here. They were chosen to fit the usage."""
    unbilled: int = 0
    """Of a replayed call: how far the recorded usage was under the visible text, all of which a replay sends."""
    taken: int = 0
    """The sum of `asked`."""

    @property
    def losses(self) -> set[Reason]:
        """Why blocks left at this call. What is routine, or the user's own doing, is no loss."""
        if not self.removed and not self.turned_away:
            return set()
        return {*self.removed.values(), *self.turned_away.values()} - NO_LOSS


class SizedThread(NamedTuple):
    """`tokens` and `estimated` are indexed by block id. There is one entry for each call."""

    blocks: Sequence[Block]
    tokens: Sequence[int]
    estimated: Sequence[bool]
    entries: Sequence[Entry]
    pinned: Collection[int] = ()
    without_thinking: bool = False
    """The policy removes thinking, so an exported request must not carry any that the provider would ignore."""
    renderings: Sequence[Rendering] = ()
    """One for each call, until `as_seen` turns them into the next two fields."""
    rendered: range = range(0)
    """The blocks that no request holds: what a template or server adds, and what it leaves of a block."""
    unseen: Sequence[tuple[int, range]] = ()
    """The blocks that are sent but are not in the window, each with the numbers of the calls in which it is so."""
    idle: Sequence[str] = ()
    """For each step of the policy that changed nothing, a sentence that says why. None holds a word of the user's."""
    spare: Sequence[range] = ()
    """The ids that are left for a growing log and its policy. Their blocks are blank, and no call holds them."""

    @property
    def block_count(self) -> int:
        return len(self.blocks) - sum(map(len, self.spare))

    def number(self, id: int) -> int:
        """The number by which the user knows a block. It is the same whether or not the log is followed."""
        return id - sum(len(ids) for ids in self.spare if id >= ids.stop)

    def is_spare(self, id: int) -> bool:
        return any(id in ids for ids in self.spare)

    def is_added(self, id: int) -> bool:
        return id in self.rendered and self.blocks[id].origin is None

    @property
    def has_usage(self) -> bool:
        return any(entry.call.usage for entry in self.entries)


def checkpoint_for(calls: int) -> int:
    """How many of a thread's calls a checkpoint may cover."""
    return max(0, calls - UNSETTLED_CALLS) // CHECKPOINT_CALLS * CHECKPOINT_CALLS
