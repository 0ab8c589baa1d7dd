"""Styled lines on standard output: in colour on a terminal, plain and 80 columns wide in a pipe."""

import os
import sys
from collections.abc import Iterable

from ctxtui.bundled import bundled
from ctxtui.draw.palette import Palette, read_palette
from ctxtui.draw.spans import Line, text_of

TERMINAL_COLOURS = {
    "system": "magenta", "tools": "magenta", "history": "blue", "message": "cyan", "documents": "yellow",
    "tool_results": "yellow",
}  # fmt: skip


def output_width() -> int:
    if not sys.stdout.isatty():
        return 80
    return min(120, max(60, os.get_terminal_size(sys.stdout.fileno()).columns or 80))


def output_palette() -> Palette:
    return read_palette(bundled("themes") / "dark.toml")._replace(textured=True)


def print_lines(lines: Iterable[Line]) -> None:
    if not sys.stdout.isatty():
        print("\n".join(text_of(line).rstrip() for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    # The terminal's background is unknown, so its own colours are the ones sure to read on it.
    palette = output_palette()
    styles = {palette.muted: "dim", palette.border: "dim", palette.overflow: "red", palette.reply: "green"}
    for category, colour in TERMINAL_COLOURS.items():
        styles |= dict.fromkeys((palette.colour(category), palette.faded(palette.colour(category), 0.2)), colour)
    console = Console()
    for line in lines:
        text = Text.assemble(*((span.text, f"{styles.get(span.colour or '', '')} {span.effect}") for span in line))
        text.rstrip()
        console.print(text, soft_wrap=True)
