"""Styled text. Nothing here is ever parsed as markup."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from rich.cells import cell_len, set_cell_size

from ctxtui.draw.palette import Palette

Effect = Literal["reverse", "bold", "italic", "strike", "underline"]
EFFECTS: tuple[Effect, ...] = get_args(Effect)


class Span(NamedTuple):
    text: str
    colour: str | None = None
    background: str | None = None
    effect: Effect | Literal[""] = ""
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
    return [*lines[:height], *([] for _ in range(height - len(lines)))]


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


def highlighted(line: Sequence[Span], start: int, end: int) -> Line:
    """The line with its characters from `start` to `end` shown as selected text. An `end` of -1 is the line's."""
    spans: Line = []
    end = len(text_of(line)) if end == -1 else end
    for span in line:
        first, last = max(0, start), max(0, end)
        before, within, after = span.text[:first], span.text[first:last], span.text[last:]
        spans += [span._replace(text=before), Span(within, effect="reverse"), span._replace(text=after)]
        start, end = start - len(span.text), end - len(span.text)
    return spans


def clickable(line: Sequence[Span], action: str) -> Line:
    return [span._replace(action=span.action or action) for span in line]


class Box(NamedTuple):
    """A panel's content, and what its border says. Each caption is a list of choices, fullest first."""

    lines: Sequence[Line]
    title: Sequence[Line] = ()
    aside: Sequence[Line] = ()
    footer: Sequence[Line] = ()


def border_label(left: Sequence[Line], right: Sequence[Line], width: int, palette: Palette) -> Line:
    """What a border says, in at most `width` cells: a title, and an aside at the far end if there is room."""
    least = width_of(right[-1]) + 3 if right else 0
    start = first_fitting(left, width - least) if left else []
    if width_of(start) > width:
        return fit(start, width)
    end = first_fitting(right, width - width_of(start) - 3) if right else []
    dashes = width - width_of(start) - width_of(end) - 2
    if not width_of(end) or dashes < 1:
        return start if width_of(start) else []
    return [*start, Span(f" {'─' * dashes} ", palette.border), *end]


def out_of_sight(top: int, rows: int, height: int) -> str:
    """How many rows of a list lie above and below those in sight."""
    counts = (("↑", top), ("↓", max(0, rows - top - height)))
    return "  ".join(f"{arrow} {count:,} more" for arrow, count in counts if count)
