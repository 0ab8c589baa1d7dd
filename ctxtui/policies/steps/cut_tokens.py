"""The step that cuts a stretch of tokens out of the prompt, as a server does, whatever they belong to.

The server cuts each request afresh, so the other steps find all of it back at the next call. To evict and restore so
much at every call would take time in the square of the calls. So the replay goes on holding the blocks that stay cut,
and they are only left out of each call's entry.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from itertools import chain

from ctxtui.copying import with_own_containers
from ctxtui.policies.cutting import shortened
from ctxtui.policies.left_out import CutBlock, LeftOut
from ctxtui.policies.step import Remembering, Step
from ctxtui.policies.window import PolicyWindow


def cut_tokens(keep: int = 4, no_bos: Collection[str] = ()) -> Step:
    """Cut a full prompt to its first few tokens and the last half-window, whatever they belong to."""

    def step(window: PolicyWindow, cut: _Cut) -> None:
        window.may_part_pairs = True
        if window.is_last_step:
            cut.catch_up(window, window.changed())
        elif window.prompt >= window.size:
            # The next step must find the blocks gone, and those of a new cut are all evicted.
            cut = _Cut()
            cut.catch_up(window, window.held)
        if window.prompt < window.size or cut.images:
            cut.lift(window)
            return
        head = keep if window.counter.count.tokenizer.name in no_bos else keep + 1
        before, target = window.prompt, window.size - (window.size - head) // 2
        with window.for_this_call_only():
            cut.remove(window, range(head, head + before - target))
        after = window.prompt - (window.left_out.tokens if window.left_out else 0)
        window.cut_in_framing = True
        window.note = f"cut from {before:,} to {after:,} tokens"

    return Step(Remembering(step, _Cut()), "no prompt without images fills the window")


class _Cut:
    """The prompt's blocks in order, and the run of them that was cut whole."""

    def __init__(self) -> None:
        self.images: set[int] = set()
        self._order: list[tuple[float, int]] = []
        """Places and ids."""
        self._known: dict[int, tuple[float, int]] = {}
        """The place of each block in the order, and what stands for it."""
        self._first = 0
        self._run: list[CutBlock] = []
        """The blocks of the order from `_first` on."""
        self._inside: set[int] = set()
        """Those of them that have tokens. The others stay in the prompt."""
        self._changed: set[int] = set()
        self._released: set[int] = set()
        """The blocks that the last call went without, and that have left the run since."""

    def __copy__(self) -> "_Cut":
        return with_own_containers(self)

    def catch_up(self, window: PolicyWindow, ids: Iterable[int]) -> None:
        """`ids` are the blocks that may have changed. The run ends before the first that has."""
        self._changed = set()
        for id in ids:
            now = (window.place(id), window.block(id).id) if window.holds(id) else None
            if now == self._known.get(id):
                continue
            self._changed.add(id)
            if id in self._known:
                self._remove_from_order(id)
            if now:
                self._known[id] = now
                self._add_to_order(now[0], id)
                if window.blocks[id].kind == "image":
                    self.images.add(id)

    def lift(self, window: PolicyWindow) -> None:
        self._shorten(0)
        self._record(window, set())

    def remove(self, window: PolicyWindow, tokens: range) -> None:
        """Remove the prompt's tokens at these positions."""
        position, first = window.hidden, 0
        window.cut_hidden(max(0, min(tokens.stop, position) - tokens.start))
        while position < tokens.start and first < len(self._order):
            position += _keep_ends(window, self._order[first][1], position, tokens)
            first += 1
        if first != self._first:
            self._shorten(0)
            self._first = first
        self._record(window, self._fill(window, tokens.stop - position))
        if (after := first + len(self._run)) < len(self._order):
            _keep_ends(window, self._order[after][1], position + self._tokens, tokens)

    @property
    def _tokens(self) -> int:
        return self._run[-1].run_tokens if self._run else 0

    def _remove_from_order(self, id: int) -> None:
        at = bisect_left(self._order, (self._known.pop(id)[0], id))
        del self._order[at]
        self.images.discard(id)
        if at < self._first:
            self._first -= 1
        else:
            self._shorten(at - self._first)

    def _add_to_order(self, place: float, id: int) -> None:
        at = bisect_left(self._order, (place, id))
        self._order.insert(at, (place, id))
        if at <= self._first:
            self._first += 1
        else:
            self._shorten(at - self._first)

    def _shorten(self, length: int) -> None:
        while len(self._run) > length:
            if (block := self._run.pop()).tokens:
                self._inside.remove(block.id)
                self._released.add(block.id)

    def _fill(self, window: PolicyWindow, tokens: int) -> set[int]:
        """Make the run the longest within so many tokens. Returns the blocks that the last call held and this cuts."""
        run, new = self._run, set()
        while run and self._tokens > tokens:
            self._shorten(len(run) - 1)
        for at in range(self._first + len(run), len(self._order)):
            id = self._order[at][1]
            size = window.tokens_of([id])
            if self._tokens + size > tokens:
                break
            if size:
                self._inside.add(id)
                if id in self._released:
                    self._released.remove(id)
                else:
                    new.add(id)
            run.append(CutBlock.after(run[-1] if run else None, id, size))
        return new

    def _record(self, window: PolicyWindow, new: set[int]) -> None:
        """Evict the blocks of the run that this call's entry, or its note, may have to name. Leave out the others."""
        evicted: set[int] = set()
        if self._inside:
            telling = {*new, *self._changed, *self._released, *window.watched()}
            evicted = self._inside.intersection(chain(telling, *map(window.with_partners, telling)))
        window.was_absent(self._released | (evicted - new))
        window.stays_absent(self._inside.intersection(window.changed()) - evicted)
        self._released = set()
        if len(evicted) < len(self._inside):
            window.left_out = LeftOut(self._run[-1], evicted, self._tokens - window.tokens_of(evicted))
        window.evict(window.ordered(sorted(evicted)))


def _keep_ends(window: PolicyWindow, id: int, position: int, cut: range) -> int:
    """Leave what lies outside the cut of a block that starts at `position`. Returns the size that it had."""
    size = window.tokens_of([id])
    first, last = min(size, max(0, cut.start - position)), min(size, max(0, position + size - cut.stop))
    if first + last < size:
        text, count = window.block(id).text, window.counter.count
        opening = max(0, first - window.sizing(id)[0])
        ends = shortened(text, opening, count, keep_end=False) + shortened(text, last, count, keep_end=True)
        window.rewrite(id, ends, "clipped", first + last)
    return size
