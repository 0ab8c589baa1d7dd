"""The blocks that a step may remove, by turn and exchange, oldest first."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from itertools import chain

from ctxtui.copying import with_own_containers
from ctxtui.transcript import Block

ExchangeKey = tuple[int, int]
"""A turn and an exchange in it. Exchange 0 is the turn's question."""


class Turns:
    """An exchange is a reply with its tool results. It is finished once a call has read those results."""

    def __init__(self) -> None:
        self.latest = 0
        """The turn of the latest question."""
        self.pending: ExchangeKey | None = None
        """The exchange whose tool results this call is the first to carry. The call is made to read them."""
        self.keys: list[ExchangeKey] = []
        self._blocks: dict[ExchangeKey, dict[int, None]] = {}
        self._numbers: list[int] = []
        self._keys_by_turn: dict[int, list[ExchangeKey]] = {}

    def copy(self) -> "Turns":
        other = with_own_containers(self)
        other._blocks = {key: ids.copy() for key, ids in self._blocks.items()}
        other._keys_by_turn = {turn: keys.copy() for turn, keys in self._keys_by_turn.items()}
        return other

    def add(self, block: Block) -> None:
        turn, _ = key = block.turn, block.exchange
        if key not in self._blocks:
            if turn not in self._keys_by_turn:
                self._keys_by_turn[turn] = []
                insort(self._numbers, turn)
            self._blocks[key] = {}
            insort(self.keys, key)
            insort(self._keys_by_turn[turn], key)
        self._blocks[key][block.id] = None

    def remove(self, block: Block) -> None:
        turn, _ = key = block.turn, block.exchange
        del self._blocks[key][block.id]
        if not self._blocks[key]:
            own = self._keys_by_turn[turn]
            del self._blocks[key], self.keys[bisect_left(self.keys, key)], own[bisect_left(own, key)]
            if not own:
                del self._keys_by_turn[turn], self._numbers[bisect_left(self._numbers, turn)]

    @property
    def current(self) -> int:
        """The first turn that is not over. A user can speak again before the model has read its tools' results."""
        return min(self.latest, self.pending[0]) if self.pending else self.latest

    def earlier(self) -> list[int]:
        """The numbers of the turns that are over."""
        return self._numbers[: bisect_left(self._numbers, self.current)]

    def blocks(self, key: ExchangeKey | None) -> list[int]:
        return list(self._blocks.get(key, ())) if key else []

    def turn(self, number: int) -> list[int]:
        return [id for key in self._keys_by_turn.get(number, ()) for id in self._blocks[key]]

    def exchanges(self, number: int) -> list[list[int]]:
        """A turn's question, then each reply with its tool results."""
        return [list(self._blocks[key]) for key in self._keys_by_turn.get(number, ())]

    def question(self) -> list[int]:
        """The latest question, with what came attached to it."""
        return self.blocks((self.latest, 0))

    def finished_exchanges(self) -> list[list[int]]:
        """The finished exchanges of the turns that are not over."""
        return [self.blocks(key) for key in self.keys[self._current_start() :] if self._is_finished(key)]

    def newest_reply(self) -> ExchangeKey | None:
        return next((key for key in reversed(self.keys) if key[1]), None)

    def is_newest(self, block: Block) -> bool:
        """Whether no later exchange of its turn is held."""
        keys = self._keys_by_turn.get(block.turn)
        return not keys or keys[-1][1] <= block.exchange

    def length(self, number: int) -> int:
        """How many exchanges of a turn are held."""
        return len(self._keys_by_turn.get(number, ()))

    def last_exchange(self, number: int) -> list[int]:
        keys = self._keys_by_turn.get(number)
        return self.blocks(keys[-1]) if keys else []

    def oldest(self) -> list[int]:
        """The oldest turn that is over, or else the oldest finished exchange, or nothing."""
        return self.turn(self._numbers[0]) if self._current_start() else self.oldest_finished()

    def oldest_finished(self) -> list[int]:
        return self._first_finished(range(len(self.keys)))

    def middle(self) -> list[int]:
        """The same, from the middle."""
        if over := bisect_left(self._numbers, self.current):
            return self.turn(self._numbers[over // 2])
        half = len(self.keys) // 2
        return self._first_finished(chain(range(half, len(self.keys)), reversed(range(half))))

    def _first_finished(self, indexes: Iterable[int]) -> list[int]:
        return self.blocks(next((self.keys[at] for at in indexes if self._is_finished(self.keys[at])), None))

    def _is_finished(self, key: ExchangeKey) -> bool:
        return key[1] > 0 and key != self.pending

    def _current_start(self) -> int:
        return bisect_left(self.keys, (self.current, 0))
