"""Every call as a stacked column, with a playhead."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

from ctxtui.analysis.forecast import forecast
from ctxtui.draw.format import short
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import bold, wordings
from ctxtui.draw.scale import SMALL
from ctxtui.draw.spans import Box, Line, Span, joined, write
from ctxtui.draw.stack import UPWARD, Fill, edges, fill_of, stacked
from ctxtui.ledger.call_window import BAR_ORDER, is_event
from ctxtui.ledger.profile import CallProfile, Profile, cached_on_profile, for_each_call, prompt_size, wordless
from ctxtui.units import counted

AXIS_CELLS = 6
WIDEST_COLUMN = 20
LABELLED_CELLS = 12
"""The compaction's line is named if this many of its first cells are clear of columns."""
PLAYED_FADE, UNPLAYED_FADE = 0.25, 0.72
"""Even the calls that have played are dimmer than the bar."""


class Columns(NamedTuple):
    """Maps calls to the cells across a chart. A call has several cells, or shares one with its neighbours."""

    calls: int
    width: int

    @classmethod
    def fitting(cls, calls: int, room: int, widest: int) -> "Columns":
        """Columns of one width if each can have three cells. Otherwise they fill the room."""
        each = min(widest, room // calls)
        return cls(calls, each * calls if each >= 3 else room)

    def first_cell(self, call: int) -> int:
        return (call - 1) * self.width // self.calls

    def cells(self, call: int) -> range:
        first, end = self.first_cell(call), self.first_cell(call + 1)
        gap = 1 if self.width >= self.calls * 3 else 0
        return range(first, max(first + 1, end - gap))

    def middle(self, call: int) -> int:
        cells = self.cells(call)
        return cells[(len(cells) - 1) // 2]

    def mark_cell(self, call: int) -> int:
        """Just before the call's number on the axis."""
        return max(self.first_cell(call), self.middle(call) - 1)

    def numbered_calls(self, gap: int) -> range:
        """The calls to number on an axis: round numbers, at least `gap` cells apart."""
        steps = (factor * 10**power for power in count() for factor in (1, 2, 5))
        step = next(step for step in steps if step * self.width >= gap * self.calls)
        return range(step, self.calls + 1, step)

    def call_at(self, cell: int) -> int:
        return min(self.calls, max(1, math.ceil((cell + 1) * self.calls / self.width)))


def _columns(profile: Profile, width: int) -> Columns:
    return Columns.fitting(len(profile.calls), max(1, width - AXIS_CELLS), WIDEST_COLUMN)


class Chart(NamedTuple):
    """The columns, drawn once for all calls. A frame takes a bright chart up to the playhead, and a dim one after."""

    top: int
    grid: list[Line]
    marks: dict[int, tuple[str, int]]
    """By cell: the glyph, and the call that it marks."""


@cached_on_profile
def timeline(
    profile: Profile,
    call: int,
    width: int,
    height: int,
    palette: Palette,
    lifetime: Sequence[tuple[int, int]] = (),
    failed_tool_calls: int = 0,
) -> Box:
    """The last row is the axis. `lifetime` holds the runs of calls to highlight on it."""
    columns = _columns(profile, width)
    rows, end, middle = max(0, height - 1), columns.cells(call).stop, columns.middle(call)
    chart = _chart(profile, columns, rows, PLAYED_FADE, palette)
    unplayed = chart if call == len(profile.calls) else _chart(profile, columns, rows, UNPLAYED_FADE, palette)
    lines = []
    for row, (bright, dim) in enumerate(zip(chart.grid, unplayed.grid, strict=True)):
        cells = bright[:end] + dim[end:]
        if cells[middle].text in " ╌":
            cells[middle] = Span("┃", palette.text)
        label, rule = (short(chart.top), "┤") if row == 0 else ("", "│")
        lines.append([*_left_axis(label, rule, palette), *joined(cells)])
    label, rule = ("0", "└") if lines else ("calls", " ")
    lines.append([*_left_axis(label, rule, palette), *_axis(columns, chart, call, lifetime, palette)])
    title = [[bold(counted(len(profile.calls), "call"), palette.text)]]
    peak = f"peak {prompt_size(profile.peak)}"
    peaks = [f"{peak} at call {profile.peak.number:,}", peak] if len(profile.calls) > 1 else []
    return Box(lines, title, wordings(peaks, palette.muted), _mishaps(profile, failed_tool_calls, palette))


def _mishaps(profile: Profile, failed: int, palette: Palette) -> list[Line]:
    """The compactions and failed tool calls, fullest wording first."""
    compactions = f"▼ {counted(profile.compactions, 'compaction')}" if profile.compactions else ""
    failures = [counted(failed, "failed tool call"), f"{counted(failed, 'tool')} failed", ""] if failed else [""]
    choices = (" · ".join(filter(None, [compactions, words])) for words in failures)
    return wordings([words for words in choices if words], palette.text)


def strip(profile: Profile, call: int, width: int, palette: Palette) -> Line:
    """One faint row with a mark at each call that loses something."""
    columns = Columns(len(profile.calls), width)
    cells = [Span("·", palette.border)] * width
    for cell, (glyph, _) in _marks(profile, columns).items():
        cells[cell] = Span(glyph, palette.overflow if glyph == "╳" else palette.muted)
    here = columns.mark_cell(call)
    cells[here] = Span("│" if cells[here].text == "·" else cells[here].text, palette.text, effect="bold")
    return joined(cells)


def call_clicked(profile: Profile, width: int, cell: int, on_axis: bool) -> int:
    columns = _columns(profile, width)
    mark = _marks(profile, columns).get(cell - AXIS_CELLS) if on_axis else None
    return mark[1] if mark else columns.call_at(cell - AXIS_CELLS)


def _left_axis(label: str, rule: str, palette: Palette) -> Line:
    return [Span(label.rjust(AXIS_CELLS - 1), palette.muted), Span(rule, palette.border)]


def _axis(columns: Columns, chart: Chart, call: int, lifetime: Sequence[tuple[int, int]], palette: Palette) -> Line:
    cells = [Span("─", palette.border)] * columns.width
    for first, last in lifetime:
        start, stop = columns.first_cell(first), columns.cells(last).stop
        cells[start:stop] = [Span("━", palette.text)] * (stop - start)
    label, at = f"▲{call}", min(columns.middle(call), columns.width - 1)
    if at + len(label) > columns.width:
        label, at = f"{call}▲", at - len(str(call))
    mark = next((glyph for glyph, number in chart.marks.values() if number == call), "")
    if mark and label[0] == "▲" and at:
        label, at = mark + label, at - 1
    # Where nearly every call has a mark, the numbers come first.
    crowded = len(chart.marks) * 2 > columns.width
    mark_colour = palette.border if crowded else palette.text
    taken = {*range(at - 1, at + len(label) + 1), *(() if crowded else chart.marks)}
    for cell, (glyph, _) in chart.marks.items():
        cells[cell] = Span(glyph, palette.overflow if glyph == "╳" else mark_colour)
    digits = len(str(columns.calls))
    all_fit = columns.width >= (digits + 2) * columns.calls
    for number in columns.numbered_calls(gap=digits + 2 if all_fit else digits + 6):
        middle = columns.middle(number)
        needed = range(middle, middle + len(str(number)))
        if taken.isdisjoint(needed) and needed.stop <= columns.width:
            write(cells, middle, str(number), Span("", palette.muted))
    write(cells, at, label, bold("", palette.text))
    return joined(cells)


@cached_on_profile
@wordless
def outline(profile: Profile) -> tuple[list[int], list[tuple[int, str]]]:
    """Each call's prompt, and the calls to mark, with their glyphs."""
    return [call.prompt for call in profile.calls], list(filter(None, _marked(profile)))


@for_each_call
def _marked(profile: Profile, call: CallProfile) -> tuple[int, str] | None:
    entry = call.entry
    # Most calls fail this test, which is much faster than `is_event`.
    has_change = entry.removed or entry.turned_away or entry.call.compactions or call.overflow
    if not (has_change and is_event(profile, call.number)):
        return None
    compacted = entry.call.compactions or "compacted" in entry.removed.values()
    return call.number, "▼" if compacted else "╳" if call.overflow else "✕"


@cached_on_profile
def _marks(profile: Profile, columns: Columns) -> dict[int, tuple[str, int]]:
    """Of the calls that share a cell, the last compaction or else the first. A policy can mark every call."""
    marks, marked, start = {}, outline(profile)[1], 0
    while start < len(marked):
        cell = columns.mark_cell(marked[start][0])
        end = bisect_right(marked, cell, start, key=lambda mark: columns.mark_cell(mark[0]))
        call, glyph = next((mark for mark in reversed(marked[start:end]) if mark[1] == "▼"), marked[start])
        marks[cell], start = (glyph, call), end
    return marks


@cached_on_profile
def _chart(profile: Profile, columns: Columns, rows: int, fade: float, palette: Palette) -> Chart:
    prompts = outline(profile)[0]
    peak, window = profile.peak.prompt, profile.model.window
    compacts_at = forecast(profile, len(profile.calls)).compacts_at
    # Against a limit far above every prompt, the columns would be flat. Under a policy, a row of them is enough.
    limit = compacts_at or window or 0
    top = max(1, peak, limit if peak >= SMALL * limit or (profile.policy and peak * rows >= limit) else 0)
    # Of the calls that share a column, the largest is drawn.
    fullest: dict[range, CallProfile] = {}
    ends = sorted({columns.call_at(cell) for cell in range(columns.width)})
    for start, end in pairwise([0, *ends]):
        fullest[columns.cells(end)] = profile.calls[prompts.index(max(prompts[start:end]), start)]
    window_row, compaction_row = (
        rows - 1 - min(rows - 1, int(size * rows / top)) if size and size <= top else -1
        for size in (window, compacts_at)
    )
    grid = [[Span("╌" if row == window_row else " ", palette.border)] * columns.width for row in range(rows)]
    if 0 <= compaction_row < rows:
        grid[compaction_row] = [Span("╌", palette.faded(palette.warning, 0.4))] * columns.width
    for cells, call in fullest.items():
        for row, cell in enumerate(reversed(_column(call, top, rows, fade, palette))):
            if cell.text != " ":
                drawn = _overflowing(cell, fade, palette) if row < window_row else cell
                grid[row][cells.start : cells.stop] = [drawn] * len(cells)
    if 0 <= compaction_row < rows and all(cell.text == "╌" for cell in grid[compaction_row][:LABELLED_CELLS]):
        write(grid[compaction_row], 1, " compacts ", Span("", palette.muted))
    return Chart(top, grid, _marks(profile, columns))


def _overflowing(cell: Span, fade: float, palette: Palette) -> Span:
    colour = palette.faded(palette.overflow, fade)
    is_partly_filled = cell.background == palette.background
    return cell._replace(colour=colour) if is_partly_filled else fill_of("over", palette, colour).cell


def _column(call: CallProfile, top: int, rows: int, fade: float, palette: Palette) -> Line:
    """One call's cells, from the bottom up."""
    sizes = {category: float(max(0, call.parts[category])) for category in BAR_ORDER}
    eighths = rows * 8 * call.prompt / top
    scale = eighths / (sum(sizes.values()) or 1)
    # Drop categories too thin to see, and stretch the rest so that the height stays exact.
    shown = [(category, size * scale) for category, size in sizes.items() if size * scale >= min(1.5, eighths / 7)]
    shown = [(category, size * eighths / sum(size for _, size in shown)) for category, size in shown if size]
    height = max(1, round(eighths))
    ends = edges([(size, False) for _, size in shown], height, palette.textured)
    ends = [min(end, height // 8 * 8) for end in ends]
    fills = [fill_of(category, palette, palette.faded(palette.colour(category), fade)) for category, _ in shown]
    if shown:
        # The top cell is only partly filled, so it has one colour: that of its largest category.
        within = max(range(len(shown)), key=lambda index: _overlap(shown, index, height // 8 * 8))
        fills.append(fills[within])
        ends.append(height)
    return stacked(fills, ends, Fill(Span(" "), palette.background), rows, UPWARD)


def _overlap(shown: Sequence[tuple[str, float]], index: int, floor: int) -> float:
    """How much of a category lies above `floor`."""
    end = sum(size for _, size in shown[: index + 1])
    return min(shown[index][1], end - floor)
