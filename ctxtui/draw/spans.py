"""Styled text. Nothing here is ever parsed as markup."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from rich.cells import cell_len, set_cell_size

from ctxtui.draw.palette import Palette


class Span(NamedTuple):
    text: str
    colour: str | None = None
    background: str | None = None
    effect: Literal["", "bold", "italic", "strike", "reverse", "underline"] = ""
    action: str = ""
    """The app's action for a click on it."""


Line = list[Span]


def width_of(line: Iterable[Span]) -> int:
    return sum(cell_len(span.text) for span in line)


def text_of(line: Iterable[Span]) -> str:
    return "".join(span.text for span in line)


def clip(text: str, width: int) -> str:
    if width <= 0:
        return ""
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def pad(text: str, width: int) -> str:
    text = clip(text, width)
    return text + " " * (width - cell_len(text))


def fit(line: Sequence[Span], width: int) -> Line:
    """The line in exactly `width` cells."""
    fitted: Line = []
    room = width
    for index, span in enumerate(line):
        size = cell_len(span.text)
        if size > room or (size == room and any(later.text for later in line[index + 1 :])):
            return [*fitted, span._replace(text=pad(span.text + " ", room))]
        fitted.append(span)
        room -= size
    return [*fitted, Span(" " * room)] if room > 0 else fitted


def fit_rows(lines: Sequence[Line], height: int) -> list[Line]:
    return [*lines, *[[]] * height][:height]


def spread(left: Sequence[Span], right: Sequence[Span], width: int) -> Line:
    """`right` at the right edge, and as much of `left` as fits before it."""
    room = width - width_of(right)
    return [*fit(left, room - 1), Span(" "), *right] if right and room > 0 else fit(right or left, width)


def centred(line: Sequence[Span], width: int) -> Line:
    return fit([Span(" " * max(0, (width - width_of(line)) // 2)), *line], width)


def first_fitting(choices: Sequence[Line], width: int) -> Line:
    """Choices go from the fullest wording to the shortest."""
    return next((line for line in choices if width_of(line) <= width), choices[-1])


def joined(cells: Iterable[Span]) -> Line:
    """Neighbouring cells of one style as one span."""
    return [Span("".join(cell.text for cell in run), *style) for style, run in groupby(cells, lambda cell: cell[1:])]


def write(cells: Line, at: int, text: str, style: Span) -> None:
    """Put narrow characters into a row of single cells."""
    for column, character in enumerate(text, at):
        if 0 <= column < len(cells):
            cells[column] = style._replace(text=character)


def selected(line: Sequence[Span], palette: Palette) -> Line:
    if palette.textured:
        return [span._replace(colour=palette.text, effect="reverse") for span in line]
    return [span._replace(background=span.background or palette.highlight) for span in line]


def clickable(line: Sequence[Span], action: str) -> Line:
    return [span._replace(action=span.action or action) for span in line]


class Box(NamedTuple):
    """A panel's content, and what its border says. Each caption is a list of choices, fullest first."""

    lines: Sequence[Line]
    title: Sequence[Line] = ()
    aside: Sequence[Line] = ()
    footer: Sequence[Line] = ()


def boxed(box: Box, width: int, height: int, palette: Palette) -> list[Line]:
    """The box with its border. Its content has `width` - 4 cells and `height` - 2 rows."""
    edge = palette.border
    lines = [*box.lines, *[[]] * (height - 2)][: height - 2]
    body = [[Span("│ ", edge), *fit(line, width - 4), Span(" │", edge)] for line in lines]
    return [_rule("╭╮", box.title, box.aside, width, edge), *body, _rule("╰╯", box.footer, (), width, edge)]


def _rule(corners: str, left: Sequence[Line], right: Sequence[Line], width: int, colour: str) -> Line:
    room = width - 4
    least = width_of(right[-1]) + 3 if right else 0
    start = [Span(" "), *first_fitting(left, room - 2 - least), Span(" ")] if left else []
    start = fit(start, room) if width_of(start) > room else start
    room -= width_of(start)
    end = [Span(" "), *first_fitting(right, room - 3), Span(" ")] if right else []
    end = end if 2 < width_of(end) < room else []
    dashes = Span("─" * (room - width_of(end)), colour)
    return [Span(corners[0] + "─", colour), *start, dashes, *end, Span("─" + corners[1], colour)]
