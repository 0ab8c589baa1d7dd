"""From the blocks that were sent to those that the model sees. No call's total changes."""

from collections.abc import Iterable
from operator import attrgetter, is_

from ctxtui.copying import with_own_containers
from ctxtui.ledger.block_columns import BlockColumns
from ctxtui.ledger.rendering import AddedText, Rendering
from ctxtui.ledger.sized_thread import Entry, SizedThread, checkpoint_for
from ctxtui.priority import giving_way
from ctxtui.transcript import Block, Message, Part, Reason


def as_seen(sized: SizedThread) -> SizedThread:
    """Give what is added a block of its own, after all others in id, and take what is dropped out of each window."""
    if _is_all_seen(sized):
        return sized._replace(renderings=())
    window = _SeenWindow(sized, may_grow=False)
    window.add_calls(len(sized.entries))
    return window.result()


class GrowingAsSeen:
    """`as_seen`, resumed from a checkpoint for a thread that continues the last. For one thread's use."""

    def __init__(self) -> None:
        self._checkpoint: _SeenWindow | None = None

    def __call__(self, sized: SizedThread) -> SizedThread:
        saved, self._checkpoint = self._checkpoint, None
        if _is_all_seen(sized):
            return sized._replace(renderings=())
        if not (saved and saved.take_over(sized)):
            saved = _SeenWindow(sized, may_grow=True)
        saved.add_calls(checkpoint_for(len(sized.entries)))
        window = with_own_containers(saved)
        window.add_calls(len(sized.entries))
        self._checkpoint = saved
        return window.result()


def _is_all_seen(sized: SizedThread) -> bool:
    return not any(rendering.added or rendering.dropped for rendering in sized.renderings)


def _overall(sized: SizedThread) -> tuple[bool, bool, float]:
    """What the whole of a thread decides: whether it has usage, whether all is estimated, and a place before all."""
    return sized.has_usage, all(sized.estimated), min(map(attrgetter("place"), sized.blocks), default=0) - 1


class _SeenWindow(BlockColumns):
    """Follows the calls in order."""

    def __init__(self, sized: SizedThread, *, may_grow: bool) -> None:
        super().__init__(sized, may_grow=may_grow)
        self._sized = sized
        self._entries: list[Entry] = []
        self._unseen: dict[int, int | None] = {}
        """The blocks that are sent and not seen, each with the copy that is seen in its place, if any."""
        self._unseen_since: dict[int, int] = {}
        self._ended_stays: list[tuple[int, range]] = []
        self._number = 0
        self._fitted, self._all_estimated, self._first_place = _overall(sized)
        self._sent: set[int] = set()
        self._rendering = Rendering()
        self._added: dict[AddedText, int] = {}
        self._copies: dict[int, int] = {}
        self._moved_tokens = 0
        """What the call's framing loses to added blocks, less what it gains from unseen ones."""

    def take_over(self, sized: SizedThread) -> bool:
        """Go on with another thread, if it starts with the very same entries. Returns whether it does."""
        old, done = self._sized, self._number
        is_same = (
            done <= len(sized.entries)
            and len(sized.blocks) <= self.first_added
            and all(map(is_, old.entries[:done], sized.entries))
            and old.renderings[:done] == sized.renderings[:done]
            and _overall(sized) == (self._fitted, self._all_estimated, self._first_place)
        )
        if is_same:
            self._sized = sized
            self.take(sized)
        return is_same

    def add_calls(self, end: int) -> None:
        entries, renderings = self._sized.entries[self._number : end], self._sized.renderings[self._number : end]
        calls = giving_way(zip(entries, renderings, strict=True))
        self._entries += [self._enter(entry, rendering) for entry, rendering in calls]

    def result(self) -> SizedThread:
        still_unseen = ((id, range(first, self._number + 1)) for id, first in self._unseen_since.items())
        return self.onto(self._sized)._replace(
            entries=self._entries,
            renderings=(),
            rendered=range(self.first_added, len(self.blocks)),
            unseen=[*self._ended_stays, *still_unseen],
        )

    def _enter(self, entry: Entry, rendering: Rendering) -> Entry:
        self._number += 1
        self._sent.difference_update(entry.removed)
        self._sent.update(entry.added)
        before, self._rendering = self._rendering, rendering
        if rendering.dropped or self._unseen:
            entry = self._drop(entry, self._sent if rendering.dropped is not before.dropped else entry.added)
        if self._unseen and (self._all_estimated or not rendering.exact):
            # No block may be left to say so.
            entry = entry._replace(approximate=True)
        if rendering.added != before.added:
            entry = self._add(entry, before)
        return entry._replace(framing=entry.framing - self._moved_tokens) if self._moved_tokens else entry

    def _add(self, entry: Entry, before: Rendering) -> Entry:
        now = self._rendering
        self._moved_tokens += now.tokens - before.tokens
        gone: dict[int, Reason] = {self._added[text]: "replaced" for text in before.added if text not in now.added}
        new = [self._block_for(text) for text in now.added if text not in before.added]
        return entry._replace(added=[*new, *entry.added], removed={**entry.removed, **gone})

    def _block_for(self, added: AddedText) -> int:
        if added not in self._added:
            name, kind = added.addition
            part = Part(kind, added.text, name, opaque=not added.text)
            place = self._first_place + len(self._added) * 1e-6
            block = Block(0, kind, added.text, name, part, Message("system", [part]), turn=0, exchange=0, place=place)
            self._added[added] = self.add_block(block, added.tokens, self._all_estimated or not added.exact)
        return self._added[added]

    def _drop(self, entry: Entry, to_judge: Iterable[int]) -> Entry:
        """`to_judge` is every block that is sent if the rule has changed, and otherwise only the new ones."""
        unseen = self._unseen
        ended = {id for id in entry.removed if id in unseen and id not in self._sent}
        changed: dict[int, int | None] = {}
        for id in to_judge:
            if (rest := self._rest_of(id)) is not None:
                copy = self._copy(id, rest) if rest else None
                if id not in unseen or unseen[id] != copy:
                    changed[id] = copy
            elif id in unseen:
                ended.add(id)
        if not (ended or changed):
            return entry

        added = [id for id in entry.added if id not in changed and (id not in unseen or id in ended)]
        removed = {id: why for id, why in entry.removed.items() if id not in unseen}
        turned_away, arrived = dict(entry.turned_away), set(entry.added)
        for id in sorted(ended):
            self._moved_tokens += self._hidden_tokens(id)
            self._ended_stays.append((id, range(self._unseen_since.pop(id), self._number)))
            if (copy := unseen.pop(id)) is not None:
                removed[copy] = entry.removed.get(id, "restored")
            if id in self._sent:
                added.append(id)
        for id, copy in sorted(changed.items()):
            if id in unseen:
                self._moved_tokens += self._hidden_tokens(id)
            else:
                self._unseen_since[id] = self._number
                (turned_away if id in arrived else removed)[id] = _reason(self.blocks[id])
                if copy is not None:
                    added.append(copy)
            unseen[id] = copy
            self._moved_tokens -= self._hidden_tokens(id)
        return entry._replace(added=added, removed=removed, turned_away=turned_away)

    def _rest_of(self, id: int) -> str | None:
        """What is seen of a block, or None if it all is. A policy's copy fares as its original does."""
        dropped, origin = self._rendering.dropped, self.blocks[id].origin
        rest = "" if origin is not None and dropped.get(origin) == "" else dropped.get(id)
        # A size that the usage gave shows that the block was read after all.
        return None if self._fitted and rest == "" and self.tokens[id] else rest

    def _hidden_tokens(self, id: int) -> int:
        """Of an unseen block. A copy that is seen takes all its tokens."""
        return self.tokens[id] if self._unseen[id] is None else 0

    def _copy(self, id: int, text: str) -> int:
        if id not in self._copies:
            copy = self.blocks[id]._replace(text=text, origin=id)
            self._copies[id] = self.add_block(copy, self.tokens[id], self.estimated[id])
        return self._copies[id]


def _reason(block: Block) -> Reason:
    if block.kind == "thinking" or (block.kind == "assistant" and "</think>" in block.text):
        return "thinking dropped"
    is_deferred = isinstance(block.part.raw, dict) and block.part.raw.get("defer_loading")
    return "deferred" if is_deferred else "dropped by the template"
