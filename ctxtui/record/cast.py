"""Screens as an asciicast (version 2), which asciinema plays."""

import json
from collections.abc import Iterable
from itertools import groupby

from ctxtui.record.cells import Grid, Row, Shot, width_of_row

EFFECTS = {"bold": ";1", "italic": ";3", "underline": ";4", "strike": ";9"}
BEGIN, END = "\x1b[?25l\x1b[2J", "\x1b[0m\x1b[?25h"


def cast(shots: Iterable[Shot]) -> bytes:
    events: list[object] = []
    before: Grid = ()
    now = 0.0
    for grid, seconds in shots:
        changed = [(y, row) for y, row in enumerate(grid) if not before or row != before[y]]
        output = "".join(f"\x1b[{y + 1}H{_written(row)}" for y, row in changed)
        events.append([round(now, 3), "o", output if before else BEGIN + output])
        before, now = grid, now + seconds
    size = {"width": width_of_row(before[0]), "height": len(before)}
    header = {"version": 2, **size, "duration": round(now, 3), "env": {"TERM": "xterm-256color"}}
    events.append([round(now, 3), "o", END])
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (header, *events)).encode()


def _written(row: Row) -> str:
    runs = groupby(row, lambda cell: (cell.colour, cell.background, cell.effect))
    return "".join(
        f"\x1b[0;38;2;{_channels(colour)};48;2;{_channels(background)}{EFFECTS.get(effect, '')}m"
        + "".join(cell.text for cell in run)
        for (colour, background, effect), run in runs
    )


def _channels(colour: str) -> str:
    return ";".join(map(str, bytes.fromhex(colour[1:])))
