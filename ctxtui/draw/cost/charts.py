"""Rows, meters, charts and pictures that several pages share."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from textwrap import wrap

from ctxtui.draw.palette import TEXTURES, Palette
from ctxtui.draw.spans import Line, Span, first_fitting, fit, spread, width_of
from ctxtui.draw.stack import RIGHTWARD, UPWARD, Fill, edges, fill_of, stacked

AXIS_CELLS = 9
Words = str | Sequence[str]
"""One wording, or several from the fullest to the shortest."""


def wordings(words: Words, colour: str) -> list[Line]:
    return [[Span(text, colour)] for text in ([words] if isinstance(words, str) else words)]


def figure_row(names: Words, values: Words, width: int, palette: Palette, known: bool = True) -> Line:
    """A name on the left and its figure on the right."""
    labels = wordings(names, palette.muted)
    figures = wordings(values, palette.text if known else palette.muted)
    value = first_fitting(figures, width - width_of(labels[-1]) - 1)
    return spread(first_fitting(labels, width - width_of(value) - 1), value, width)


def facts(pairs: Sequence[tuple[str, str]], palette: Palette) -> Line:
    """Names and their figures along one row."""
    line: Line = []
    for name, value in pairs:
        line += [Span(f"{'   ' * bool(line)}{name} ", palette.muted), Span(value, palette.text)]
    return line


def heading(words: Words, aside: Words, width: int, palette: Palette) -> Line:
    titles = [[span._replace(effect="bold") for span in line] for line in wordings(words, palette.text)]
    right = first_fitting([*wordings(aside, palette.muted), []], width - width_of(titles[-1]) - 2)
    return spread(first_fitting(titles, width - width_of(right) - 1), right, width)


def prose(text: str, width: int, palette: Palette) -> list[Line]:
    return [[Span(row, palette.muted)] for row in wrap(text, min(width, 100))]


def squeezed(lines: Sequence[Line], height: int) -> list[Line]:
    """Where there are too many rows, the blank ones go first, from the bottom."""
    kept = list(lines)
    while len(kept) > height and [] in kept:
        del kept[len(kept) - 1 - kept[::-1].index([])]
    return kept[: max(0, height)]


def halves(width: int, share: float = 0.5) -> tuple[int, int, int]:
    """The widths of a left column, the gap and a right column."""
    gap = 2 if width < 70 else 4 if width < 110 else 6
    left = round((width - gap) * share)
    return left, gap, width - gap - left


def beside(left: Sequence[Line], right: Sequence[Line], at: int) -> list[Line]:
    blank: Line = []
    return [[*fit(first, at), *second] for first, second in zip_longest(left, right, fillvalue=blank)]


def ink(colour: str, palette: Palette, texture: str = "█") -> Fill:
    return Fill(Span(texture, colour, None if palette.textured else colour), colour)


def area(colour: str, palette: Palette, texture: str = "█") -> Fill:
    """Large fills are toned down, so that the window's bar stays the brightest thing."""
    return ink(palette.faded(colour, 0.22), palette, texture)


def meter(share: float, fill: Fill, width: int, palette: Palette) -> Line:
    """A solid bar. Anything above nothing shows."""
    width = max(0, width)
    ends = edges([(share * width * 8, True)], width * 8, whole_cells=False)
    return runs(stacked([fill], ends, Fill(Span(" "), palette.background), width, RIGHTWARD))


def gauge(share: float, colour: str, width: int, palette: Palette) -> Line:
    """A thin bar on a track, for rows that stand close together."""
    whole, half = divmod(min(2 * width, max(round(2 * share * width), share > 0)), 2)
    track = "·" if palette.textured else "─"
    return [Span("━" * whole + "╸" * half, colour), Span(track * (width - whole - half), palette.border)]


def runs(cells: Sequence[Span]) -> Line:
    """Equal neighbours as one span."""
    return [
        cell if (count := len(list(run))) == 1 else Span(cell.text * count, *cell[1:]) for cell, run in groupby(cells)
    ]


def chart(
    columns: Sequence[Sequence[float]], fills: Sequence[Fill], rows: int, palette: Palette, dim_from: int | None = None
) -> list[Line]:
    """Stacked columns, whose sizes are shares of the height. Those from `dim_from` on are fainter."""
    inks = tuple(fills)
    faint = tuple(
        ink(palette.faded(fill.tone, 0.4 if palette.textured else 0.72), palette, "░" if palette.textured else "█")
        for fill in fills
    )
    drawn = []
    for index, sizes in enumerate(columns):
        ends, total = [], 0.0
        for size in sizes:
            total += size
            ends.append(min(rows * 8, max(round(total * rows * 8), total > 0)))
        bright = dim_from is None or index < dim_from
        drawn.append(_column(tuple(ends), inks if bright else faint, rows, palette.textured))
    return [runs(cells) for cells in zip(*drawn, strict=True)]


@lru_cache(maxsize=4096)
def _column(ends: tuple[int, ...], fills: tuple[Fill, ...], rows: int, textured: bool) -> Line:
    """From the top down. A cell has two colours, so it goes to the two series that have most of it."""
    cells: Line = []
    height, starts = ends[-1], (0, *ends)
    while (floor := len(cells) * 8) < height:
        sizes = [min(end, floor + 8) - max(start, floor) for start, end in zip(starts, ends, strict=False)]
        most, *others = sorted(range(len(ends)), key=lambda index: -sizes[index])
        if height < floor + 8:
            cells.append(Span(UPWARD[height - floor], fills[most].tone))
        elif sizes[most] == 8 or textured:
            cells += [fills[most].cell] * max(1, (ends[most] - floor) // 8 * (sizes[most] == 8))
        else:
            lower, upper = sorted((most, others[0]))
            eighths = round(8 * sizes[lower] / (sizes[lower] + sizes[upper]))
            cells.append(Span(UPWARD[eighths], fills[lower].tone, fills[upper].tone))
    return [Span(" ")] * (rows - len(cells)) + cells[::-1]


def with_axes(rows: Sequence[Line], top: str, bottom: str, axis: Line, palette: Palette) -> list[Line]:
    def start(label: str, glyph: str) -> Line:
        return [Span(label.rjust(AXIS_CELLS - 1), palette.muted), Span(glyph, palette.border)]

    body = [[*(start("", "│") if index else start(top, "┤")), *row] for index, row in enumerate(rows)]
    return [*body, [*start(bottom, "└"), *axis]]


def labelled_rule(labels: Sequence[tuple[int, Span]], width: int, rule: Span) -> Line:
    """Each label starts at its cell, unless an earlier one is in the way."""
    cells = [rule] * width
    taken: set[int] = set()
    for cell, label in labels:
        start = max(0, min(cell, width - len(label.text)))
        if len(label.text) <= width and taken.isdisjoint(range(start, start + len(label.text))):
            taken.update(range(start - 1, start + len(label.text) + 1))
            cells[start : start + len(label.text)] = [label, *[Span("")] * (len(label.text) - 1)]
    return [span for span in runs(cells) if span.text]


def picture(pixels: Callable[[int], Sequence[Fill]], rows: int, palette: Palette) -> list[Line]:
    """A square of 2 × `rows` pixels a side. `pixels` gives one row of them."""
    if palette.textured:
        return [runs([fill.cell for fill in pixels(2 * row + 1)]) for row in range(rows)]
    lines = []
    for row in range(rows):
        pairs = groupby(zip(pixels(2 * row), pixels(2 * row + 1), strict=True))
        lines.append([_two_pixels(upper, lower, len(list(run))) for (upper, lower), run in pairs])
    return lines


def _two_pixels(upper: Fill, lower: Fill, count: int) -> Span:
    if upper == lower:
        return Span(upper.cell.text * count, upper.tone, upper.tone)
    return Span("▄" * count, lower.tone, upper.tone)


def part_ink(part: str, palette: Palette) -> Fill:
    return ink(fill_of(part, palette).tone, palette, TEXTURES[part])


def choices(names: Sequence[str], chosen: int, action: str, palette: Palette, gap: str = " ") -> Line:
    """A row to pick from. `action` takes the index, as a format."""
    line = []
    for index, name in enumerate(names):
        span = Span(name, palette.reply, effect="reverse" if palette.textured else "bold")
        span = span if index == chosen else Span(name, palette.muted)
        line += [Span(gap * bool(index)), span._replace(action=action.format(index))]
    return line
