"""A list in a panel: its border where there is room for one, and the rows that are in sight."""

from itertools import islice

from ctxtui.draw.layout import Area
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, boxed, first_fitting, fit, fit_rows, spread, width_of
from ctxtui.draw.wrap import wrapped
from ctxtui.ledger.profile import BlockProfile


def has_borders(width: int, height: int) -> bool:
    return width >= 80 and height >= 18


def inside(area: Area, bordered: bool) -> Area:
    return area.inside if bordered else Area(area.x + 1, area.y + 1, area.width - 2, area.height - 1)


def panel(box: Box, area: Area, bordered: bool, palette: Palette) -> list[Line]:
    """With no border, the title and the aside take one row."""
    if bordered:
        return boxed(box, area.width, area.height, palette)
    room = area.width - 2
    aside = first_fitting(box.aside, room // 2) if box.aside else []
    title = first_fitting(box.title, room - width_of(aside) - 1) if box.title else []
    lines = fit_rows([spread(title, aside, room), *box.lines], area.height)
    return [[Span(" "), *fit(line, room + 1)] for line in lines]


def opening_rows(block: BlockProfile, width: int, height: int, colour: str | None = None) -> list[Line]:
    rows = wrapped(block.text[: width * height * 2] or block.label, width)
    return [[Span(row, colour)] for row in islice(rows, height)]


def scrolled(top: int, cursor: int, rows: int, height: int) -> int:
    """The first row to show, moved as little as keeps the cursor in sight."""
    return max(0, min(max(top, cursor - height + 1), cursor, rows - height))


def out_of_sight(top: int, rows: int, height: int) -> str:
    counts = (("↑", top), ("↓", max(0, rows - top - height)))
    return "  ".join(f"{arrow} {count:,} more" for arrow, count in counts if count)
