"""A painted screen as a grid of cells, which is what every kind of file is made from."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rich.cells import split_graphemes

from ctxtui.draw.masking import Secrets, masked
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, fit


class Cell(NamedTuple):
    text: str
    """One character, with any marks that join it."""
    width: int
    colour: str
    background: str
    effect: str


Row = tuple[Cell, ...]
Grid = tuple[Row, ...]


class Shot(NamedTuple):
    """One picture of a recording."""

    grid: Grid
    seconds: float
    """How long it stays."""


def grid_of(lines: Sequence[Line], width: int, palette: Palette, secrets: Secrets) -> Grid:
    """Secrets are masked here, so that no file can hold one."""
    return tuple(_row(tuple(line), width, palette) for line in masked(lines, secrets))


def width_of_row(row: Row) -> int:
    return sum(cell.width for cell in row)


def with_columns(row: Row) -> Iterator[tuple[int, Cell]]:
    """Each cell with the column that it starts at. A wide character takes two."""
    return zip(accumulate((cell.width for cell in row), initial=0), row, strict=False)


@lru_cache(maxsize=1024)
def _row(line: tuple[Span, ...], width: int, palette: Palette) -> Row:
    cells: list[Cell] = []
    for span in fit(line, width):
        colour, background, effect = span.colour or palette.text, span.background or palette.background, span.effect
        if effect == "reverse":
            colour, background, effect = background, colour, ""
        for start, end, size in split_graphemes(span.text)[0]:
            if size:
                cells.append(Cell(span.text[start:end], size, colour, background, effect))
            elif cells:
                cells[-1] = cells[-1]._replace(text=cells[-1].text + span.text[start:end])
    return tuple(cells)
