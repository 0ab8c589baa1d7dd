"""Rows of text that several panels share: headings, named figures, paragraphs and side-by-side columns."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import wrap

from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, first_fitting, fit, spread, width_of

Wordings = str | Sequence[str]
"""One wording, or several from the fullest to the shortest. The first that fits is drawn."""


def bold(text: str, colour: str) -> Span:
    return Span(text, colour, effect="bold")


def wordings(words: Wordings, colour: str) -> list[Line]:
    return [[Span(text, colour)] for text in ([words] if isinstance(words, str) else words)]


def figure_row(names: Wordings, values: Wordings, width: int, palette: Palette, known: bool = True) -> Line:
    """A name on the left and its figure on the right."""
    labels = wordings(names, palette.muted)
    figures = wordings(values, palette.text if known else palette.muted)
    value = first_fitting(figures, width - width_of(labels[-1]) - 1)
    return spread(first_fitting(labels, width - width_of(value) - 1), value, width)


def facts(pairs: Sequence[tuple[str, str]], palette: Palette) -> Line:
    """Names and their figures along one row."""
    line: Line = []
    for name, value in pairs:
        line += [Span(f"   {name} " if line else f"{name} ", palette.muted), Span(value, palette.text)]
    return line


def heading(words: Wordings, aside: Wordings, width: int, palette: Palette) -> Line:
    """A title on the left and, if there is room, a remark on the right."""
    titles = [[span._replace(effect="bold") for span in line] for line in wordings(words, palette.text)]
    right = first_fitting([*wordings(aside, palette.muted), []], width - width_of(titles[-1]) - 2)
    return spread(first_fitting(titles, width - width_of(right) - 1), right, width)


def total_row(title: str, total: str, width: int, palette: Palette) -> Line:
    """A title, with the figure that the rows under it add up to."""
    return spread([bold(title, palette.text)], [bold(total, palette.reply)], width)


def prose(text: str, width: int, palette: Palette) -> list[Line]:
    return [[Span(row, palette.muted)] for row in wrap(text, min(width, 100))]


def blank_rows(count: int) -> list[Line]:
    return [[] for _ in range(count)]


def squeezed(lines: Sequence[Line], height: int) -> list[Line]:
    """Fit rows into `height`. Blank ones are dropped first, from the bottom."""
    kept = list(lines)
    for index in reversed(range(len(kept))):
        if len(kept) > height and not kept[index]:
            del kept[index]
    return kept[: max(0, height)]


def halves(width: int) -> tuple[int, int, int]:
    """The widths of a left column, the gap and a right column."""
    gap = 2 if width < 70 else 4 if width < 110 else 6
    left = round((width - gap) / 2)
    return left, gap, width - gap - left


def beside(left: Sequence[Line], right: Sequence[Line], at: int) -> list[Line]:
    """Two columns, of which the right one starts at cell `at`."""
    blank: Line = []
    return [[*fit(first, at), *second] for first, second in zip_longest(left, right, fillvalue=blank)]
