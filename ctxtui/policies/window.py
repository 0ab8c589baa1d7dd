"""The window that steps work on. It lasts from call to call, so a replay costs only what changes.

Steps name a block by its recorded id, whatever copy now stands in its place.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from ctxtui.ledger.sized_thread import Entry, SizedThread
from ctxtui.ledger.sizes import lay_out
from ctxtui.models.token_counter import TokenCounter
from ctxtui.policies.turns import Turns
from ctxtui.transcript import Block, Kind, Message, Part, Reason, Request

# In a size that usage has corrected, no more than this is taken to be framing.
MOST_FRAMING = 40


class PolicyWindow:
    def __init__(
        self, sized: SizedThread, counter: TokenCounter, size: int, capacity: int, pinned: set[int], *, bare: bool
    ) -> None:
        self.blocks, self.tokens, self.estimated = list(sized.blocks), list(sized.tokens), list(sized.estimated)
        self.counter, self.size, self.bare = counter, size, bare
        self.capacity = capacity
        """The longest prompt that the model takes."""
        self.pinned = pinned
        self.turns = Turns()
        """What is held, less what is standing or pinned."""
        self.kept: dict[int, None] = {}
        """What is held and is standing or pinned."""
        self.limit = self.prompt = self.hidden = self.framing = self.compactions = 0
        self.rejected = False
        self.note = ""
        self.without_thinking = False
        self.careless = False
        """Set by a step that can part a tool call from its result."""
        self.lasting = True
        """If False, what a step does is undone before the next call."""
        self.places: dict[int, float] = {}
        self.reshaped = False
        """Whether a step has done what can change framing: more than remove whole messages."""
        self._request = Request()
        self._shown: dict[int, int] = {}
        self._altered: dict[int, Reason] = {}
        self._summarized: set[tuple[int, str]] = set()
        self._written: set[int] = set()
        self._undo: dict[int, int | None] = {}
        self._harm: dict[int, str] = {}
        self._orphans: set[int] = set()
        self._begin_call()

    def _begin_call(self) -> None:
        self.cut_in_framing = False
        self._new: set[int] = set()
        self._before: dict[int, int | None] = {}
        self._reasons: dict[int, Reason] = {}
        self._asked: dict[int, int | None] = {}
        self._moved: dict[int, float] = {}
        self._fresh: list[int] = []
        self._aged: list[int] = []

    # What a step can see.

    @property
    def excess(self) -> int:
        return self.prompt - self.limit

    def holds(self, id: int) -> bool:
        return id in self._shown

    def block(self, id: int) -> Block:
        return self.blocks[self._shown[id]]

    def tokens_of(self, ids: Iterable[int]) -> int:
        return sum(self.tokens[self._shown[id]] for id in ids)

    def place(self, id: int) -> float:
        return self.places.get(id, self.blocks[id].place)

    def ordered(self, ids: Iterable[int] | None = None) -> list[int]:
        return sorted(self._shown if ids is None else ids, key=self.place)

    def is_question(self, id: int) -> bool:
        """Whether it is the user's own words in the latest turn."""
        return self.blocks[id].kind == "user" and self.blocks[id].turn == self.turns.latest

    def question(self) -> str:
        asked = [*self.turns.question(), *(id for id in self.pinned if id in self.kept)]
        return " ".join(self.block(id).text for id in self.ordered(asked) if self.is_question(id))

    def arrivals(self) -> list[int]:
        """What was recorded as entering at this call, and is still held."""
        return [id for id in self._fresh if id in self._shown]

    def due(self, earlier: bool) -> Iterator[int]:
        """Each unprotected block, once: as it enters, or else when its turn is over, which `earlier` waits for."""
        for ids, waited in ((self._aged, True), (self._fresh, False)):
            for id in ids:
                block = self.blocks[id]
                waits = (earlier or block.kind == "user") and (waited or block.turn == self.turns.latest)
                if waits == waited and id in self._shown and id not in self.kept:
                    yield id

    def queue(self, waiting: deque[int], kind: Kind) -> None:
        """Add the blocks of a kind that are due, keeping the oldest first though some may be returning."""
        due = [id for id in self.due(earlier=False) if self.blocks[id].kind == kind]
        waiting.extend(due)
        if not self._new.issuperset(due):
            ordered = self.ordered(set(waiting))
            waiting.clear()
            waiting.extend(ordered)

    def with_partners(self, id: int) -> list[int]:
        """A tool call with its results, or any other block alone."""
        block = self.blocks[id]
        others = (
            *self.turns.blocks((block.turn, block.exchange)),
            *(other for other in self.pinned if other in self.kept),
        )
        pair = (block.part.call_id, block.exchange)
        if not block.part.call_id:
            return [id]
        return [other for other in others if (self.blocks[other].part.call_id, self.blocks[other].exchange) == pair]

    # What a step can do.

    def evict(self, ids: Iterable[int], reason: Reason = "evicted") -> None:
        for id in list(ids):
            if id in self._shown:
                if self.careless and self.blocks[id].part.call_id:
                    self._orphans.update(self.with_partners(id))
                self._alter(id, None, reason)

    def rewrite(self, id: int, text: str, reason: Reason, tokens: int | None = None) -> None:
        """Put a copy with this text where a block was. It is sized from the text, unless `tokens` is given."""
        recorded = self.blocks[id]
        if id in self._shown and text == self.block(id).text and tokens is None:
            return
        kind: Kind = recorded.kind
        if recorded.kind == "image" or (recorded.kind == "document" and recorded.part.opaque):
            kind = "tool_result" if recorded.part.call_id else "user"
            part = Part(kind, text, call_id=recorded.part.call_id)
        elif recorded.text == recorded.part.text:
            part = recorded.part._replace(text=text, opaque=False)
        else:
            part = recorded.part
        framing, scale = self.sizing(id)
        size = framing + round(self.counter.count(text) * scale) if tokens is None else tokens
        copy = self._store(recorded._replace(kind=kind, text=text, part=part, origin=id), size, self.estimated[id])
        self._alter(id, copy, reason)
        self.reshaped = self.reshaped or part is recorded.part or kind != recorded.kind

    def sizing(self, id: int) -> tuple[int, float]:
        """A block's framing, and its tokens for each that its text counts."""
        block, tokens = self.blocks[id], self.tokens[id]
        count = self.counter.count(block.text)
        if block.part.opaque or not count:
            return 0, 1
        framing = max(0, tokens - count)
        framing = min(framing, MOST_FRAMING) if self.estimated[id] else framing
        return framing, (tokens - framing) / count or 1

    def restore(self, id: int) -> None:
        """Bring a block back as it was recorded."""
        if id in self._altered:
            self._alter(id, id, "restored")

    def is_live(self, id: int) -> bool:
        """Whether the recorded call holds it, whatever a step has done to it."""
        return id in self._shown or id in self._altered

    def write_summary(self, text: str, name: str, turn: int, place: float) -> None:
        part = Part("summary", text, name)
        block = Block(0, "summary", text, name, part, Message("user", [part]), turn, 0, place)
        pieces = lay_out([block], self._request._replace(body={}), self.counter)
        count = self.counter.count(text)
        framing = min(MOST_FRAMING // 8, sum(piece.tokens for piece in pieces if piece.block == 0) - count)
        id = self._store(block, count + max(0, framing), not self.counter.exact)
        self._written.add(id)
        self.reshaped = True
        self._asked[id] = None
        self._show(id, id, "compacted")

    def move(self, id: int, place: float | None) -> None:
        """None puts it back where it was recorded."""
        if place is None:
            self.places.pop(id, None)
        else:
            self.places[id] = place
        self._moved[id] = self.place(id)
        self.reshaped = True

    def cut_hidden(self, tokens: int) -> None:
        self.hidden -= tokens
        self.prompt -= tokens

    # The replay's side.

    def begin(self, entry: Entry, limit: int) -> None:
        """Apply what was recorded for the next call."""
        self._begin_call()
        self.limit, self.rejected, self.note, self._request = limit, False, "", entry.call.request
        self.compactions = 0
        for id, shown in self._undo.items():
            self._show(id, shown, "restored")
            self._altered.pop(id, None) if shown == id else None
        self._undo = {}
        for id, reason in entry.removed.items():
            self._altered.pop(id, None)
            self.places.pop(id, None)
            self._show(id, None, reason)
        upheaval = {"rewound", "compacted"}.intersection(entry.removed.values())
        for id in self._written if upheaval else ():
            self._show(id, None, "rewound" if "rewound" in upheaval else "compacted")
        self._written = set() if upheaval else self._written
        if entry.losses:
            # That frees room, so what steps did is judged again. Only a summary outlives a small change.
            self._fresh = [id for id, reason in self._altered.items() if upheaval or reason != "compacted"]
            for id in self._fresh:
                del self._altered[id]
            self._summarized = set() if upheaval else self._summarized
        self._fresh += entry.added
        self._new = set(entry.added)
        self._enter(bool(upheaval))
        # A negative hidden part says that some text was not sent, but not which: a replay starts from all of it.
        self.prompt += entry.framing + max(0, entry.hidden) - self.framing - self.hidden
        self.framing, self.hidden = entry.framing, max(0, entry.hidden)

    def _enter(self, upheaval: bool) -> None:
        turns, fresh = self.turns, [self.blocks[id] for id in self._fresh]
        latest = max((block.turn for block in fresh), default=0)
        if latest > turns.latest:
            self._aged = sorted(set(turns.turn(turns.latest)).difference(self._fresh))
        for block in fresh:
            self._show(block.id, block.id, "restored")
            # The app has rewritten a result whose call is in a summary.
            if block.part.call_id and (block.exchange, block.part.call_id) in self._summarized:
                self._alter(block.id, None, "compacted")
        turns.latest = (
            max((self.blocks[id].turn for id in self._shown), default=0) if upheaval else max(latest, turns.latest)
        )
        answered = [
            (block.turn, block.exchange) for block in fresh if block.kind == "tool_result" and block.id in self._new
        ]
        newest = next((unit for unit in reversed(turns.units) if unit[1]), None) if answered else None
        turns.pending = newest if newest in answered else None

    def recount(self) -> None:
        """Lay the window out whole, since framing can depend on a block's neighbours."""
        window = [self.block(id) for id in self.ordered()]
        change = sum(piece.tokens for piece in lay_out(window, self._request, self.counter)) - self.prompt
        self.framing += change
        self.prompt += change

    def forget_arrivals(self) -> None:
        """Before the steps run again on the same call."""
        self._fresh, self._aged = [], []

    def end(self, entry: Entry) -> Entry:
        added, removed, turned_away = [], {}, dict(entry.turned_away)
        for id, before in self._before.items():
            after = self._shown.get(id)
            if after != before:
                added += [] if after is None else [after]
                removed.update({} if before is None else {before: self._reasons[id]})
            if after != id and id in self._altered and id in self._new:
                turned_away[id] = self._reasons[id]
        altered = bool(self._altered or self._written or self.hidden != entry.hidden)
        moved = {self._shown[id]: place for id, place in self._moved.items() if id in self._shown}
        moved |= {self._shown[id]: self.places[id] for id in self._before if id in self.places and id in self._shown}
        call = entry.call._replace(compactions=entry.call.compactions + 1) if self.compactions else entry.call
        return Entry(
            call,
            added,
            removed,
            self.framing,
            self.hidden,
            entry.reply,
            entry.as_reported and not altered,
            entry.approximate or (entry.as_reported and altered),
            turned_away,
            self._as_asked(),
            moved,
            self.rejected,
            "; ".join(filter(None, [self.note, self._losses()])),
        )

    def _as_asked(self) -> dict[int, int]:
        asked: dict[int, int] = {}
        for id, before in self._asked.items():
            after = self._shown.get(id)
            was, now = (0 if block is None else self.tokens[block] for block in (before, after))
            if after is not None and self.blocks[after].kind != self.blocks[id].kind:
                asked |= {id: was, after: -now}
            elif was != now:
                asked[id] = was - now
        return asked

    def _losses(self) -> str:
        if not self._harm and not self._orphans:
            return ""
        self._harm = {
            id: what
            for id, what in self._harm.items()
            if id in self._altered and (what != "the latest question" or self.is_question(id))
        }
        self._orphans.intersection_update([id for id in self._orphans if id in self._shown])
        parted = any(
            {"tool_call", "tool_result"} - {self.blocks[other].kind for other in self.with_partners(id)}
            for id in self._orphans
            if self.blocks[id].kind in ("tool_call", "tool_result")
        )
        losses = {f"{'cuts' if id in self._shown else 'loses'} {what}": None for id, what in self._harm.items()}
        words = [*losses, *["parts a tool call from its result"] * parted]
        return f"this {' and '.join(words)}" if words else ""

    def _store(self, block: Block, tokens: int, estimated: bool) -> int:
        self.blocks.append(block._replace(id=len(self.blocks)))
        self.tokens.append(tokens)
        self.estimated.append(estimated)
        return len(self.blocks) - 1

    def _alter(self, id: int, shown: int | None, reason: Reason) -> None:
        before = self._shown.get(id)
        self._asked.setdefault(id, before)
        if not self.lasting:
            self._undo.setdefault(id, before)
        if reason not in ("switched off", "edited") and (what := self._protected(id)):
            self._harm[id] = what
        self._show(id, shown, reason)
        if id in self._written:
            self._written.discard(id) if shown is None and self.lasting else None
        elif shown == id:
            del self._altered[id]
        else:
            self._altered[id] = reason
            if reason == "compacted" and self.blocks[id].kind == "tool_call":
                self._summarized.add((self.blocks[id].exchange, self.blocks[id].part.call_id))

    def _protected(self, id: int) -> str:
        block = self.blocks[id]
        if block.standing:
            return "tool definitions" if block.kind == "tool_definition" else "the system prompt"
        if id in self.pinned:
            return "a pinned block"
        return "the latest question" if self.is_question(id) and not self.bare else ""

    def _show(self, id: int, shown: int | None, reason: Reason) -> None:
        """Make `shown` the block that stands for `id`, or none."""
        before, block = self._shown.get(id), self.blocks[id]
        self._before.setdefault(id, before)
        if before == shown:
            return
        self._reasons[id] = reason
        self.prompt += (0 if shown is None else self.tokens[shown]) - (0 if before is None else self.tokens[before])
        kept = block.standing or id in self.pinned
        if shown is None:
            del self._shown[id]
            self.kept.pop(id) if kept else self.turns.remove(block)
            return
        self._shown[id] = shown
        if before is None:
            self.kept.setdefault(id) if kept else self.turns.add(block)


Step = Callable[[PolicyWindow], None]
