"""The window that a step works on. It lasts from call to call, so a replay costs only what changes."""

from collections.abc import Iterable, Iterator

from ctxtui.ledger.sizes import lay_out
from ctxtui.ledger.stream import Entry, Stream
from ctxtui.models.meter import Meter
from ctxtui.transcript import Block, Reason, Request, in_order


class Window:
    def __init__(self, stream: Stream, meter: Meter) -> None:
        self.blocks, self.tokens, self.estimated = list(stream.blocks), list(stream.tokens), list(stream.estimated)
        self.meter = meter
        self.limit = 0
        """The largest prompt that fits beside the reserve."""
        self.prompt = 0
        self.rejected = False
        self.note = ""
        self._standing: set[int] = set()
        self._turns: dict[int, dict[int, set[int]]] = {}
        self._stand_ins: dict[int, int | None] = {}
        """Recorded blocks that a step removed, each with the copy that took its place, if any."""
        self._overhead = 0
        self._request = Request()
        self._added: dict[int, None] = {}
        self._removed: dict[int, Reason] = {}
        self._turned_away: dict[int, Reason] = {}
        self._asked: dict[int, int] = {}

    @property
    def excess(self) -> int:
        return self.prompt - self.limit

    def begin(self, entry: Entry, limit: int) -> None:
        """Apply what was recorded for the next call."""
        self._added, self._removed, self._turned_away, self._asked = {}, {}, {}, {}
        self.limit, self.rejected, self.note, self._request = limit, False, "", entry.call.request
        for id, reason in entry.removed.items():
            held = self._stand_ins.pop(id, id)
            if held is not None:
                self._release(held, reason)
        if any(reason == "rewound" for reason in entry.removed.values()):
            self._restore()
        for id in entry.added:
            self._hold(id)
        self.prompt += entry.framing + entry.hidden - self._overhead
        self._overhead = entry.framing + entry.hidden

    def end(self, entry: Entry) -> Entry:
        altered = bool(self._stand_ins)
        return entry._replace(
            added=tuple(self._added),
            removed=self._removed,
            turned_away=self._turned_away,
            asked=self._asked,
            as_reported=entry.as_reported and not altered,
            approximate=entry.approximate or (entry.as_reported and altered),
            rejected=self.rejected,
            note=self.note,
        )

    def oldest_turn(self) -> list[list[int]]:
        """The exchanges of the oldest turn before the latest, or none."""
        return self._exchanges(next(iter(self._turns))) if len(self._turns) > 1 else []

    def question(self) -> list[int]:
        """The latest question, with what came attached to it."""
        return self._ordered(self._latest_turn().get(0, ()))

    def work_since_question(self) -> Iterator[list[int]]:
        """Each reply of the latest turn with its tool results, oldest first."""
        turn = self._latest_turn()
        for exchange in sorted(turn):
            if exchange in turn and exchange:
                yield self._ordered(turn[exchange])

    def standing(self) -> list[int]:
        return self._ordered(self._standing)

    def size(self, ids: Iterable[int]) -> int:
        return sum(self.tokens[id] for id in ids)

    def evict(self, ids: Iterable[int], reason: Reason = "evicted") -> None:
        for id in ids:
            self._stand_ins[self._recorded(id)] = None
            self._asked[id] = self.tokens[id]
            if id in self._added:
                self._turned_away[id] = reason
            self._release(id, reason)

    def replace(self, id: int, text: str, reason: Reason) -> int:
        """Put a copy with this text where a block was."""
        old, recorded = self.blocks[id], self._recorded(id)
        part = old.part._replace(text=text, kind=old.kind)
        new = old._replace(id=len(self.blocks), text=text, part=part, origin=recorded)
        count = self.meter.count
        # The framing stays as it was. A size that usage has corrected keeps its scale.
        plain = sum(piece.tokens for piece in lay_out([old], self._request, self.meter) if piece.block == id)
        scale = self.tokens[id] / plain if self.estimated[id] and plain else 1
        self.blocks.append(new)
        self.tokens.append(max(0, self.tokens[id] - round((count(old.text) - count(text)) * scale)))
        self.estimated.append(self.estimated[id])
        self.evict([id], reason)
        self._asked[id] -= self.tokens[new.id]
        self._stand_ins[recorded] = new.id
        self._hold(new.id)
        return new.id

    def _recorded(self, id: int) -> int:
        origin = self.blocks[id].origin
        return origin if origin is not None and self._stand_ins.get(origin) == id else id

    def _restore(self) -> None:
        """A rewind frees room, so all that was removed is judged again."""
        for id, stand_in in self._stand_ins.items():
            if stand_in is not None:
                self._release(stand_in, "rewound")
            self._hold(id)
        self._stand_ins.clear()

    def _hold(self, id: int) -> None:
        block = self.blocks[id]
        if block.standing:
            self._standing.add(id)
        else:
            if block.turn not in self._turns:
                late = bool(self._turns) and block.turn < next(reversed(self._turns))
                self._turns[block.turn] = {}
                self._turns = dict(sorted(self._turns.items())) if late else self._turns
            self._turns[block.turn].setdefault(block.exchange, set()).add(id)
        self.prompt += self.tokens[id]
        if self._removed.pop(id, None) is None:
            self._added[id] = None

    def _release(self, id: int, reason: Reason) -> None:
        block = self.blocks[id]
        if block.standing:
            self._standing.remove(id)
        else:
            turn = self._turns[block.turn]
            turn[block.exchange].remove(id)
            if not turn[block.exchange]:
                del turn[block.exchange]
            if not turn:
                del self._turns[block.turn]
        self.prompt -= self.tokens[id]
        if id in self._added:
            del self._added[id]
        else:
            self._removed[id] = reason

    def _latest_turn(self) -> dict[int, set[int]]:
        return next(reversed(self._turns.values()), {})

    def _exchanges(self, turn: int) -> list[list[int]]:
        return [self._ordered(ids) for _, ids in sorted(self._turns[turn].items())]

    def _ordered(self, ids: Iterable[int]) -> list[int]:
        return [block.id for block in in_order(self.blocks, ids)]

    def block(self, id: int) -> Block:
        return self.blocks[id]
