"""The blocks of a call in window order, with those that have left still in their places."""

import math
from bisect import insort
from collections.abc import Collection, Sequence, Set
from itertools import chain, compress, count, filterfalse, groupby
from typing import NamedTuple

from ctxtui.draw.captions import kind_name, label_of
from ctxtui.draw.controls import hint_text
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import bold, wordings
from ctxtui.draw.spans import Box, Line, Span, clickable, clip, out_of_sight, pad, selected, width_of
from ctxtui.draw.stack import RIGHTWARD, fill_of
from ctxtui.ledger.call_window import CallWindow, refreshed_at
from ctxtui.ledger.profile import BlockProfile, CallProfile, Profile, cached_on_profile, for_each_call, wordless
from ctxtui.playback.motion import Frame
from ctxtui.subjects.words import shortened
from ctxtui.units import amount

HIDDEN = -1
"""The id of the row for what is not in the log."""
FOLD_FROM = 12
KIND_CELLS, METER_CELLS = 12, 10
SHORTEST_LABEL = 36
"""Nothing but the size and a failure takes room from labels that have fewer cells."""
EXTRA_COLUMNS = (
    ("kind", 7, SHORTEST_LABEL), ("number", 0, 64), ("fate", 11, 76), ("kind", KIND_CELLS, 80),
    ("meter", METER_CELLS + 1, 80), ("fate", 23, 80),
)  # fmt: skip
"""In order: a column, its cells (0 for as many as a block's number needs), and the cells that labels must keep."""
SHORT_KINDS = {
    "assistant": "model", "thinking": "think", "tool def": "tool", "tool prompt": "tools", "tool call": "call",
    "tool result": "result", "document": "doc", "summary": "summ.", "injected": "system", "▸ folded": "▸",
}  # fmt: skip


class Fold(NamedTuple):
    """A run of departed blocks that shows as one row."""

    ids: Sequence[int]
    tokens: int
    estimated: bool


class BlockListing(NamedTuple):
    """The rows of the list at one call."""

    call: CallWindow
    rows: Sequence[int]
    """Block ids."""
    folds: dict[int, Fold]
    """By their first blocks."""
    gone: int
    """How many blocks have left."""
    largest: int
    """The tokens of the largest block held, which fills its meter."""
    longest: int
    """No row has more tokens, so this sets the width of their column."""


def listing(call: CallWindow, unfolded: Set[int]) -> BlockListing:
    """Long runs of blocks that have left are folded, unless one of theirs is in `unfolded`."""
    profile, held = call.profile, call.held
    reply = () if call.rejected else call.reply_blocks
    number, sized = call.number, profile.sized
    blocks, size = sized.blocks, sized.tokens.__getitem__
    # A copy is listed only while it is held, and then in place of its original.
    copies = {id: origin for id in held if (origin := blocks[id].origin) is not None}
    unlisted = (_refreshed(profile).union(copies.values()) - held).union(reply)
    arrived, calls = _arrivals(profile)
    past = list(filterfalse(unlisted.__contains__, compress(arrived, map(number.__ge__, calls))))
    for copy in copies.keys() - unlisted:
        insort(past, copy, key=lambda id: (blocks[id].place, id))
    if places := call.places:
        past.sort(key=lambda id: places.get(id, blocks[id].place))
    rows: list[int] = [HIDDEN] if call.parts["hidden"] > 0 else []
    folds: dict[int, Fold] = {}
    for is_held, group in groupby(past, held.__contains__):
        run = list(group)
        if not is_held and len(run) >= FOLD_FROM and unfolded.isdisjoint(run):
            # Its ends stay in sight: the first thing said, and what left last.
            ids = run[2:-4]
            folds[ids[0]] = Fold(ids, sum(map(size, ids)), any(map(sized.estimated.__getitem__, ids)))
            run = run[:3] + run[-4:]
        rows += run
    largest = max(map(size, held), default=1)
    most = sum(map(size, (*past, *reply))) if folds else _largest_block(profile)
    longest, gone = max(most, largest, call.parts["hidden"]), len(past) - len(held)
    return BlockListing(call, [*rows, *reply], folds, gone=gone, largest=max(1, largest), longest=longest)


def natural_top(listed: BlockListing, height: int) -> int:
    """With nothing selected, the list shows what just left, or else what just came."""
    end = max(0, len(listed.rows) - height)
    entry, blocks = listed.call.entry, listed.call.profile.sized.blocks
    reasons = {**listed.call.departures, **dict.fromkeys(entry.moved, "moved")}
    reasons |= {id: "clipped" for id in entry.added if blocks[id].origin is not None}
    notable = {id for id, reason in reasons.items() if reason != "thinking dropped"}
    # The list can have 100,000 rows, so it is searched without a Python loop.
    left = compress(count(), map(notable.__contains__, listed.rows))
    rows_above = 1 if height > 3 else 0
    return min(end, max(0, next(left, end + 1) - rows_above)) if notable else end


def block_list(
    listed: BlockListing, frame: Frame, top: int, chosen: int | None, width: int, height: int, palette: Palette
) -> Box:
    lines, columns = [], _columns(listed, width)
    for id in listed.rows[top : top + height]:
        line = _row(_facts(listed, id, frame, palette), columns, listed.largest, palette)
        lines.append(selected(line, palette) if id == chosen else line)
    held = f"{len(listed.call.held):,} in the window"
    counts = wordings([f"{held} · {listed.gone:,} gone", held] if listed.gone else held, palette.muted)
    switch = clickable([bold("tab", palette.text), Span(" by source", palette.muted)], "switch_list")
    asides = [*([*line, Span(" · ", palette.muted), *switch] for line in counts), switch]
    more = out_of_sight(top, len(listed.rows), height)
    # `pin` and `off` take a block's number, so the selected one's shows even where the column has no room.
    if not columns.number and chosen is not None and 0 <= chosen < len(listed.call.profile.sized.blocks):
        more = f"block {listed.call.profile.recorded_number(chosen)}  {more}".strip()
    footer = [[Span(more, palette.muted)]] if more else []
    return Box(lines, [[bold("Blocks", palette.text)]], asides if palette.interactive else counts, footer)


@cached_on_profile
@wordless
def _arrivals(profile: Profile) -> tuple[list[int], list[int]]:
    """Each block that reached a call and is no copy, in window order, and the first such call."""
    arrivals = sorted(chain.from_iterable(_arrivals_by_call(profile)))
    return [id for _, id, _ in arrivals], [number for _, _, number in arrivals]


@for_each_call
def _arrivals_by_call(profile: Profile, call: CallProfile) -> list[tuple[float, int, int]]:
    """For each, its place and id, and the call."""
    blocks, reached, number = profile.sized.blocks, profile.stays.reached, call.number
    new = {id for id in (*call.entry.added, *call.entry.turned_away) if reached[id] == number}
    return [(blocks[id].place, id, number) for id in new if blocks[id].origin is None]


@cached_on_profile
def _largest_block(profile: Profile) -> int:
    return max(profile.sized.tokens, default=0)


@cached_on_profile
@wordless
def _refreshed(profile: Profile) -> set[int]:
    """The old copies of what an app writes afresh for its calls."""
    return set[int]().union(*_refreshed_by_call(profile))


@for_each_call
def _refreshed_by_call(profile: Profile, call: CallProfile) -> Collection[int]:
    return (call.entry.removed and refreshed_at(profile, call.number)) or ()


@cached_on_profile
def _subagent_calls(profile: Profile) -> frozenset[int | None]:
    return frozenset(subagent.started_by for subagent in profile.thread.subagents)


class _Row(NamedTuple):
    number: str
    kind: str
    label: str
    tokens: int
    estimated: bool
    category: str
    """'' for a block that has left."""
    fate: Sequence[str]
    """When it entered or left, fullest wording first."""
    is_news: bool = True
    """Its fate is worth some of the label's room, where fates have no column."""
    failure: str = ""


class _Columns(NamedTuple):
    """The cells of each, with the gap after it. 0 for one that has no room."""

    label: int
    size: int
    kind: int = 0
    number: int = 0
    fate: int = 0
    meter: int = 0


def _columns(listed: BlockListing, width: int) -> _Columns:
    """The labels come first. Another column is added, or widened, only if it leaves them enough."""
    size, number = len(amount(listed.longest, True)) + 1, len(str(listed.call.profile.sized.block_count)) + 1
    room = width - size - 3
    cells: dict[str, int] = {}
    for name, wanted, least_label in EXTRA_COLUMNS:
        wider = cells | {name: wanted or number}
        if room - sum(wider.values()) < least_label:
            break
        cells = wider
    return _Columns(room - sum(cells.values()), size, **cells)


def _row(row: _Row, columns: _Columns, largest: int, palette: Palette) -> Line:
    foreground = palette.text if row.category else palette.muted
    colour = palette.colour(row.category) if row.category else palette.muted
    fate = next((words for words in row.fate if len(words) < (columns.fate or 11)), row.fate[-1])
    notes = [Span(f" {row.failure}", palette.overflow)] if row.failure else []
    if fate and row.is_news and not columns.fate and columns.label >= SHORTEST_LABEL:
        notes.append(Span(f" {fate}", palette.muted))
    label_cells = columns.label - width_of(notes)
    label = clip(shortened(row.label, max(1, label_cells)), label_cells)
    kind = row.kind if columns.kind == KIND_CELLS else SHORT_KINDS.get(row.kind, row.kind)
    eighths = min(8 * METER_CELLS, math.ceil(row.tokens * 8 * METER_CELLS / largest))
    meter = ("█" * (eighths // 8) + RIGHTWARD[eighths % 8]).strip()
    return [
        Span(f"{fill_of(row.category, palette).cell.text if row.category else '✕'} ", colour),
        Span(f"{row.number:>{columns.number - 1}} " if columns.number else "", palette.muted),
        Span(pad(kind, columns.kind), colour),
        Span(label, foreground, effect="" if row.category or not row.number else "strike"),
        Span(pad(label, label_cells)[len(label) :]),
        *notes,
        Span(amount(row.tokens, row.estimated).rjust(columns.size) + " ", foreground),
        Span(pad(meter, columns.meter), colour if row.category else palette.border),
        Span(pad(fate, columns.fate), palette.muted),
    ]


def _facts(listed: BlockListing, id: int, frame: Frame, palette: Palette) -> _Row:
    call, block_of = listed.call, listed.call.profile.block
    if id == HIDDEN:
        words = "not in the log: system prompt, tool definitions"
        if call.entry.call.timing:
            words = "not in the request: the server's own text, or our estimate's error"
        return _Row("", "hidden", words, call.parts["hidden"], call.parts_estimated, "hidden", [""])
    if id in listed.folds:
        run, tokens, estimated = listed.folds[id]
        first, last = (_departure(block_of(end), call.number)[0] for end in (run[0], run[-1]))
        calls = str(first) if first == last else f"{first}–{last}"
        fate = [f"left at call {calls}", f"left {calls}", calls]
        how_to_show = hint_text(": enter shows them", palette)
        return _Row("", "▸ folded", f"{len(run):,} more" + how_to_show, tokens, estimated, "", fate)
    block = block_of(id)
    category: str = call.category_of(block.block)
    is_news = True
    if id in call.held or (id in call.leaving and frame.stage == "arriving"):
        since = max((stay.first for stay in block.stays if stay.first <= call.number), default=call.number)
        if block.tokens == 0 and block.text.strip():
            fate = ["not sent to the model", "not sent"]
        elif id in call.entry.recalled:
            fate = ["recalled"]
        elif id in call.places:
            fate = ["moved"]
        elif call.profile.recorded_id(id) in call.profile.sized.pinned:
            fate = ["pinned"]
        elif block.block.origin is not None and (change := block_of(block.block.origin).reason):
            fate = ["best passages", "passages"] if change == "not retrieved" else [change]
        elif since == call.number:
            fate, is_news = ["new"], since > 1
        else:
            fate, is_news = [f"since call {since}", f"since {since}", f"{since}–"], False
    elif id in call.reply_blocks:
        category, fate = "reserve", ["reply"]
    else:
        left, reason = _departure(block, call.number)
        category, fate = "", [f"{reason.removeprefix('thinking ')} at call {left}", f"left at {left}", f"left {left}"]
        fate = ["switched off", "off"] if reason == "switched off" else fate
    label = f"↳ {label_of(block)}" if id in _subagent_calls(call.profile) else label_of(block)
    number, failure = call.profile.recorded_number(id), call.profile.sources.outcome(id) if block.failed else ""
    return _Row(str(number), kind_name(block), label, block.tokens, block.estimated, category, fate, is_news, failure)


def _departure(block: BlockProfile, number: int) -> tuple[int, str]:
    """The call at which a block last left, by call `number`, and why."""
    ended = [(stay.last + 1, str(stay.reason)) for stay in block.stays if stay.last < number]
    return ended[-1] if ended else block.turned_away or (number, "gone")
