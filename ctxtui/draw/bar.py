"""The stacked bar, and the ruler under it."""

import math
from itertools import groupby
from typing import NamedTuple

from ctxtui.draw.format import short, times
from ctxtui.draw.palette import Palette, mix
from ctxtui.draw.spans import Line, Span, joined, write
from ctxtui.draw.stack import RIGHTWARD, UPWARD, Fill, edges, fill_of, stacked
from ctxtui.ledger.call_window import Extent
from ctxtui.playback.motion import SUMMARY, Frame, Keyframe
from ctxtui.units import amount

LABELS = {
    "hidden": ("not in the log", "not in log", "S"), "system": ("system", "S"), "tools": ("tools", "S"),
    "history": ("history", "H"), "documents": ("documents", "docs", "D"),
    "tool_results": ("tool results", "results", "D"), "message": ("message", "M"),
    "reply": ("reply", "R"), "reserve": ("reply", "R"), "free": ("free",),
}  # fmt: skip
FAR_OVER = 0.3


class Scale(NamedTuple):
    """How tokens map to cells. The wall stands after `track` cells, and the rest is a gutter for overflow."""

    tokens: float
    track: int
    width: int
    walled: bool

    def cells(self, tokens: float) -> float:
        return tokens * self.track / self.tokens


def scale_for(frame: Frame, width: int, zoom: int | None = None) -> Scale:
    """`zoom` is a length to show in place of the window."""
    track = max(1, width - max(9, width // 9))
    # Far past the wall, most of the prompt would be out of sight, so the wall comes inside instead.
    if frame.window and not zoom and frame.call.overflow <= FAR_OVER * frame.window:
        return Scale(frame.window, track, width, True)
    return Scale(max(1, zoom or 0, frame.figures.prompt + frame.figures.reserve), track, width, False)


def bar(frame: Frame, scale: Scale, height: int, palette: Palette, lit: Extent | None = None) -> list[Line]:
    keys, total = [key for key, _ in frame.slices], sum(tokens for _, tokens in frame.slices)
    sizes = [scale.cells(tokens) * 8 for _, tokens in frame.slices]
    last_of_part = [
        after is None or after.part != key.part for key, after in zip(keys, [*keys[1:], None], strict=False)
    ]
    shown = [(max(size, 8 * (not key.staying and frame.fall < 1 and frame.stage == "leaving")), last or not key.staying)
             for key, size, last in zip(keys, sizes, last_of_part, strict=True)]  # fmt: skip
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
        if lit and not palette.textured:
            _light(cells, lit, scale, palette)
        labelled = row == (height - 1) // 2
        if labelled:
            _label(cells, keys, ends, frame, palette)
        if (wall := _inner_wall(frame, scale)) is not None:
            if row == height - 1 > 0:
                end = max(wall, -(-max(ends, default=0) // 8))
                cells[wall:end] = [fill_of("over", palette).cell] * (end - wall)
            cells[wall] = Span("┃", palette.overflow, palette.background, "bold")
        rows.append(joined([*cells, *_gutter(total, frame, scale, palette, labelled)]))
    return rows


def ruler(frame: Frame, scale: Scale, palette: Palette, lit: Extent | None = None) -> Line:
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
        label = label if wall + len(label) < scale.track else "╵"
        write(
            cells,
            max(0, wall - 6),
            " " * min(6, wall) + label.ljust(len(label) + 4 * (len(label) > 1))[: scale.track - wall],
            Span("", palette.overflow),
        )
    for extent in frame.fallen if dropped else ():
        first, last = _columns(Extent(*extent), scale)
        write(cells, first, "▚" * (last - first), Span("", palette.faded(palette.muted, round(frame.fade, 2))))
    for extent in frame.travelling:
        first, last = _columns(extent, scale)
        write(cells, first, "▀" * (last - first), Span("", mix(palette.documents, palette.text, 0.4)))
    if lit:
        first, last = _columns(lit, scale)
        write(cells, first, "▔" * (last - first), Span("", palette.text))
    return joined(cells)


def _inner_wall(frame: Frame, scale: Scale) -> int | None:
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


def _fill(key: Keyframe, eighths: float, frame: Frame, palette: Palette) -> Fill:
    colour = palette.colour(key.part)
    if key.turn % 2 == 0 and key.turn and eighths >= 12:
        colour = palette.faded(colour, 0.2)
    if key.staying or frame.mark == 0:
        return fill_of(key.part, palette, colour)
    if palette.textured:
        return Fill(Span("▚", palette.muted), palette.muted)
    if frame.mark < 0.4:
        return fill_of(key.part, palette, mix(colour, palette.text, round(frame.mark * 2, 2)))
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


def _light(cells: Line, lit: Extent, scale: Scale, palette: Palette) -> None:
    for column in range(*_columns(lit, scale)):
        cell = cells[column]
        colour, ground = (mix(tone or palette.track, palette.text, 0.4) for tone in (cell.colour, cell.background))
        cells[column] = Span(cell.text, colour, ground)


def _label(cells: Line, keys: list[Keyframe], ends: list[int], frame: Frame, palette: Palette) -> None:
    starts = [0, *ends]
    slices = [index for index, key in enumerate(keys) if key.staying or not frame.fall]
    for part, run in groupby(slices, lambda index: "reply" if keys[index].part == "reserve" else keys[index].part):
        indexes = list(run)
        turns = [index for index in indexes if keys[index].turn]
        by_turn = part == "history" and len(turns) > 1 and all(ends[i] - starts[i] >= 40 for i in turns)
        if not by_turn:
            _centre(cells, starts[indexes[0]], ends[indexes[-1]], LABELS[part], palette)
        roomy = by_turn and all(ends[i] - starts[i] >= 8 * (8 + len(str(keys[i].turn))) for i in turns)
        for index in turns if by_turn else ():
            turn = keys[index].turn
            words = ("summary", "sum") if turn == SUMMARY else (f"turn {turn}" if roomy else f"t{turn}",)
            _centre(cells, starts[index], ends[index], words, palette)
    if frame.window:
        _centre(cells, starts[-1], len(cells) * 8, LABELS["free"], palette, palette.muted)


def _centre(cells: Line, start: int, end: int, words: tuple[str, ...], palette: Palette, ink: str = "") -> None:
    first, last = -(-start // 8), end // 8
    word = next((word for word in words if len(word) + 2 <= last - first), None)
    if word:
        at = first + (last - first - len(word) - 2) // 2
        for column, character in enumerate(f" {word} ", at):
            under = cells[column]
            if palette.textured and not ink:
                cells[column] = Span(character, under.colour, None, "reverse")
                continue
            solid = under.colour == under.background or under.text in RIGHTWARD
            colour = ink or (palette.background if solid else palette.text)
            # A cell that two slices share keeps the colour of the larger.
            ground = under.colour if under.text in RIGHTWARD[5:] else under.background
            cells[column] = Span(character, colour, ground, "" if ink else "bold")


def _gutter(total: float, frame: Frame, scale: Scale, palette: Palette, labelled: bool) -> Line:
    room = scale.width - scale.track - 1
    cells = [Span(" ")] * room
    if not scale.walled:
        if labelled and frame.window and _inner_wall(frame, scale) is not None:
            write(cells, 0, times(round(total / frame.window, 1)), Span("", palette.overflow, effect="bold"))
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
