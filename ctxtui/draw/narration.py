"""A scene's caption, and the presenter's screen."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from ctxtui.draw import captions
from ctxtui.draw.bar import bar, ruler, scale_for
from ctxtui.draw.legend import equation
from ctxtui.draw.palette import Palette, mix
from ctxtui.draw.readout import readout_line
from ctxtui.draw.spans import Line, Span, centred, clickable, first_fitting, joined, spread, width_of
from ctxtui.draw.text import plain
from ctxtui.draw.window_panel import caption
from ctxtui.draw.wrap import wrapped
from ctxtui.ledger.call_window import Extent
from ctxtui.playback.motion import Frame
from ctxtui.units import amount

LONGEST_ROW = 110


class Phrase(NamedTuple):
    text: str
    stressed: bool = False
    """A computed figure, a key or a command."""


class Narration(NamedTuple):
    title: str
    made_up: bool
    captions: Sequence[Sequence[Phrase]]
    step: int
    done: float
    """How much of this step has played."""


def caption_rows(phrases: Sequence[Phrase], width: int, palette: Palette) -> list[Line]:
    styles = Span("", palette.text, effect="bold"), Span("", palette.reply, effect="bold")
    cells = [styles[stressed]._replace(text=each) for text, stressed in phrases for each in plain(text)]
    rows = _broken("".join(cell.text for cell in cells), min(width, LONGEST_ROW))
    lines, start = [], 0
    for row in rows:
        lines.append(joined(cells[start : start + len(row.rstrip())]))
        start += len(row)
    return lines


def _broken(text: str, width: int) -> list[str]:
    """As few rows as it takes: two part at the end of a clause if they can, and more are evened out."""
    rows = list(wrapped(text, width))
    for marks in (r"[.?!] ", ": ", ", ") if len(rows) == 2 else ():
        splits = ([text[: mark.end()], text[mark.end() :]] for mark in re.finditer(marks, text))
        best = min(splits, key=lambda pair: max(map(cell_len, pair)), default=None)
        if best and max(map(cell_len, best)) <= min(width, cell_len(text) * 3 // 4):
            return best
    while len(rows) > 1 and width > 40 and len(narrower := list(wrapped(text, width - 2))) == len(rows):
        rows, width = narrower, width - 2
    return rows


def panel_height(narration: Narration, width: int, palette: Palette) -> int:
    """Enough for the longest caption, so that nothing moves from one step to the next."""
    return 2 + max(len(caption_rows(phrases, width - 6, palette)) for phrases in narration.captions)


def caption_panel(narration: Narration, width: int, height: int, palette: Palette) -> list[Line]:
    """A solid band, which tells the narrator from the app's own outlined panels."""
    rows = caption_rows(narration.captions[narration.step], width - 6, palette)
    middle = [*[[]] * ((height - 2 - len(rows)) // 2), *rows, *[[]] * height][: height - 2]
    title = [Span(f"  {plain(narration.title)} ", palette.reply)]
    place = f"{'made-up conversation · ' * narration.made_up}{narration.step + 1} of {len(narration.captions)}  "
    title.append(Span("─" * (width - width_of(title) - len(place) - 1) * palette.textured, palette.border))
    lines = [spread(title, [Span(place, palette.muted)], width), *middle, _progress(narration, width, palette)]
    ground = None if palette.textured else mix(palette.background, palette.track, 0.85)
    return [[span._replace(background=ground) for span in centred(line, width)] for line in lines]


def _progress(narration: Narration, width: int, palette: Palette) -> Line:
    """A stretch for each step, which a click goes to."""
    count = len(narration.captions)
    line: Line = []
    for step in range(count):
        gap = step > 0 and width > 3 * count
        cells = (width - 4) * (step + 1) // count - (width - 4) * step // count - gap
        done = round(cells * min(1, max(0, narration.step + narration.done - step)))
        stretch = [Span(" " * gap), Span("━" * done, palette.reply), Span("─" * (cells - done), palette.border)]
        line += clickable(stretch, f"scene_go({step})")
    return line


def presenter_rows(
    frame: Frame, zoom: int | None, lit: Extent | None, width: int, height: int, palette: Palette
) -> list[Line]:
    """A large bar and its readout, in the middle of the room."""
    margin, airy = max(1, width // 30), height >= 16
    room, call, figures = width - 2 * margin, frame.call, frame.figures
    scale = scale_for(frame, room, zoom)
    size = [Span("prompt ", palette.muted), Span(amount(figures.prompt, figures.total_estimated), effect="bold")]
    badge = Span(f" {captions.badge(call.profile, call)} ", palette.muted)
    if call.profile.origin == "what-if":
        badge = badge._replace(colour=palette.documents, effect="reverse")
    place = Span(f"  call {call.number:,} of {len(call.profile.calls):,}", palette.muted)
    above = [spread(size, [badge, place], room), *[[]] * airy]
    below = [ruler(frame, scale, palette, lit), centred(first_fitting(caption(frame, palette) or [[]], room), room)]
    for line in (equation(figures, room, palette), readout_line(frame, room, palette)):
        below += [*[[]] * airy, centred(line, room)]
    rows = max(1, min(height - len(above) - len(below) - 2 * airy, height // 2))
    lines = [*above, *bar(frame, scale, rows, palette, lit), *below]
    return [*[[]] * ((height - len(lines)) // 2), *([Span(" " * margin), *line] for line in lines)]
