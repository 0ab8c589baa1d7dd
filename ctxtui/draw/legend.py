"""The legend and the budget equation."""

import math
from collections.abc import Callable
from itertools import chain

from ctxtui.draw.format import share, short
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import bold
from ctxtui.draw.spans import Line, Span, first_fitting, pad
from ctxtui.draw.stack import fill_of
from ctxtui.ledger.call_window import BAR_ORDER
from ctxtui.ledger.profile import Category, Profile, cached_on_profile
from ctxtui.playback.motion import Figures
from ctxtui.units import amount

NAMES = {
    "hidden": ("S", "not in the log", "not in log"), "system": ("S", "system"),
    "tools": ("S", "tool definitions", "tools"), "history": ("H", "history"), "documents": ("D", "documents", "docs"),
    "tool_results": ("D", "tool results", "results"), "message": ("M", "latest message", "message"),
    "reserve": ("R", "reply reserve", "reply"), "free": (" ", "free"), "over": (" ", "over"),
}  # fmt: skip
TERMS: dict[str, tuple[Category, ...]] = {
    "S": ("system", "tools", "hidden"), "H": ("history",), "D": ("documents", "tool_results"), "M": ("message",),
}  # fmt: skip
ENTRY_CELLS = 24


@cached_on_profile
def categories_shown(profile: Profile) -> tuple[Category, ...]:
    """The categories that any call has, and one for each letter, so that the legend is the same at every call."""
    used = {category for category in BAR_ORDER if any(call.parts[category] for call in profile.calls)}
    used |= {parts[0] for parts in TERMS.values() if used.isdisjoint(parts)}
    return tuple(category for category in BAR_ORDER if category in used)


def legend_shape(profile: Profile, width: int) -> tuple[int, int]:
    """Its rows and columns."""
    entries = len(categories_shown(profile)) + 2
    cells = ENTRY_CELLS + 2 if width < 100 else ENTRY_CELLS + (12 if "hidden" in categories_shown(profile) else 4)
    rows = math.ceil(entries / max(1, (width + 2) // cells))
    return rows, math.ceil(entries / rows)


def legend(profile: Profile, figures: Figures, width: int, palette: Palette) -> list[Line]:
    """Each category's tokens and share, in columns, then the reserve and what is free."""
    entries = [(str(category), figures.parts[category], figures.estimated) for category in categories_shown(profile)]
    entries.append(("reserve", figures.reserve, False))
    if figures.window is not None:
        entries.append(("free" if figures.free >= 0 else "over", abs(figures.free), figures.total_estimated))
    rows, columns = legend_shape(profile, width)
    gap = 2 if width < 90 else 3 if width < 110 else 4
    cells = min(38, (width - gap * (columns - 1)) // columns)
    lines: list[Line] = [[] for _ in range(rows)]
    for index, (category, tokens, estimated) in enumerate(entries):
        lines[index % rows] += [Span(" " * gap), *_entry(category, tokens, estimated, figures, cells, palette)]
    return [line[1:] for line in lines]


def equation(figures: Figures, width: int, palette: Palette) -> Line:
    """`W = S + H + D + M + R + free`. To fit, it shortens its figures, then drops zeros, then spaces."""
    brief = _equation(figures, short, palette, zeros=False)
    no_spaces = [span._replace(text=span.text.replace(" ", "")) for span in brief]
    few_spaces = [span._replace(text=" + ") if span.text == "+" else span for span in no_spaces]
    whole = [_equation(figures, write, palette, zeros=True) for write in (amount, short)]
    return first_fitting([*whole, brief, few_spaces, no_spaces], width)


def _equation(figures: Figures, write: Callable[[int, bool], str], palette: Palette, *, zeros: bool) -> Line:
    def term(sign: str, letter: str, figure: str, colour: str) -> Line:
        return [Span(f" {sign}", palette.muted), bold(f" {letter}", colour), Span(f" {figure}", palette.text)]

    line = [bold("prompt + reply", palette.text), Span(" =", palette.text)]
    if figures.window is not None:
        line = [bold("W", palette.text), Span(f" {write(figures.window, False)} =", palette.text)]
    terms = []
    for letter, categories in TERMS.items():
        tokens = sum(figures.parts[category] for category in categories)
        if tokens or zeros:
            terms.append(term("+", letter, write(tokens, figures.estimated), palette.colour(categories[0])))
    if figures.reserve or zeros or figures.window is None:
        terms.append(term("+", "R", write(figures.reserve, False), palette.reply))
    free = write(abs(figures.free), figures.total_estimated)
    if figures.free < 0:
        terms.append(term("−", "over", free, palette.overflow))
    elif figures.window is not None:
        terms.append(term("+", "free", free, palette.muted))
    _first_sign, *right_side = chain.from_iterable(terms)
    return line + right_side


def _entry(category: str, tokens: int, estimated: bool, figures: Figures, width: int, palette: Palette) -> Line:
    letter, *names = NAMES[category]
    percent = share(tokens, figures.window or figures.prompt + figures.reserve).rjust(6)
    figure = amount(tokens, estimated)
    if len(names[-1]) + len(figure) + len(percent) + 5 > width:
        figure = short(tokens, estimated)
    if len(names[-1]) + len(figure) + len(percent) + 5 > width:
        figure, percent = amount(tokens, estimated), ""
    room = width - len(figure) - len(percent) - 4
    name = next((name for name in names if len(name) < room), names[-1])
    foreground = palette.text if tokens else palette.muted
    if category == "over":
        foreground = palette.overflow
    return [
        fill_of(category, palette).cell,
        Span(f" {letter} ", palette.colour(category), effect="bold"),
        Span(pad(name, room), foreground),
        Span(figure, foreground),
        Span(percent, palette.muted),
    ]
