"""Animation as a pure function: `Transition.frame(seconds)` is all that a picture of the bar needs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ctxtui.ledger.call_window import BAR_ORDER, CallWindow, Extent, journeys, losses_at, lost_between
from ctxtui.ledger.profile import Category

# Beyond this many blocks a turn is thinner than a cell, and the bar is drawn from the running sums alone.
TURN_SLICE_BLOCKS = 2_000
ORDER = {category: index for index, category in enumerate((*BAR_ORDER, "reply", "reserve"))}
SUMMARY = -1
"""In place of a turn."""

Motion = Literal["glide", "arrive", "evict", "squeeze"]
Phase = tuple[float, float]
"""The seconds at which a part of an animation starts and ends."""
ARRIVE, MARK, FALL, SLIDE, SETTLE = (0, 0.25), (0.55, 0.75), (0.75, 1.05), (0.9, 1.35), (1.35, 1.6)
SQUEEZE_MARK, SQUEEZE, SQUEEZE_SETTLE = (0, 0.3), (0.3, 1.0), (1.0, 1.4)
GLIDE, TRAVEL = (0, 0.2), (0.3, 1.2)
REST = 0.15


class SliceKey(NamedTuple):
    """Names a slice of the bar: a category, or one turn of it, and whether it stays or is leaving."""

    category: str
    turn: int = 0
    staying: bool = True


Slices = Mapping[SliceKey, float]


class Figures(NamedTuple):
    """The numbers beside a frame. They jump, since a number in between would be untrue."""

    parts: Mapping[Category, int]
    reserve: int
    window: int | None
    estimated: bool
    total_estimated: bool
    """False for a reported prompt, whatever its parts are."""

    @property
    def prompt(self) -> int:
        return sum(self.parts.values())

    @property
    def free(self) -> int:
        """Negative on overflow."""
        return 0 if self.window is None else self.window - self.prompt - self.reserve


class Frame(NamedTuple):
    """The bar at one instant. Sizes are in tokens, and `mark`, `fall` and `fade` run from 0 to 1."""

    call: CallWindow
    slices: Sequence[tuple[SliceKey, float]]
    window: float | None
    figures: Figures
    asked: bool = False
    """The figures are those of the call before its policy acted."""
    mark: float = 0
    """How far the leaving slices are through brightening, then greying."""
    fall: float = 0
    fallen: Sequence[Extent] = ()
    """Where the leaving slices stood, in tokens."""
    fade: float = 0
    stage: Literal["arriving", "leaving", "settled"] = "settled"
    written: int = 0
    """Tokens of the reply so far."""
    travelling: Sequence[Extent] = ()
    """Blocks on their way to another place in the prompt."""


def still(call: CallWindow, written: int = 0) -> Frame:
    """A call at rest, with `written` tokens of its reply in the reserve."""
    slices = _slices(call)
    if written:
        slices[SliceKey("reply")] = written
        slices[SliceKey("reserve")] = max(0, call.reserve - written)
    return Frame(call, _ordered(slices), call.window, _figures(call), written=written)


def writable(call: CallWindow) -> int:
    """The tokens of the reply that fit in the window."""
    if call.rejected:
        return 0
    return call.entry.reply if call.window is None else max(0, min(call.entry.reply, call.window - call.prompt))


class Transition:
    """The animation from a frame to a call.

    To the next call, or to the same one under another policy, it shows what arrives and what leaves. To any other,
    the bar glides.
    """

    def __init__(self, before: Frame | None, after: CallWindow) -> None:
        self.after = after
        self._start: Slices = dict(before.slices) if before else {}
        self._end: Slices = _slices(after)
        self._asked: Slices = self._end
        self._start_window = before.window if before else after.window
        self._asked_figures: Figures | None = None
        self._skipped = 0.0
        self._journeys: Sequence[tuple[Extent, Extent]] = ()
        earlier, entry = before.call if before else None, after.entry
        if earlier is None or (earlier.profile is after.profile and earlier.number == after.number - 1):
            reasons = losses_at(after.profile, after.number)
            self._motion: Motion = "arrive"
            if entry.asked or reasons:
                self._motion = "evict" if entry.asked else "squeeze"
                self._start = _marked(self._start, earlier, after.leaving) if earlier else {}
                self._asked, self._asked_figures = _as_asked(after, self._end)
            self._journeys = journeys(None, after)
        elif earlier.number == after.number and earlier.profile.policy != after.profile.policy:
            lost = lost_between(earlier, after)
            reasons = {after.profile.block(earlier.profile.recorded_id(id)).reason or "clipped" for id in lost}
            self._motion = "evict" if lost and self._start_window == after.window else "glide"
            self._start = self._asked = _marked(_slices(earlier), earlier, lost)
            self._skipped = MARK[0] if self._motion == "evict" else 0
            self._journeys = journeys(earlier, after)
        else:
            self._motion, reasons = "glide", set()
        # What is removed falls. What is shortened or summarized shrinks where it stands.
        self._falls = not reasons.isdisjoint(("evicted", "stored", "switched off"))

    @property
    def seconds(self) -> float:
        length = {"glide": GLIDE[1], "arrive": ARRIVE[1] + REST, "evict": SETTLE[1], "squeeze": SQUEEZE_SETTLE[1]}
        return max(length[self._motion] - self._skipped, TRAVEL[1] if self._journeys else 0)

    def frame(self, seconds: float) -> Frame:
        if seconds >= self.seconds:
            return still(self.after)
        share = _in_out_cubic(_progress(seconds, TRAVEL))
        travelling = [
            Extent(start.start + (end.start - start.start) * share, start.end + (end.end - start.end) * share)
            for start, end in self._journeys
        ]
        return self._bar_frame(seconds + self._skipped)._replace(travelling=travelling)

    def _bar_frame(self, seconds: float) -> Frame:
        if self._motion == "evict":
            return self._evict(seconds)
        window, figures = self.after.window, _figures(self.after)
        if self._motion == "squeeze":
            slices = _between(self._start, self._end, _in_out_cubic(_progress(seconds, SQUEEZE)))
            stage: Literal["leaving", "settled"] = "leaving" if seconds < SQUEEZE[1] else "settled"
            return Frame(self.after, slices, window, figures, mark=_progress(seconds, SQUEEZE_MARK), stage=stage)
        progress = _out_cubic(_progress(seconds, GLIDE if self._motion == "glide" else ARRIVE))
        slices = _between(self._start, self._end, progress)
        if window and self._start_window:
            return Frame(self.after, slices, self._start_window + (window - self._start_window) * progress, figures)
        return Frame(self.after, slices, window, figures)

    def _evict(self, seconds: float) -> Frame:
        if seconds < ARRIVE[1]:
            slices = _between(self._start, self._asked, _out_cubic(_progress(seconds, ARRIVE)))
        else:
            slices = _between(self._asked, self._end, _in_out_cubic(_progress(seconds, SLIDE)))
        settled = seconds >= SETTLE[0]
        asked = None if settled else self._asked_figures
        return Frame(
            self.after,
            slices,
            self.after.window,
            asked or _figures(self.after),
            asked=asked is not None,
            mark=_progress(seconds, MARK),
            fall=_progress(seconds, FALL) ** 2 if self._falls else 0,
            fallen=_leaving_extents(self._asked) if self._falls else (),
            fade=1 - (1 - _progress(seconds, SETTLE)) ** 2,
            stage="settled" if settled else "arriving" if seconds < MARK[0] else "leaving",
        )


def _figures(call: CallWindow) -> Figures:
    return Figures(call.parts, call.reserve, call.window, call.parts_estimated, call.quality == "estimated")


def _key(call: CallWindow, id: int) -> SliceKey:
    block = call.profile.sized.blocks[id]
    category = call.category_of(block)
    if category not in ("history", "tool_results", "documents") or call.profile.sized.block_count > TURN_SLICE_BLOCKS:
        return SliceKey(category)
    return SliceKey(category, SUMMARY if block.kind == "summary" else block.turn)


def _slices(call: CallWindow) -> dict[SliceKey, float]:
    scale = call.scale
    slices: dict[SliceKey, float] = {
        SliceKey(category): max(0, tokens) * scale for category, tokens in call.parts.items()
    }
    if call.profile.sized.block_count <= TURN_SLICE_BLOCKS:
        for block in call.blocks:
            key = _key(call, block.id)
            if key.turn:
                slices[SliceKey(key.category)] -= block.tokens * scale
                slices[key] = slices.get(key, 0) + block.tokens * scale
    slices[SliceKey("reserve")] = call.reserve
    return slices


def _marked(slices: Slices, call: CallWindow, leaving: Mapping[int, int]) -> Slices:
    """The same bar, with what is about to leave as slices of its own."""
    marked = defaultdict(float, slices)
    for id, tokens in leaving.items():
        if id in call.held:
            key = _key(call, id)
            marked[key] -= tokens * call.scale
            marked[key._replace(staying=False)] += tokens * call.scale
    return marked


def _as_asked(call: CallWindow, settled: Slices) -> tuple[Slices, Figures]:
    """The call with all that its policy removed still in it."""
    slices, figures = defaultdict(float, settled), _figures(call)
    parts = dict(figures.parts)
    for id, tokens in call.entry.asked.items():
        key = _key(call, id)
        slices[key._replace(staying=tokens < 0)] += tokens * call.scale
        parts[call.category_of(call.profile.sized.blocks[id])] += tokens
    return slices, figures._replace(parts=parts)


def _ordered(slices: Slices) -> list[tuple[SliceKey, float]]:
    shown = [(key, tokens) for key, tokens in slices.items() if tokens > 1e-6]
    return sorted(shown, key=lambda item: (ORDER[item[0].category], item[0].turn, item[0].staying))


def _between(start: Slices, end: Slices, progress: float) -> list[tuple[SliceKey, float]]:
    return _ordered({key: start.get(key, 0) * (1 - progress) + end.get(key, 0) * progress for key in {*start, *end}})


def _leaving_extents(slices: Slices) -> list[Extent]:
    extents, position = [], 0.0
    for key, tokens in _ordered(slices):
        if not key.staying:
            extents.append(Extent(position, position + tokens))
        position += tokens
    return extents


def _progress(seconds: float, phase: Phase) -> float:
    return min(1, max(0, (seconds - phase[0]) / (phase[1] - phase[0])))


def _out_cubic(progress: float) -> float:
    return 1 - (1 - progress) ** 3


def _in_out_cubic(progress: float) -> float:
    return 4 * progress**3 if progress < 0.5 else 1 - 4 * (1 - progress) ** 3
