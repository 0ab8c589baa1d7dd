"""Runs a policy over a thread: applies each recorded call, runs the steps, and writes the entry that results."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from ctxtui.copying import with_own_containers
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.rendering import Rendering, rendering_of
from ctxtui.ledger.sized_thread import UNSETTLED_CALLS, Entry, SizedThread
from ctxtui.ledger.sizes import lay_out
from ctxtui.models.token_counter import TokenCounter
from ctxtui.policies.contents import LATEST_QUESTION, CallChanges, Contents
from ctxtui.policies.idle import WatchedStep, idle_notes, reading_ahead
from ctxtui.policies.left_out import TokensTaken
from ctxtui.policies.long_gone import LongGone
from ctxtui.policies.pins import Pins
from ctxtui.policies.plan import Plan
from ctxtui.policies.steps.rewrite import edit
from ctxtui.policies.window import PolicyWindow, StepFunction
from ctxtui.priority import giving_way
from ctxtui.subjects.pairs import Pairer
from ctxtui.subjects.sources import Sources
from ctxtui.transcript import Block, Reason

# Up to this many blocks × calls, every call is laid out whole once the steps have run. The last always is.
RECOUNTED_BLOCKS = 5_000
MOST_ROUNDS = 4
UNLIMITED = 1 << 40


class Terms(NamedTuple):
    """All that a replay depends on, other than its thread."""

    plan: Plan
    edits: Mapping[int, str]
    budget: Budget
    counter: TokenCounter
    bare: bool


def replay(sized: SizedThread, terms: Terms) -> SizedThread:
    """The thread as the plan leaves it. With no known window, the steps that wait for overflow do nothing."""
    whole = Replay(sized, terms)
    whole.add_calls(len(sized.entries))
    return whole.result()


class _Shape(NamedTuple):
    """What the whole of a thread decides about the replay of each call."""

    fitted: bool
    """Sizes that were fitted to the log's usage are better than a new layout would be."""
    recounts_all: bool

    @classmethod
    def of(cls, sized: SizedThread) -> "_Shape":
        fitted = any(entry.call.usage or entry.hidden for entry in sized.entries)
        small = len(sized.entries) * len(sized.blocks) <= RECOUNTED_BLOCKS
        return cls(fitted, small and not fitted)


class Replay:
    """A replay as far as it has come."""

    def __init__(self, sized: SizedThread, terms: Terms, *, may_grow: bool = False) -> None:
        plan, budget = terms.plan, terms.budget
        if unknown := [id for id in plan.block_ids if id >= len(sized.blocks)]:
            raise CtxtuiError(f"there is no block {min(unknown)}. The blocks are 0 to {len(sized.blocks) - 1}.")
        self._sized, self._terms, self._shape = sized, terms, _Shape.of(sized)
        self._watched = [WatchedStep(make(), is_last=at == len(plan.steps)) for at, make in enumerate(plan.steps, 1)]
        self._pins, self._pairer = Pins.of(plan.pins, sized.blocks), Pairer()
        self._contents = Contents(sized, self._pins.ids(sized.blocks), bare=terms.bare, may_grow=may_grow)
        size = budget.window or UNLIMITED
        capacity = min(size, budget.input_cap or size)
        self._window = PolicyWindow(self._contents, terms.counter, size=size, capacity=capacity)
        self._additions = _Additions(self._contents)
        # Any other step could treat what returns differently, or be swayed by it.
        is_alone = len(self._watched) == 1 and not terms.edits
        self._long_gone = LongGone(self._contents) if is_alone and self._watched[0].step.oldest_first else None
        self.entries: list[Entry] = []
        self._renderings: list[Rendering] = []
        self._largest_reply = self._blocks_seen = 0
        self._sent: set[int] = set()
        self._kinds_sent: set[str] = set()
        self._read_ahead(sized.blocks)

    def copy(self) -> "Replay":
        other = with_own_containers(self)
        other._contents = contents = self._contents.copy()
        other._window, other._additions = self._window.copy(contents), self._additions.copy(contents)
        other._long_gone = self._long_gone and self._long_gone.copy(contents)
        other._pairer = with_own_containers(self._pairer)
        other._watched = [watched.copy() for watched in self._watched]
        return other

    def take_over(self, sized: SizedThread, terms: Terms) -> bool:
        """Go on with another thread, if its replay would be the same so far. If it would not, this one is spoilt."""
        old, done, seen = self._sized, len(self.entries), self._blocks_seen
        if terms != self._terms or done > len(sized.entries) - UNSETTLED_CALLS:
            return False
        if not len(old.blocks) <= len(sized.blocks) <= self._contents.first_added or _Shape.of(sized) != self._shape:
            return False
        self._pins = self._pins.continued(sized.blocks, seen)
        pinned = self._pins.ids(sized.blocks)
        is_same = (
            old.entries[:done] == sized.entries[:done]
            and old.renderings[:done] == sized.renderings[:done]
            and old.blocks[:seen] == sized.blocks[:seen]
            # A reply that no call held is sized apart, and can differ by its framing.
            and self._sent.isdisjoint(_differences(old.tokens[:seen], sized.tokens))
            and self._sent.isdisjoint(_differences(old.estimated[:seen], sized.estimated))
            and all(id >= seen for id in pinned ^ self._contents.pinned)
            and self._read_ahead(sized.blocks)
        )
        if is_same:
            self._sized = sized
            self._contents.take(sized)
            self._contents.pinned.clear()
            self._contents.pinned.update(pinned)
        return is_same

    def add_calls(self, end: int) -> None:
        """Replay the calls up to `end`."""
        sized, contents, window, additions = self._sized, self._contents, self._window, self._additions
        (fitted, recounts_all), budget, own_steps = self._shape, self._terms.budget, self._steps()
        with_additions = [additions.follow, *(each for step in own_steps for each in (step, additions.follow))]
        start, is_additive, long_gone = len(self.entries), window.counter.framing.additive, self._long_gone
        calls = zip(sized.entries[start:end], sized.renderings[start:end], strict=True)
        for number, (entry, rendering) in giving_way(enumerate(calls, start + 1)):
            is_recounted = recounts_all or (not fitted and number == len(sized.entries))
            _apply_recorded(entry, contents, long_gone)
            additions.start_call(entry, rendering)
            steps = with_additions if additions.causes else own_steps
            limit = min(window.capacity, window.size - budget.demand(entry, self._largest_reply))
            window.start_call(number, entry.call.request, limit)
            self._largest_reply = max(self._largest_reply, entry.reply)
            if long_gone and entry.losses:
                # A layout of the whole, or an addition, can change the prompt's size by what has returned.
                is_sure = not is_recounted and long_gone.has_none_of(rendering.causes)
                window.left_out = long_gone.return_up_to(limit if is_sure else UNLIMITED)
            if is_recounted:
                _run_and_recount(steps, window, contents)
                approximate = False
            else:
                for step in steps:
                    step(window)
                approximate = not fitted and (window.reshaped or not is_additive)
            self.entries.append(_replayed_entry(entry, window, contents, approximate))
            self._renderings.append(contents.rendering)
        arrived = [id for entry in sized.entries[start:end] for id in entry.added]
        self._sent.update(arrived)
        self._kinds_sent.update(block.kind for block in map(sized.blocks.__getitem__, arrived) if not block.standing)
        self._blocks_seen = max(self._blocks_seen, max(arrived, default=-1) + 1)

    def result(self) -> SizedThread:
        return self._contents.onto(self._sized)._replace(
            entries=self.entries,
            pinned=self._contents.pinned,
            without_thinking=self._window.without_thinking,
            renderings=self._renderings,
            idle=idle_notes(self._pins, self._terms.plan, self._watched, self._kinds_sent, self._terms.budget),
        )

    def _read_ahead(self, blocks: Sequence[Block]) -> bool:
        """Show the whole thread to the steps that need it. Returns whether they would have done the same so far."""
        if not (runs := reading_ahead(self._watched)):
            return True
        sources = Sources(blocks)
        sources.pairs = self._pairer.pairs(blocks)
        return all(run.read_ahead(blocks, sources, self._blocks_seen) for run in runs)

    def _steps(self) -> list[StepFunction]:
        steps: list[StepFunction] = [watched.run for watched in self._watched]
        if self._terms.edits:
            steps.insert(0, edit(self._terms.edits).run)
        return steps


class _Additions:
    """Keeps what a template or server adds in step with the policy: with the last tool goes the prompt for tools."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._standing: set[int] = set()
        self._recorded = Rendering()
        self.causes: set[int] = set()
        """The blocks of the recorded call on which an addition may depend."""
        self._held: set[int] = set()
        """The causes that were held when the additions were last worked out."""
        self._known: dict[tuple[frozenset[int], object], Rendering] = {}

    def copy(self, contents: Contents) -> "_Additions":
        other = with_own_containers(self)
        other._contents = contents
        return other

    def start_call(self, entry: Entry, recorded: Rendering) -> None:
        blocks = self._contents.blocks
        self._standing.difference_update(entry.removed)
        self._standing.update([id for id in entry.added if blocks[id].standing])
        self._contents.rendering = self._recorded = recorded
        self.causes = self._held = self._standing | recorded.causes if recorded.causes else self._standing

    def follow(self, window: PolicyWindow) -> None:
        """A step, to run after each of the others."""
        contents = self._contents
        if contents.shown.keys() >= self._held:
            return
        self._held = {id for id in self.causes if id in contents.shown}
        key = frozenset(self._held), self._recorded.added
        if key not in self._known:
            asked = contents.turns.question()[:1]
            blocks = [window.block(id) for id in window.ordered({*self._held, *asked})]
            self._known[key] = rendering_of(blocks, lay_out(blocks, window.request, window.counter))
        change = self._known[key].tokens - contents.rendering.tokens
        contents.rendering = contents.rendering._replace(added=self._known[key].added)
        contents.framing += change
        contents.prompt += change


def _differences(old: Sequence[int], new: Sequence[int]) -> Iterable[int]:
    """The indexes at which they differ, as far as the shorter goes."""
    return compress(count(), map(ne, old, new))


def _apply_recorded(entry: Entry, contents: Contents, long_gone: LongGone | None) -> None:
    """Start a call: undo what lasted only for the one before, then remove and add what the log does."""
    changes = contents.changes = CallChanges()
    for id, shown in contents.undo.items():
        contents.show(id, shown, "restored")
        if shown == id:
            contents.altered.pop(id, None)
    contents.undo.clear()
    contents.put_away()

    if long_gone and entry.removed:
        long_gone.release(entry.removed)
    for id, reason in entry.removed.items():
        contents.altered.pop(id, None)
        contents.places.pop(id, None)
        contents.show(id, None, reason)
    reset = _history_reset(entry) if entry.removed else None
    if reset:
        for id in contents.summaries:
            contents.show(id, None, reset)
        contents.summaries.clear()
        contents.summarized_calls.clear()
    if entry.losses:
        if long_gone:
            long_gone.take_evicted(entry.added)
        # The log freed room, so the steps judge again what they altered. What is in a summary stays there.
        changes.arrived = [id for id, reason in contents.altered.items() if reset or reason != "compacted"]
        for id in changes.arrived:
            del contents.altered[id]

    changes.arrived += entry.added
    changes.recorded.update(entry.added)
    _add_arrivals(contents, history_was_reset=reset is not None)
    # Negative hidden tokens say that some text was not sent, but not which, so a replay starts from all of it.
    hidden = max(0, entry.hidden)
    contents.prompt += entry.framing + hidden - contents.framing - contents.hidden
    contents.framing, contents.hidden = entry.framing, hidden


def _history_reset(entry: Entry) -> Reason | None:
    """How the log itself replaced the history at this call, if it did."""
    reasons = set(entry.removed.values())
    if "rewound" in reasons:
        return "rewound"
    return "compacted" if "compacted" in reasons else None


def _add_arrivals(contents: Contents, *, history_was_reset: bool) -> None:
    turns, changes = contents.turns, contents.changes
    latest, answered = turns.latest, []
    arrived = [contents.blocks[id] for id in changes.arrived]
    for block in arrived:
        if block.turn > latest:
            latest = block.turn
        if block.kind == "tool_result" and block.id in changes.recorded:
            answered.append((block.turn, block.exchange))
    if latest > turns.latest:
        changes.aged = sorted(set(turns.turn(turns.latest)).difference(changes.arrived))
    for block in arrived:
        contents.show(block.id, block.id, "restored")
        if block.part.call_id and (block.exchange, block.part.call_id) in contents.summarized_calls:
            # The log has rewritten a result whose call is in a summary, so the result goes too.
            contents.alter(block.id, None, "compacted")
    if history_was_reset:
        newest_turns = [contents.blocks[id].turn for id in contents.protected] + [turn for turn, _ in turns.keys[-1:]]
        latest = max(newest_turns, default=0)
    turns.latest = latest
    turns.pending = newest if answered and (newest := turns.newest_reply()) in answered else None


def _run_and_recount(steps: Sequence[StepFunction], window: PolicyWindow, contents: Contents) -> None:
    """Run the steps, and again if the prompt then counts a few tokens over: cutting changes framing."""
    if not window.counter.framing.additive:
        _recount(window, contents)
    for _ in range(MOST_ROUNDS):
        for step in steps:
            step(window)
        if window.cut_in_framing:
            return
        excess = window.excess
        _recount(window, contents)
        if window.excess <= max(0, excess):
            return
        # Each block is due only once.
        contents.changes.arrived, contents.changes.aged = [], []


def _recount(window: PolicyWindow, contents: Contents) -> None:
    """Lay the prompt out whole, since framing can depend on a block's neighbours."""
    blocks = [window.block(id) for id in window.ordered()]
    pieces = lay_out(blocks, window.request, window.counter)
    prompt = sum(piece.tokens for piece in pieces)
    contents.rendering = rendering_of(blocks, pieces)
    contents.framing += prompt - contents.prompt
    contents.prompt = prompt


def _replayed_entry(recorded: Entry, window: PolicyWindow, contents: Contents, approximate: bool) -> Entry:
    """End a call: its entry, as a change to the replayed call before it."""
    changes, shown, places = contents.changes, contents.shown, contents.places
    added, removed, turned_away = [], {}, dict(recorded.turned_away)
    moved = {shown[id]: place for id, place in changes.moved.items() if id in shown} if changes.moved else {}
    for id, before in changes.before_call.items():
        after = shown.get(id)
        if after != before:
            if after is not None:
                added.append(after)
            if before is not None:
                removed[before] = changes.reasons[id]
        if after != id and id in contents.altered and id in changes.recorded:
            turned_away[id] = changes.reasons[id]
        if after is not None and id in places:
            moved[after] = places[id]
    left_out, taken = window.left_out, _tokens_taken(contents)
    altered = bool(
        contents.altered or contents.summaries or contents.long_gone or left_out or contents.hidden != recorded.hidden
    )
    call = recorded.call
    return Entry(
        call=call._replace(compactions=call.compactions + 1) if window.compacted else call,
        added=added,
        removed=removed,
        framing=contents.framing,
        hidden=contents.hidden,
        reply=recorded.reply,
        as_reported=recorded.as_reported and not altered,
        approximate=approximate or recorded.approximate or (recorded.as_reported and altered),
        turned_away=turned_away,
        asked=TokensTaken(taken, left_out) if left_out else taken,
        moved=moved,
        recalled=frozenset(shown[id] for id in contents.recalled if id in shown) if contents.recalled else (),
        rejected=window.rejected,
        note="; ".join(filter(None, [window.note, _harm_note(window, contents)])),
        unbilled=-recorded.hidden if recorded.hidden < 0 else 0,
        taken=sum(taken.values()) + (left_out.tokens if left_out else 0),
    )


def _tokens_taken(contents: Contents) -> dict[int, int]:
    """By block, the tokens that the steps took off this call. A copy of another kind is listed apart."""
    taken: dict[int, int] = {}
    for id, before in contents.changes.before_steps.items():
        after = contents.shown.get(id)
        was = 0 if before is None else contents.tokens[before]
        now = 0 if after is None else contents.tokens[after]
        if after is not None and contents.blocks[after].kind != contents.blocks[id].kind:
            taken |= {id: was, after: -now}
        elif was != now:
            taken[id] = was - now
    return taken


def _harm_note(window: PolicyWindow, contents: Contents) -> str:
    """Such as "this loses the system prompt", or ''. Harm that no longer applies is forgotten."""
    if not contents.harmed and not window.parted:
        return ""
    contents.harmed = {
        id: what
        for id, what in contents.harmed.items()
        if id in contents.altered and (what != LATEST_QUESTION or contents.is_question(id))
    }
    window.parted = {id for id in window.parted if id in contents.shown}
    harms = [f"{'cuts' if id in contents.shown else 'loses'} {what}" for id, what in contents.harmed.items()]
    pair = {"tool_call", "tool_result"}
    paired = (id for id in window.parted if window.blocks[id].kind in pair)
    if any(pair - {window.blocks[other].kind for other in window.with_partners(id)} for id in paired):
        harms.append("parts a tool call from its result")
    return f"this {' and '.join(dict.fromkeys(harms))}" if harms else ""
