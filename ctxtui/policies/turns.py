"""The blocks that a step may remove, by turn and exchange, oldest first."""

from ctxtui.transcript import Block


class Turns:
    def __init__(self) -> None:
        self.latest = 0
        """The turn of the latest question."""
        self._turns: dict[int, dict[int, dict[int, None]]] = {}

    def add(self, block: Block) -> None:
        if block.turn not in self._turns:
            late = bool(self._turns) and block.turn < next(reversed(self._turns))
            self._turns[block.turn] = {}
            self._turns = dict(sorted(self._turns.items())) if late else self._turns
        turn = self._turns[block.turn]
        if block.exchange not in turn:
            late = bool(turn) and block.exchange < next(reversed(turn))
            turn[block.exchange] = {}
            turn = self._turns[block.turn] = dict(sorted(turn.items())) if late else turn
        turn[block.exchange][block.id] = None

    def remove(self, block: Block) -> None:
        turn = self._turns[block.turn]
        del turn[block.exchange][block.id]
        if not turn[block.exchange]:
            del turn[block.exchange]
        if not turn:
            del self._turns[block.turn]

    def earlier(self) -> list[int]:
        """The numbers of the turns before the latest."""
        numbers = list(self._turns)
        return numbers[:-1] if self.latest in self._turns else numbers

    def turn(self, number: int) -> list[int]:
        return [id for exchange in self._turns.get(number, {}).values() for id in exchange]

    def exchanges(self, number: int) -> list[list[int]]:
        """A turn's question, then each reply with its tool results."""
        return [list(exchange) for exchange in self._turns.get(number, {}).values()]

    def exchange(self, block: Block) -> list[int]:
        return list(self._turns.get(block.turn, {}).get(block.exchange, ()))

    def question(self) -> list[int]:
        """The latest question, with what came attached to it."""
        return list(self._turns.get(self.latest, {}).get(0, ()))

    def work(self) -> list[list[int]]:
        """The exchanges since the latest question."""
        return [list(ids) for number, ids in self._turns.get(self.latest, {}).items() if number]

    def is_newest(self, block: Block) -> bool:
        """Whether no later exchange of its turn is held."""
        return next(reversed(self._turns.get(block.turn, {})), block.exchange) <= block.exchange

    def oldest(self, *, whole_turns: bool) -> list[int]:
        """The oldest earlier turn or its first exchange, or else the first exchange since the question, or nothing."""
        number = next(iter(self._turns), self.latest)
        if number != self.latest and whole_turns:
            return self.turn(number)
        exchanges = self._turns.get(number, {}).items()
        return next((list(ids) for exchange, ids in exchanges if exchange or number != self.latest), [])
