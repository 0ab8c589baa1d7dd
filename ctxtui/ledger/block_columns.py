"""Adds blocks to a thread, and leaves room among their ids for a growing log.

What a policy or a template makes is numbered after the log's blocks, so its ids would change with each new line, and
with them every entry. Work that may be resumed therefore leaves some ids spare before its own.
"""

import math

from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.transcript import Block, Message, Part

# A log that outgrows them is gone through from its start. Between these two, it has room to grow by half.
FEWEST_SPARE_IDS, MOST_SPARE_IDS = 256, 8_192
BLANK = Block(0, "thinking", "", "", Part("thinking"), Message("user", ()), turn=0, exchange=0, place=math.inf)


class BlockColumns:
    """A thread's blocks with their sizes, then blanks at the spare ids, then the blocks that are added here."""

    def __init__(self, sized: SizedThread, *, may_grow: bool) -> None:
        self.blocks: list[Block] = []
        self.tokens: list[int] = []
        self.estimated: list[bool] = []
        spare = min(max(FEWEST_SPARE_IDS, len(sized.blocks) // 2), MOST_SPARE_IDS) if may_grow else 0
        self.first_added = self._taken = len(sized.blocks) + spare
        self.take(sized)

    def take(self, sized: SizedThread) -> None:
        """Put a later version of the thread in its place. It must have no more than `first_added` blocks."""
        blanks, end = range(len(sized.blocks), self._taken), max(len(sized.blocks), self._taken)
        self.blocks[:end] = [*sized.blocks, *(BLANK._replace(id=id) for id in blanks)]
        self.tokens[:end] = [*sized.tokens, *[0] * len(blanks)]
        self.estimated[:end] = [*sized.estimated, *[True] * len(blanks)]
        self._taken = len(sized.blocks)

    def add_block(self, block: Block, tokens: int, estimated: bool) -> int:
        """Returns its id."""
        self.blocks.append(block._replace(id=len(self.blocks)))
        self.tokens.append(tokens)
        self.estimated.append(estimated)
        return len(self.blocks) - 1

    def onto(self, sized: SizedThread) -> SizedThread:
        """The thread that was taken last, with the added blocks. With none, it needs no spare ids."""
        if len(self.blocks) == self.first_added:
            return sized
        spare = (*sized.spare, range(self._taken, self.first_added)) if self._taken < self.first_added else sized.spare
        return sized._replace(blocks=self.blocks, tokens=self.tokens, estimated=self.estimated, spare=spare)
