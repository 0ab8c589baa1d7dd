"""Spares a step that forgets the oldest turns first from forgetting them all again.

When the log frees room, as by a rewind, all that was evicted returns to be judged afresh. With many rewinds that takes
time in their square. But once the turns that have returned overflow, the older ones are sure to go, so they stay away.
"""

from collections.abc import Iterable

from ctxtui.policies.contents import Contents
from ctxtui.policies.left_out import CutBlock, LeftOut


class LongGone:
    """Evicted blocks, oldest turn first. It moves them between `Contents.altered` and `Contents.long_gone`."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.last: CutBlock | None = None
        self._ids = contents.long_gone

    def copy(self, contents: Contents) -> "LongGone":
        other = LongGone(contents)
        other.last = self.last
        return other

    def has_none_of(self, ids: Iterable[int]) -> bool:
        return self._ids.isdisjoint(ids)

    def release(self, ids: Iterable[int]) -> None:
        """Hand these back to the contents, with all that came after them."""
        for id in self._ids.intersection(ids):
            while id in self._ids:
                self._release_turn()

    def take_evicted(self, arriving: Iterable[int]) -> None:
        """Keep the turns that are older than all which are held or arriving."""
        contents, blocks = self._contents, self._contents.blocks
        staying = [blocks[id].turn for id in arriving if not blocks[id].standing and id not in contents.pinned]
        oldest = min([*staying, *(turn for turn, _ in contents.turns.keys[:1])], default=0)
        evicted = sorted((blocks[id].turn, id) for id in contents.altered if id not in contents.shown)
        while self.last and blocks[self.last.id].turn >= oldest:
            self._release_turn()
        if evicted and self.last and evicted[0][0] < blocks[self.last.id].turn:
            self.release(self._ids)
            return
        for turn, id in evicted:
            if turn < oldest:
                self._add(id)

    def return_up_to(self, limit: int) -> LeftOut | None:
        """Bring back the newest turns until the prompt is over `limit`. Returns what stays away."""
        contents = self._contents
        while self.last and contents.prompt <= limit:
            for id in self._release_turn():
                del contents.altered[id]
                contents.changes.arrived.append(id)
                contents.show(id, id, "restored")
        return self.last and LeftOut(self.last, frozenset(), self.last.run_tokens)

    def _add(self, id: int) -> None:
        del self._contents.altered[id]
        self._ids.add(id)
        self.last = CutBlock.after(self.last, id, self._contents.tokens[id])

    def _release_turn(self) -> list[int]:
        assert self.last
        blocks, ids = self._contents.blocks, []
        turn = blocks[self.last.id].turn
        while self.last and blocks[self.last.id].turn == turn:
            ids.append(self.last.id)
            self.last = self.last.before
        self._ids.difference_update(ids)
        self._contents.altered.update(dict.fromkeys(reversed(ids), "evicted"))
        return ids[::-1]
