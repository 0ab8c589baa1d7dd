"""The meters, charts and pixel pictures of the Cost view's pages."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby

from ctxtui.draw.palette import TEXTURES, Palette
from ctxtui.draw.rows import bold
from ctxtui.draw.spans import Line, Span
from ctxtui.draw.stack import RIGHTWARD, UPWARD, Fill, edges, fill_of, stacked

AXIS_CELLS = 9


def solid_fill(colour: str, palette: Palette, texture: str = "█") -> Fill:
    return Fill(Span(texture, colour, None if palette.textured else colour), colour)


def area(colour: str, palette: Palette, texture: str = "█") -> Fill:
    """Large fills are toned down, so that the window's bar stays the brightest thing."""
    return solid_fill(palette.faded(colour, 0.22), palette, texture)


def meter(share: float, fill: Fill, width: int, palette: Palette) -> Line:
    """A solid bar. Anything above nothing shows."""
    width = max(0, width)
    ends = edges([(share * width * 8, True)], width * 8, whole_cells=False)
    return merged(stacked([fill], ends, Fill(Span(" "), palette.background), width, RIGHTWARD))


def gauge(share: float, colour: str, width: int, palette: Palette) -> Line:
    """A thin bar on a track, for rows that stand close together."""
    whole, half = divmod(min(2 * width, _visible(2 * share * width)), 2)
    track = "·" if palette.textured else "─"
    return [Span("━" * whole + "╸" * half, colour), Span(track * (width - whole - half), palette.border)]


def _visible(size: float) -> int:
    """Rounded, but never from something to nothing."""
    return max(1, round(size)) if size > 0 else 0


def merged(cells: Sequence[Span]) -> Line:
    """Equal neighbours as one span. A chart has thousands of cells, and this is faster than `joined`."""
    return [
        cell if (count := len(list(run))) == 1 else Span(cell.text * count, *cell[1:]) for cell, run in groupby(cells)
    ]


def chart(
    columns: Sequence[Sequence[float]], fills: Sequence[Fill], rows: int, palette: Palette, dim_from: int | None = None
) -> list[Line]:
    """Stacked columns, whose sizes are shares of the height. Those from `dim_from` on are fainter."""
    fade, texture = (0.4, "░") if palette.textured else (0.72, "█")
    bright, faint = tuple(fills), tuple(solid_fill(palette.faded(fill.tone, fade), palette, texture) for fill in fills)
    drawn = []
    for index, sizes in enumerate(columns):
        ends, total = [], 0.0
        for size in sizes:
            total += size
            ends.append(min(rows * 8, _visible(total * rows * 8)))
        is_bright = dim_from is None or index < dim_from
        drawn.append(_column(tuple(ends), bright if is_bright else faint, rows, palette.textured))
    return [merged(cells) for cells in zip(*drawn, strict=True)]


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
        elif sizes[most] == 8:
            cells += [fills[most].cell] * ((ends[most] - floor) // 8)
        elif textured:
            cells.append(fills[most].cell)
        else:
            lower, upper = sorted((most, others[0]))
            eighths = round(8 * sizes[lower] / (sizes[lower] + sizes[upper]))
            cells.append(Span(UPWARD[eighths], fills[lower].tone, fills[upper].tone))
    return [Span(" ")] * (rows - len(cells)) + cells[::-1]


def plot(
    columns: Sequence[Sequence[float]],
    fills: Sequence[Fill],
    rows: int,
    palette: Palette,
    *,
    top: str,
    marks: Sequence[tuple[int, str]],
    cursor: int,
    dim_from: int | None = None,
) -> list[Line]:
    """A chart from 0 to `top` with both axes. `marks` label cells of its foot. Past the cursor it is fainter."""
    labels = [(cursor, bold("▲", palette.text)), *((cell, Span(text, palette.muted)) for cell, text in marks)]
    foot = labelled_rule(labels, len(columns), Span("─", palette.border))
    return with_axes(chart(columns, fills, rows, palette, dim_from or cursor + 1), top, "0", foot, palette)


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
    return [span for span in merged(cells) if span.text]


def picture(pixels: Callable[[int], Sequence[Fill]], rows: int, palette: Palette) -> list[Line]:
    """A square of 2 × `rows` pixels a side. `pixels` gives one row of them."""
    if palette.textured:
        return [merged([fill.cell for fill in pixels(2 * row + 1)]) for row in range(rows)]
    lines = []
    for row in range(rows):
        pairs = groupby(zip(pixels(2 * row), pixels(2 * row + 1), strict=True))
        lines.append([_two_pixels(upper, lower, len(list(run))) for (upper, lower), run in pairs])
    return lines


def _two_pixels(upper: Fill, lower: Fill, count: int) -> Span:
    if upper == lower:
        return Span(upper.cell.text * count, upper.tone, upper.tone)
    return Span("▄" * count, lower.tone, upper.tone)


def category_fill(category: str, palette: Palette) -> Fill:
    return solid_fill(fill_of(category, palette).tone, palette, TEXTURES[category])


def choices(names: Sequence[str], chosen: int, action: str, palette: Palette, gap: str = " ") -> Line:
    """A row to pick from. `action` takes the index, as a format."""
    line = []
    for index, name in enumerate(names):
        span = Span(name, palette.muted, action=action.format(index))
        if index == chosen:
            span = span._replace(colour=palette.reply, effect="reverse" if palette.textured else "bold")
        line += [Span(gap), span]
    return line[1:]
