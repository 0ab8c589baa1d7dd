"""Where the Window view's panels go. Width and height choose independently, and spare rows go to the blocks."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.draw.spans import Line

SMALLEST = (60, 15)


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def holds(self, x: int, y: int) -> bool:
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height

    @property
    def inside(self) -> "Area":
        """Within a box's border."""
        return Area(self.x + 2, self.y + 1, self.width - 4, self.height - 2)


class Layout(NamedTuple):
    bar_rows: int
    window: Area
    calls: Area
    readout: Area
    blocks: Area
    text: Area | None = None


def window_layout(width: int, height: int, legend_rows: int, tall_bar: bool = False) -> Layout | None:
    """None where there is no room for borders. `height` is what the header and footer leave."""
    if width < 80 or height < 20:
        return None
    bar_rows = 5 if height >= 44 else 3 if height >= 27 else 2
    bar_rows += max(0, height - bar_rows - legend_rows - 14) * tall_bar // 2
    window = Area(0, 0, width, bar_rows + legend_rows + 4)
    rest, side = height - window.height, 40 if width >= 100 else 36
    if height < 31 or rest < 17:
        rows = 9 if rest >= 17 else 7 if rest >= 13 else 6
        calls, readout = Area(0, window.height, width - side, rows), Area(width - side, window.height, side, rows)
        return Layout(bar_rows, window, calls, readout, Area(0, window.height + rows, width, rest - rows))
    calls = Area(0, window.height, width, 14 if rest >= 30 else 10 if rest >= 22 else 8)
    y, rows = calls.y + calls.height, rest - calls.height
    readout = Area(width - side, y, side, rows)
    if width < 160:
        return Layout(bar_rows, window, calls, readout, Area(0, y, width - side, rows))
    split = max(76, (width - side) * 3 // 5)
    return Layout(bar_rows, window, calls, readout, Area(0, y, split, rows), Area(split, y, width - side - split, rows))


def assembled(panels: Sequence[tuple[Area, Sequence[Line]]], height: int) -> list[Line]:
    """Panels that tile the screen, as its rows."""
    rows: list[Line] = [[] for _ in range(height)]
    for area, lines in sorted(panels, key=lambda panel: panel[0].x):
        for row, line in zip(rows[area.y :], lines, strict=False):
            row += line
    return rows
