"""Every call as a stacked column, with a playhead."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.draw.format import short
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, joined, write
from ctxtui.draw.stack import UPWARD, Fill, edges, fill_of, stacked
from ctxtui.ledger.call_window import BAR_ORDER, is_event
from ctxtui.ledger.profile import CallProfile, Profile, cached_on_profile
from ctxtui.units import amount, counted

AXIS_CELLS = 6
WIDEST_COLUMN = 20


class Columns(NamedTuple):
    """Which calls each cell across stands for."""

    calls: int
    width: int

    def first_cell(self, call: int) -> int:
        return (call - 1) * self.width // self.calls

    def cells(self, call: int) -> range:
        first, end = self.first_cell(call), self.first_cell(call + 1)
        return range(first, max(first + 1, end - (self.width >= self.calls * 3)))

    def call_at(self, cell: int) -> int:
        return min(self.calls, max(1, -(-(cell + 1) * self.calls // self.width)))


def columns_for(profile: Profile, width: int) -> Columns:
    calls, room = len(profile.calls), max(1, width - AXIS_CELLS)
    each = min(WIDEST_COLUMN, room // calls)
    return Columns(calls, each * calls if each >= 3 else room)


class Chart(NamedTuple):
    top: int
    peak: CallProfile
    bright: list[Line]
    dim: list[Line]
    marks: dict[int, tuple[str, int]]
    """By cell: the glyph, and the call that it marks."""


def timeline(
    profile: Profile, call: int, width: int, height: int, palette: Palette, lifetime: Sequence[tuple[int, int]] = ()
) -> Box:
    """The last row is the axis. `lifetime` holds the runs of calls to light on it."""
    columns = columns_for(profile, width)
    chart = _chart(profile, columns, max(0, height - 1), palette)
    here = columns.cells(call)
    lines = []
    for row, (bright, dim) in enumerate(zip(chart.bright, chart.dim, strict=True)):
        cells = bright[: here.stop] + dim[here.stop :]
        middle = here[(len(here) - 1) // 2]
        if cells[middle].text in " ╌":
            cells[middle] = Span("┃", palette.text)
        label = short(chart.top) if row == 0 else ""
        lines.append(
            [
                Span(label.rjust(AXIS_CELLS - 1), palette.muted),
                Span("┤" if label else "│", palette.border),
                *joined(cells),
            ]
        )
    origin = [
        Span(("0" if lines else "calls").rjust(AXIS_CELLS - 1), palette.muted),
        Span("└" if lines else " ", palette.border),
    ]
    lines.append([*origin, *_axis(columns, chart, call, lifetime, palette)])
    peak = f"peak {amount(chart.peak.prompt, chart.peak.quality == 'estimated')}"
    extras = [counted(profile.compactions, "compaction")] if profile.compactions else []
    asides = [[Span(" · ".join([peak, *extras]), palette.muted)], [Span(peak, palette.muted)]]
    return Box(lines, [[Span("Calls", palette.text, effect="bold")]], asides)


def strip(profile: Profile, call: int, width: int, palette: Palette) -> Line:
    """One faint row with a mark at each call that loses something."""
    columns = Columns(len(profile.calls), width)
    cells = [Span("·", palette.border)] * width
    for cell, (glyph, _) in _marks(profile, columns).items():
        cells[cell] = Span(glyph, palette.overflow if glyph == "╳" else palette.muted)
    here = columns.cells(call)[max(0, (len(columns.cells(call)) - 1) // 2 - 1)]
    cells[here] = Span("│" if cells[here].text == "·" else cells[here].text, palette.text, effect="bold")
    return joined(cells)


def call_clicked(profile: Profile, width: int, cell: int, on_axis: bool) -> int:
    columns = columns_for(profile, width)
    mark = _marks(profile, columns).get(cell - AXIS_CELLS) if on_axis else None
    return mark[1] if mark else columns.call_at(cell - AXIS_CELLS)


def _axis(columns: Columns, chart: Chart, call: int, lifetime: Sequence[tuple[int, int]], palette: Palette) -> Line:
    cells = [Span("─", palette.border)] * columns.width
    for first, last in lifetime:
        start, stop = columns.first_cell(first), columns.cells(last).stop
        cells[start:stop] = [Span("━", palette.text)] * (stop - start)
    here, label = columns.cells(call), f"▲{call}"
    at = max(0, min(here[(len(here) - 1) // 2], columns.width - 1))
    if at + len(label) > columns.width:
        label, at = f"{call}▲", at - len(str(call))
    mark = next((glyph for glyph, number in chart.marks.values() if number == call), "")
    if mark and label[0] == "▲" and at:
        label, at = mark + label, at - 1
    # Where nearly every call has a mark, the numbers come first.
    crowded = len(chart.marks) * 2 > columns.width
    taken = {*range(at - 1, at + len(label) + 1), *(() if crowded else chart.marks)}
    for cell, (glyph, _) in chart.marks.items():
        cells[cell] = Span(glyph, palette.overflow if glyph == "╳" else palette.border if crowded else palette.text)
    digits = len(str(columns.calls))
    step = next(s for s in _steps() if s * columns.width / columns.calls >= (digits + 2 if s == 1 else digits + 6))
    for number in range(step, columns.calls + 1, step):
        middle = columns.cells(number)[(len(columns.cells(number)) - 1) // 2]
        needed = range(middle, middle + len(str(number)))
        if taken.isdisjoint(needed) and needed.stop <= columns.width:
            write(cells, middle, str(number), Span("", palette.muted))
    write(cells, at, label, Span("", palette.text, effect="bold"))
    return joined(cells)


def _steps() -> list[int]:
    return [factor * 10**power for power in range(9) for factor in (1, 2, 5)]


@cached_on_profile
def outline(profile: Profile) -> tuple[list[int], list[tuple[int, str]]]:
    """Each call's prompt, and the calls to mark, with their glyphs."""
    marked = []
    for call in profile.calls:
        entry = call.entry
        if (entry.removed or entry.turned_away or entry.call.compactions or call.overflow) and is_event(
            profile, call.call
        ):
            compacted = entry.call.compactions or "compacted" in entry.removed.values()
            marked.append((call.call, "▼" if compacted else "╳" if call.overflow else "✕"))
    return [call.prompt for call in profile.calls], marked


@cached_on_profile
def _marks(profile: Profile, columns: Columns) -> dict[int, tuple[str, int]]:
    marks: dict[int, tuple[str, int]] = {}
    for call, glyph in outline(profile)[1]:
        # Just before the call's number on the axis.
        cells = columns.cells(call)
        cell = cells[max(0, (len(cells) - 1) // 2 - 1)]
        if cell not in marks or glyph == "▼":
            marks[cell] = glyph, call
    return marks


@cached_on_profile
def _chart(profile: Profile, columns: Columns, rows: int, palette: Palette) -> Chart:
    prompts = outline(profile)[0]
    peak = profile.calls[prompts.index(max(prompts))]
    window = profile.model.window
    # Against a window far above every prompt, the columns would be flat.
    top = max(1, peak.prompt, window if window and window <= (10 if profile.policy else 3) * peak.prompt else 0)
    fullest: dict[range, CallProfile] = {}
    ends = sorted({columns.call_at(cell) for cell in range(columns.width)})
    for start, end in pairwise([0, *ends]):
        fullest[columns.cells(end)] = profile.calls[prompts.index(max(prompts[start:end]), start)]
    wall_row = rows - 1 - min(rows - 1, int(window * rows / top)) if window and window <= top else -1
    charts = []
    for fade in (0, 0.7):
        grid = [[Span("╌" if row == wall_row else " ", palette.border)] * columns.width for row in range(rows)]
        for cells, call in fullest.items():
            for row, cell in enumerate(reversed(_column(call, top, rows, fade, palette))):
                if row < wall_row and cell.text != " ":
                    red = palette.faded(palette.overflow, fade)
                    cell = (
                        Span(cell.text, red, palette.background)
                        if cell.background == palette.background
                        else fill_of("over", palette, red).cell
                    )
                if cell.text != " ":
                    grid[row][cells.start : cells.stop] = [cell] * len(cells)
        charts.append(grid)
    return Chart(top, peak, charts[0], charts[1], _marks(profile, columns))


def _column(call: CallProfile, top: int, rows: int, fade: float, palette: Palette) -> Line:
    sizes = {part: float(max(0, call.parts[part])) for part in BAR_ORDER}
    eighths = rows * 8 * call.prompt / top
    scale = eighths / (sum(sizes.values()) or 1)
    # The top of a column is its one true figure, so slivers give way to it.
    shown = [(part, size * scale) for part, size in sizes.items() if size * scale >= min(1.5, eighths / 7)]
    shown = [(part, size * eighths / sum(size for _, size in shown)) for part, size in shown if size]
    height = max(1, round(eighths))
    ends = edges([(size, False) for _, size in shown], height, palette.textured)
    ends = [min(end, height // 8 * 8) for end in ends]
    fills = [fill_of(part, palette, palette.faded(palette.colour(part), fade)) for part, _ in shown]
    if shown:
        within = max(range(len(shown)), key=lambda index: _overlap(shown, index, height // 8 * 8))
        fills.append(fills[within])
        ends.append(height)
    return stacked(fills, ends, Fill(Span(" "), palette.background), rows, UPWARD)


def _overlap(shown: Sequence[tuple[str, float]], index: int, floor: int) -> float:
    """How much of a part lies above `floor`."""
    end = sum(size for _, size in shown[: index + 1])
    return min(shown[index][1], end - floor)
