"""Which calls held each block."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxtui.ledger.sized_thread import Entry, SizedThread
from ctxtui.priority import giving_way
from ctxtui.transcript import Reason


class Stay(NamedTuple):
    """A run of calls that held a block."""

    first: int
    last: int
    reason: Reason | None
    """Why it left after `last`. None if it is still there."""


class Stays:
    """Kept as columns by block id, since a screen asks about a few blocks of many thousands."""

    def __init__(self) -> None:
        self._removed: list[Mapping[int, Reason]] = []
        """By call. The entries themselves hold words, and a redacted profile shares this."""
        self._moves: list[tuple[int, ...]] = []
        """The calls at which each block entered and left, by turns."""
        self.reached: list[int] = []
        """The first call that held each block, or turned it away. 0 if none did."""
        self.turned_away: dict[int, tuple[int, Reason]] = {}
        """The call at which a policy first kept a block from entering, and how."""

    def of(self, id: int) -> Sequence[Stay]:
        moves, removed = self._moves[id], self._removed
        present = (Stay(moves[-1], len(removed), None),) if len(moves) % 2 else ()
        if len(moves) < 2:
            return present
        ended = []
        for at in range(1, len(moves), 2):
            last = moves[at] - 1
            ended.append(Stay(moves[at - 1], last, removed[last][id]))
        return (*ended, *present)

    def through(self, sized: SizedThread) -> "Stays":
        """Add those of a thread's calls that it does not have yet."""
        moves, reached, blocks, done = self._moves, self.reached, len(sized.blocks), len(self._removed)
        moves[blocks:] = [()] * (blocks - len(moves))
        reached[blocks:] = [0] * (blocks - len(reached))
        for number, entry in giving_way(enumerate(sized.entries[done:], done + 1)):
            self._removed.append(entry.removed)
            move = (number,)
            for id in entry.removed:
                moves[id] += move
            for id in entry.added:
                moves[id] += move
                reached[id] = reached[id] or number
            for id in entry.turned_away:
                self.turned_away.setdefault(id, (number, entry.turned_away[id]))
                reached[id] = reached[id] or number
        return self

    def without(self, last_entries: Sequence[Entry]) -> "Stays":
        """A copy, as it was before the calls that were added last."""
        other, calls = Stays(), len(self._removed) - len(last_entries)
        other._removed, other._moves = self._removed[:calls], self._moves.copy()
        other.reached, other.turned_away = self.reached.copy(), self.turned_away.copy()
        for id in {id for entry in last_entries for id in (*entry.removed, *entry.added, *entry.turned_away)}:
            other._moves[id] = self._moves[id][: bisect_right(self._moves[id], calls)]
            if self.reached[id] > calls:
                other.reached[id] = 0
            if id in self.turned_away and self.turned_away[id][0] > calls:
                del other.turned_away[id]
        return other


def entered_at(stays: Sequence[Stay]) -> int | None:
    return stays[0].first if stays else None


def left_at(stays: Sequence[Stay]) -> int | None:
    return stays[-1].last + 1 if stays and stays[-1].reason else None


def why_gone(stays: Sequence[Stay], turned_away: tuple[int, Reason] | None) -> Reason | None:
    if stays:
        return stays[-1].reason
    return turned_away[1] if turned_away else None
