"""The legend and the budget equation."""

from ctxtui.draw.format import share, short
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, first_fitting, pad
from ctxtui.draw.stack import fill_of
from ctxtui.ledger.call_window import BAR_ORDER
from ctxtui.ledger.profile import PartName, Profile, cached_on_profile
from ctxtui.playback.motion import Figures
from ctxtui.units import amount

NAMES = {
    "hidden": ("S", "not in the log", "not in log"), "system": ("S", "system"),
    "tools": ("S", "tool definitions", "tools"), "history": ("H", "history"), "documents": ("D", "documents", "docs"),
    "tool_results": ("D", "tool results", "results"), "message": ("M", "latest message", "message"),
    "reserve": ("R", "reply reserve", "reply"), "free": (" ", "free"), "over": (" ", "over"),
}  # fmt: skip
TERMS: dict[str, tuple[PartName, ...]] = {
    "S": ("system", "tools", "hidden"), "H": ("history",), "D": ("documents", "tool_results"), "M": ("message",),
}  # fmt: skip
ENTRY_CELLS = 24


@cached_on_profile
def parts_shown(profile: Profile) -> tuple[PartName, ...]:
    """The parts that any call has, and one of each letter: the legend keeps still while calls change."""
    used = {part for part in BAR_ORDER if any(call.parts[part] for call in profile.calls)}
    used |= {parts[0] for parts in TERMS.values() if used.isdisjoint(parts)}
    return tuple(part for part in BAR_ORDER if part in used)


def legend_shape(profile: Profile, width: int) -> tuple[int, int]:
    """Its rows and columns."""
    entries = len(parts_shown(profile)) + 2
    cells = ENTRY_CELLS + 2 if width < 100 else ENTRY_CELLS + (12 if "hidden" in parts_shown(profile) else 4)
    rows = -(-entries // max(1, (width + 2) // cells))
    return rows, -(-entries // rows)


def legend(profile: Profile, figures: Figures, width: int, palette: Palette) -> list[Line]:
    entries = [(str(part), figures.parts[part], figures.estimated) for part in parts_shown(profile)]
    entries.append(("reserve", figures.reserve, False))
    if figures.window is not None:
        entries.append(("free" if figures.free >= 0 else "over", abs(figures.free), figures.total_estimated))
    rows, columns = legend_shape(profile, width)
    gap = 2 if width < 90 else 3 if width < 110 else 4
    cells = min(38, (width - gap * (columns - 1)) // columns)
    lines: list[Line] = [[] for _ in range(rows)]
    for index, (part, tokens, estimated) in enumerate(entries):
        lines[index % rows] += [
            Span(" " * gap * (index >= rows)),
            *_entry(part, tokens, estimated, figures, cells, palette),
        ]
    return lines


def equation(figures: Figures, width: int, palette: Palette) -> Line:
    choices = []
    for write in (amount, short):
        line = [Span("prompt + reply" if figures.window is None else "W", palette.text, effect="bold")]
        line.append(Span(" =" if figures.window is None else f" {write(figures.window)} =", palette.text))
        for letter, parts in TERMS.items():
            tokens = sum(figures.parts[part] for part in parts)
            line += _term(letter, write(tokens, figures.estimated), palette.colour(parts[0]), palette)
            line.append(Span(" +", palette.muted))
        line += _term("R", write(figures.reserve), palette.reply, palette)
        free = write(abs(figures.free), figures.total_estimated)
        if figures.free < 0:
            line += [Span(" −", palette.muted), *_term("over", free, palette.overflow, palette)]
        elif figures.window is not None:
            line += [Span(" +", palette.muted), *_term("free", free, palette.muted, palette)]
        choices.append(line)
    # Terms of nothing go first, each with its letter and its plus.
    last = choices[-1]
    zeros = {at + step for at, span in enumerate(last[:-3]) if span.text == " 0" and at > 2 for step in (-1, 0, 1)}
    terse = [span for at, span in enumerate(last) if at not in zeros]
    tight = [span._replace(text=span.text.replace(" ", "")) for span in terse]
    tight = [span._replace(text=" + " if span.text == "+" else span.text) for span in tight]
    tightest = [span._replace(text=span.text.strip()) for span in tight]
    return first_fitting([*choices, terse, tight, tightest], width)


def _term(letter: str, figure: str, colour: str, palette: Palette) -> Line:
    return [Span(f" {letter}", colour, effect="bold"), Span(f" {figure}", palette.text)]


def _entry(part: str, tokens: int, estimated: bool, figures: Figures, width: int, palette: Palette) -> Line:
    letter, *names = NAMES[part]
    percent = share(tokens, figures.window or figures.prompt + figures.reserve).rjust(6)
    figure = amount(tokens, estimated)
    if len(names[-1]) + len(figure) + len(percent) + 5 > width:
        figure = short(tokens, estimated)
    if len(names[-1]) + len(figure) + len(percent) + 5 > width:
        figure, percent = amount(tokens, estimated), ""
    room = width - len(figure) - len(percent) - 4
    name = next((name for name in names if len(name) < room), names[-1])
    ink = palette.overflow if part == "over" else palette.text if tokens else palette.muted
    return [
        fill_of(part, palette).cell,
        Span(f" {letter} ", palette.colour(part), effect="bold"),
        Span(pad(name, room), ink),
        Span(figure, ink),
        Span(percent, palette.muted),
    ]
