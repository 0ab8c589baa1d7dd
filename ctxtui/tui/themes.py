"""Joins our themes and Textual's, and fits either to what the terminal can show."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color, Lab, rgb_to_lab
from textual.filter import LineFilter, NoColor
from textual.theme import BUILTIN_THEMES, Theme

from ctxtui.draw.ascii import asciified
from ctxtui.draw.palette import Palette, load_palette, mix, theme_files
from ctxtui.errors import CtxtuiError
from ctxtui.settings import remembered_theme

# With sixteen colours, these are the values that land on magenta, blue, yellow, green and red.
SIXTEEN = {
    True: ("#000000", "#FFFFFF", "#AAAAAA", "#FF55FF", "#5555FF", "#FFFF55", "#55FF55", "#FF5555", "#555555"),
    False: ("#FFFFFF", "#000000", "#555555", "#AA00AA", "#0000AA", "#AA5500", "#00AA00", "#AA0000", "#AAAAAA"),
}

WITHOUT_COLOUR = {
    "highlight-style": "bold underline",
    "input-cursor-text-style": "reverse",
    "input-cursor-foreground": "white",
    "input-cursor-background": "black",
}
"""The stylesheet's variables for cursors, where colour cannot show them."""


def theme_names() -> list[str]:
    """Ours and the user's first. A theme of the terminal's own colours has no values to mix."""
    return list(dict.fromkeys([*theme_files(), *(name for name, theme in BUILTIN_THEMES.items() if not theme.ansi)]))


def palette_named(name: str) -> Palette:
    if name in theme_files() or name not in theme_names():
        return load_palette(name, also=theme_names())
    theme = BUILTIN_THEMES[name]
    colours = theme.to_color_system().generate()
    ground, text, system, history, documents, reply, overflow = (
        Color.parse(colours[role]).hex6
        for role in ("background", "foreground", "accent", "primary", "warning", "success", "error")
    )
    # Many themes use one colour in two roles, and the bar needs five.
    system = mix(history, overflow, 0.5) if system in (history, documents, reply, overflow) else system
    history = Color.parse(colours["secondary"]).hex6 if history in (documents, reply) else history
    muted, track = mix(text, ground, 0.35), mix(ground, text, 0.12)
    return Palette(name, theme.dark, ground, text, muted, system, history, documents, reply, overflow, track)


def first_palette(chosen: str | None) -> Palette:
    """The theme asked for, or else the one remembered, if it is still there."""
    if chosen:
        return palette_named(chosen)
    try:
        return palette_named(remembered_theme() or "dark")
    except CtxtuiError:
        return load_palette("dark")


class Terminal(NamedTuple):
    """What a terminal can show. The defaults are everything, as in a recording."""

    colour_system: str | None = "truecolor"
    """As Rich names it."""
    no_colour: bool = False
    ascii_only: bool = False

    def fit(self, palette: Palette) -> Palette:
        if self.no_colour or self.colour_system in (None, "standard", "windows"):
            return Palette(palette.name, palette.dark, *SIXTEEN[palette.dark], textured=True)
        return palette._replace(textured=palette.textured or self.ascii_only)

    def line_filters(self) -> list[LineFilter]:
        filters: list[LineFilter] = [AsciiOnly()] if self.ascii_only else []
        if self.no_colour:
            filters.append(NoColor())
        elif self.colour_system == "256":
            filters.append(NearestOf256())
        return filters


def textual_theme(palette: Palette) -> Theme:
    return Theme(
        f"ctxtui-{palette.name}",
        primary=palette.reply,
        secondary=palette.muted,
        accent=palette.documents,
        error=palette.overflow,
        foreground=palette.text,
        background=palette.background,
        surface=palette.track,
        panel=palette.track,
        dark=palette.dark,
        # Textual would round these through another colour space, and they must equal the canvases' own.
        variables={
            "background": palette.background,
            "foreground": palette.text,
            "secondary": palette.muted,
            "border-blurred": palette.border,
            **(WITHOUT_COLOUR if palette.textured else {"highlight-style": "bold"}),
        },
    )


class AsciiOnly(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [segment._replace(text=asciified(segment.text)) for segment in segments]


class NearestOf256(LineFilter):
    """Rich rounds each channel alone, which turns a dark grey-blue into navy and a dark amber into red."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [segment._replace(style=_indexed(segment.style)) if segment.style else segment for segment in segments]


@lru_cache(maxsize=4096)
def _indexed(style: Style) -> Style:
    ink, ground = (
        _nearest(colour.triplet) if colour and colour.triplet else colour for colour in (style.color, style.bgcolor)
    )
    return style + Style.from_color(ink, ground)


@lru_cache(maxsize=1024)
def _nearest(rgb: tuple[int, int, int]) -> RichColor:
    wanted, table = rgb_to_lab(Color(*rgb)), _xterm_colours()
    return RichColor.from_ansi(min(table, key=lambda number: math.dist(table[number], wanted)))


@cache
def _xterm_colours() -> dict[int, Lab]:
    """The first sixteen are the user's own, and could be anything."""
    return {number: rgb_to_lab(Color(*RichColor.from_ansi(number).get_truecolor())) for number in range(16, 256)}
