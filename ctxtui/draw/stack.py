"""Stacks fills along a row or up a column of cells, to an eighth of a cell."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.draw.palette import TEXTURES, Palette, mix
from ctxtui.draw.spans import Span

RIGHTWARD = " ▏▎▍▌▋▊▉"
UPWARD = " ▁▂▃▄▅▆▇"


class Fill(NamedTuple):
    cell: Span
    """A whole cell of it."""
    tone: str
    """Its colour in a cell that it shares."""


def fill_of(category: str, palette: Palette, colour: str | None = None) -> Fill:
    """A category's fill. A solid one keeps its texture, in its own colour, so a screen copied as text still reads."""
    colour, texture = colour or palette.colour(category), TEXTURES[category]
    if palette.textured:
        return Fill(Span(texture, palette.muted if category == "free" else colour), colour)
    if category == "free":
        return Fill(Span(texture, mix(palette.track, palette.muted, 0.2), palette.track), palette.track)
    if category in ("hidden", "over", "reserve"):
        background = palette.faded(colour, 0.62)
        return Fill(
            Span(texture, mix(background, colour, 0.5) if category == "reserve" else colour, background), background
        )
    return Fill(Span(texture, colour, colour), colour)


def edges(sizes: Sequence[tuple[float, bool]], limit: int, whole_cells: bool) -> list[int]:
    """Where each size ends, in eighths. Those marked True show however small; a cell is shared by two at most."""
    step = 8 if whole_cells else 1
    found, position, edge = [], 0.0, 0
    for size, must_show in sizes:
        position += size
        needs_room = must_show and size > 0
        wanted = max(round(position / step) * step, edge + step if needs_room else edge)
        cell_end = math.ceil(edge / 8) * 8
        if wanted < cell_end:
            wanted = cell_end if needs_room else edge
        edge = max(edge, min(wanted, limit))
        found.append(edge)
    return found


def stacked(fills: Sequence[Fill], ends: Sequence[int], rest: Fill, length: int, glyphs: str) -> list[Span]:
    """`length` cells, with each fill up to its end in eighths, then `rest`. `glyphs` are the partly filled cells."""
    cells: list[Span] = []
    start, before = 0, rest
    for fill, end in zip([*fills, rest], [*ends, length * 8], strict=True):
        if end <= start:
            continue
        if start % 8:
            cells.append(Span(glyphs[start % 8], before.tone, fill.tone))
        cells += [fill.cell] * (end // 8 - len(cells))
        start, before = end, fill
    return cells[:length]
