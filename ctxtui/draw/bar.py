"""The stacked bar, and the ruler under it."""

import math
from itertools import groupby
from typing import NamedTuple

from ctxtui.draw.format import short, times
from ctxtui.draw.palette import Palette, mix
from ctxtui.draw.rows import bold
from ctxtui.draw.spans import Line, Span, joined, write
from ctxtui.draw.stack import RIGHTWARD, UPWARD, Fill, edges, fill_of, stacked
from ctxtui.ledger.call_window import Extent
from ctxtui.playback.motion import SUMMARY, Frame, SliceKey
from ctxtui.units import amount

LABELS = {
    "hidden": ("not in the log", "not in log", "S"), "system": ("system", "S"), "tools": ("tools", "S"),
    "history": ("history", "H"), "documents": ("documents", "docs", "D"),
    "tool_results": ("tool results", "results", "D"), "message": ("message", "M"),
    "reply": ("reply", "R"), "reserve": ("reply", "R"), "free": ("free",),
}  # fmt: skip
FAR_OVER = 0.3
"""Past this share of the window, an overflow would be mostly out of sight, so the bar is scaled to the prompt."""


class Scale(NamedTuple):
    """Maps `tokens` to the first `track` cells. The rest of `width` is a gutter for overflow."""

    tokens: float
    track: int
    width: int
    walled: bool
    """The track is the window, and ends in the wall: the line that marks the window's end."""

    def cells(self, tokens: float) -> float:
        return tokens * self.track / self.tokens


def scale_for(frame: Frame, width: int, zoom: int | None = None) -> Scale:
    """`zoom` is a length to show in place of the window."""
    track = max(1, width - max(9, width // 9))
    if frame.window and not zoom and frame.call.overflow <= FAR_OVER * frame.window:
        return Scale(frame.window, track, width, True)
    return Scale(max(1, zoom or 0, frame.figures.prompt + frame.figures.reserve), track, width, False)


def bar(frame: Frame, scale: Scale, height: int, palette: Palette, selection: Extent | None = None) -> list[Line]:
    """The prompt and the reserve by category, as `frame` has them. `selection` is brightened."""
    keys, total = [key for key, _ in frame.slices], sum(tokens for _, tokens in frame.slices)
    sizes = [scale.cells(tokens) * 8 for _, tokens in frame.slices]
    # However small, each category shows, and a slice that is leaving takes a whole cell until it has fallen.
    last_of_category = {key.category: key for key in keys}
    least = 8 if frame.stage == "leaving" and frame.fall < 1 else 0
    shown = [
        (size, key == last_of_category[key.category]) if key.staying else (max(size, least), True)
        for key, size in zip(keys, sizes, strict=True)
    ]
    ends = edges(shown, scale.track * 8, palette.textured)
    fills = [_fill(key, size, frame, palette) for key, size in zip(keys, sizes, strict=True)]
    free = fill_of("free", palette) if frame.window else Fill(Span(" "), palette.background)
    rows = []
    for row in range(height):
        fallen = min(1.0, max(0.0, frame.fall * height - row))
        row_fills = [
            fill if key.staying else _falling(fill, fallen, palette) for key, fill in zip(keys, fills, strict=True)
        ]
        cells = stacked(row_fills, ends, free, scale.track, RIGHTWARD)
        if selection and not palette.textured:
            _brighten(cells, selection, scale, palette)
        labelled = row == (height - 1) // 2
        if labelled:
            _label(cells, keys, ends, frame, palette)
        if (wall := _inner_wall(frame, scale)) is not None:
            if row == height - 1 > 0:
                end = max(wall, math.ceil(max(ends, default=0) / 8))
                cells[wall:end] = [fill_of("over", palette).cell] * (end - wall)
            cells[wall] = Span("┃", palette.overflow, palette.background, "bold")
        rows.append(joined([*cells, *_gutter(total, frame, scale, palette, labelled)]))
    return rows


def ruler(frame: Frame, scale: Scale, palette: Palette, selection: Extent | None = None) -> Line:
    """Ticks, the selected block's extent, and the blocks that have fallen."""
    cells, tick = [Span(" ")] * scale.width, Span("", palette.muted)
    dropped = frame.fall > 0.45 and frame.fade < 1
    if not dropped and not frame.travelling:
        step = _tick_step(scale)
        for index in range(int(scale.tokens / step) + 1):
            column, label = int(scale.cells(index * step)), f"╵{short(index * step)}" if index else "0"
            if column + len(label) < scale.track - 1:
                write(cells, column, label, tick)
    end = round(frame.figures.window or 0) if scale.walled else round(scale.tokens)
    label = amount(end) if len(amount(end)) < scale.width - scale.track else short(end)
    write(cells, scale.track, f"╵{label}", Span("", palette.text if scale.walled else palette.muted))
    if (wall := _inner_wall(frame, scale)) is not None:
        label = f"╵{amount(frame.figures.window or 0)} is the window "
        label = label + " " * 4 if wall + len(label) < scale.track else "╵"
        # The spaces on each side erase the ticks nearby.
        write(cells, wall - 6, " " * 6 + label[: scale.track - wall], Span("", palette.overflow))

    def underline(extent: Extent, glyph: str, colour: str) -> None:
        first, last = _columns(extent, scale)
        write(cells, first, glyph * (last - first), Span("", colour))

    for extent in frame.fallen if dropped else ():
        underline(extent, "▚", palette.faded(palette.muted, round(frame.fade, 2)))
    for extent in frame.travelling:
        underline(extent, "▀", mix(palette.documents, palette.text, 0.4))
    if selection:
        underline(selection, "▔", palette.text)
    return joined(cells)


def _inner_wall(frame: Frame, scale: Scale) -> int | None:
    """The wall's cell, where the bar is scaled to a prompt that overflows."""
    if scale.walled or not frame.window or not frame.call.overflow or frame.window >= scale.tokens:
        return None
    return min(scale.track - 1, int(scale.cells(frame.window)))


def _columns(extent: Extent, scale: Scale) -> tuple[int, int]:
    first = min(int(scale.cells(extent.start)), scale.track - 1)
    return first, min(scale.track, max(first + 1, round(scale.cells(extent.end))))


def _tick_step(scale: Scale) -> float:
    least = max(1.0, scale.tokens * 16 / scale.track)
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 2.5 if power > 1 else 5, 5, 10) if power * factor >= least)


def _fill(key: SliceKey, eighths: float, frame: Frame, palette: Palette) -> Fill:
    """Every other turn is darker. A slice that is about to leave brightens, then turns grey."""
    colour = palette.colour(key.category)
    if key.turn % 2 == 0 and key.turn and eighths >= 12:
        colour = palette.faded(colour, 0.2)
    if key.staying or frame.mark == 0:
        return fill_of(key.category, palette, colour)
    if palette.textured:
        return Fill(Span("▚", palette.muted), palette.muted)
    if frame.mark < 0.4:
        return fill_of(key.category, palette, mix(colour, palette.text, round(frame.mark * 2, 2)))
    grey = mix(mix(colour, palette.text, 0.8), palette.muted, round((frame.mark - 0.4) / 0.6, 2))
    return Fill(Span("▚", grey, grey), grey)


def _falling(fill: Fill, fallen: float, palette: Palette) -> Fill:
    """One row of a leaving slice, of which the top share `fallen` is already empty."""
    left = round((1 - fallen) * 8)
    if left == 8:
        return fill
    if left == 0 or palette.textured:
        return Fill(Span(" "), palette.background)
    return Fill(Span(UPWARD[left], fill.tone, palette.background), palette.background)


def _brighten(cells: Line, selection: Extent, scale: Scale, palette: Palette) -> None:
    for column in range(*_columns(selection, scale)):
        cell = cells[column]
        colour, background = (mix(tone or palette.track, palette.text, 0.4) for tone in (cell.colour, cell.background))
        cells[column] = Span(cell.text, colour, background)


def _label(cells: Line, keys: list[SliceKey], ends: list[int], frame: Frame, palette: Palette) -> None:
    """Write each category's name on it, or each turn's if all of them have room."""
    starts = [0, *ends]
    slices = [index for index, key in enumerate(keys) if key.staying or not frame.fall]
    for category, run in groupby(
        slices, lambda index: "reply" if keys[index].category == "reserve" else keys[index].category
    ):
        indexes = list(run)
        turns = [index for index in indexes if keys[index].turn]
        by_turn = category == "history" and len(turns) > 1 and all(ends[i] - starts[i] >= 40 for i in turns)
        if not by_turn:
            _centre(cells, starts[indexes[0]], ends[indexes[-1]], LABELS[category], palette)
            continue
        roomy = all(ends[i] - starts[i] >= 8 * (8 + len(str(keys[i].turn))) for i in turns)
        for index in turns:
            turn = keys[index].turn
            words = ("summary", "sum") if turn == SUMMARY else (f"turn {turn}" if roomy else f"t{turn}",)
            _centre(cells, starts[index], ends[index], words, palette)
    if frame.window:
        _centre(cells, starts[-1], len(cells) * 8, LABELS["free"], palette, palette.muted)


def _centre(cells: Line, start: int, end: int, words: tuple[str, ...], palette: Palette, text_colour: str = "") -> None:
    """Write the first of `words` that fits between two eighths. It is bold unless it has a `text_colour`."""
    first, last = math.ceil(start / 8), end // 8
    word = next((word for word in words if len(word) + 2 <= last - first), None)
    if word:
        at = first + (last - first - len(word) - 2) // 2
        for column, character in enumerate(f" {word} ", at):
            under = cells[column]
            if palette.textured and not text_colour:
                cells[column] = Span(character, under.colour, None, "reverse")
                continue
            solid = under.colour == under.background or under.text in RIGHTWARD
            colour = text_colour or (palette.background if solid else palette.text)
            # A cell that two slices share keeps the colour of the larger.
            background = under.colour if under.text in RIGHTWARD[5:] else under.background
            cells[column] = Span(character, colour, background, "" if text_colour else "bold")


def _gutter(total: float, frame: Frame, scale: Scale, palette: Palette, labelled: bool) -> Line:
    """The wall and the cells after it, which show the overflow or, if the bar is zoomed, the window's size."""
    room = scale.width - scale.track - 1
    cells = [Span(" ")] * room
    if not scale.walled:
        if labelled and frame.window and _inner_wall(frame, scale) is not None:
            write(cells, 0, times(round(total / frame.window, 1)), bold("", palette.overflow))
        elif labelled and frame.figures.window:
            write(cells, 0, f"→ {short(frame.figures.window)}", Span("", palette.muted))
        return [Span(" "), *cells]
    excess = total - scale.tokens
    if excess < 0.5:
        return [Span("┃", palette.text), *cells]
    over = max(1, round(scale.cells(excess)))
    cells[:over] = [fill_of("over", palette).cell] * min(over, room)
    if over > room and labelled:
        label = f" ×{total / scale.tokens:.2g}▶" if total < scale.tokens * 10 else f" ×{short(total / scale.tokens)}▶"
        write(cells, room - len(label), label, Span("", palette.text, cells[-1].background, "bold"))
    return [Span("┃", palette.overflow), *cells]
