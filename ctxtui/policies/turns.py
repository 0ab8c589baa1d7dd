"""The blocks that a step may remove, by turn and exchange, oldest first."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from itertools import chain

from ctxtui.transcript import Block

Unit = tuple[int, int]
"""A turn and an exchange in it. Exchange 0 is the turn's question."""


class Turns:
    def __init__(self) -> None:
        self.latest = 0
        """The turn of the latest question."""
        self.pending: Unit | None = None
        """The exchange whose tool results this call is the first to carry. The call is made to read them."""
        self.units: list[Unit] = []
        self._blocks: dict[Unit, dict[int, None]] = {}
        self._numbers: list[int] = []

    def add(self, block: Block) -> None:
        unit = block.turn, block.exchange
        if unit not in self._blocks:
            if not self._of(block.turn):
                insort(self._numbers, block.turn)
            self._blocks[unit] = {}
            insort(self.units, unit)
        self._blocks[unit][block.id] = None

    def remove(self, block: Block) -> None:
        unit = block.turn, block.exchange
        del self._blocks[unit][block.id]
        if not self._blocks[unit]:
            del self._blocks[unit], self.units[bisect_left(self.units, unit)]
            if not self._of(block.turn):
                del self._numbers[bisect_left(self._numbers, block.turn)]

    @property
    def current(self) -> int:
        """The first turn that is not over. A user can speak again before the model has read its tools' results."""
        return min(self.latest, self.pending[0]) if self.pending else self.latest

    def earlier(self) -> list[int]:
        """The numbers of the turns that are over."""
        return self._numbers[: bisect_left(self._numbers, self.current)]

    def blocks(self, unit: Unit | None) -> list[int]:
        return list(self._blocks.get(unit, ())) if unit else []

    def turn(self, number: int) -> list[int]:
        return [id for at in self._of(number) for id in self._blocks[self.units[at]]]

    def exchanges(self, number: int) -> list[list[int]]:
        """A turn's question, then each reply with its tool results."""
        return [self.blocks(self.units[at]) for at in self._of(number)]

    def question(self) -> list[int]:
        """The latest question, with what came attached to it."""
        return self.blocks((self.latest, 0))

    def work(self) -> list[list[int]]:
        """The exchanges of the turns that are not over, but for the pending one."""
        return [self.blocks(unit) for unit in self.units[self._current_start() :] if self._is_spent(unit)]

    def is_newest(self, block: Block) -> bool:
        """Whether no later exchange of its turn is held."""
        units = self._of(block.turn)
        return not units or self.units[units[-1]][1] <= block.exchange

    def oldest(self) -> list[int]:
        """The oldest turn that is over, or else the oldest work since, or nothing."""
        return self.turn(self._numbers[0]) if self._current_start() else self._first_spent(range(len(self.units)))

    def middle(self) -> list[int]:
        """The same, from the middle."""
        if over := bisect_left(self._numbers, self.current):
            return self.turn(self._numbers[over // 2])
        half = len(self.units) // 2
        return self._first_spent(chain(range(half, len(self.units)), reversed(range(half))))

    def _first_spent(self, indexes: Iterable[int]) -> list[int]:
        return self.blocks(next((self.units[at] for at in indexes if self._is_spent(self.units[at])), None))

    def _is_spent(self, unit: Unit) -> bool:
        return unit[1] > 0 and unit != self.pending

    def _current_start(self) -> int:
        return bisect_left(self.units, (self.current, 0))

    def _of(self, turn: int) -> range:
        return range(bisect_left(self.units, (turn, 0)), bisect_left(self.units, (turn + 1, 0)))
