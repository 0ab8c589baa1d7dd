"""What a page shows where a model's layers are not known: open models at the same length, any of which can stand in."""

from collections.abc import Callable, Sequence
from functools import cache

from ctxtui.draw.cost.charts import gauge, heading, prose
from ctxtui.draw.cost.format import UNPUBLISHED, layer_kinds
from ctxtui.draw.cost.page import CHOOSE, PageInput
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, clickable, pad
from ctxtui.draw.text import plain
from ctxtui.models.architecture import Architecture
from ctxtui.models.catalogue.entries import open_shelf
from ctxtui.models.model import Model

# Each design comes early, for screens with few rows.
NAMES = (
    "llama-3.1-70b", "gemma-3-27b", "deepseek-v3", "qwen3.5-27b", "gpt-oss-120b", "qwen3-8b", "llama-3.1-405b",
    "qwen3-235b-a22b", "gemma-4-e4b", "qwen3-1.7b",
)  # fmt: skip
NAME_CELLS, FIGURE_CELLS, LAYER_CELLS = 17, 15, 38


@cache
def offered() -> Sequence[Model]:
    return [model for name in NAMES if (model := open_shelf().find(name))]


def unpublished(title: str, subject: PageInput, width: int, palette: Palette) -> list[Line]:
    offer = [Span("b", palette.reply, effect="bold"), Span(" picks an open stand-in", palette.reply)]
    why = f"It depends on the layers of {plain(subject.model.name)}."
    return [heading(title, UNPUBLISHED, width, palette), *prose(why, width, palette), clickable(offer, CHOOSE)]


def for_scale(
    what: str,
    measure: Callable[[Architecture], float | None],
    write: Callable[[float], str],
    width: int,
    height: int,
    palette: Palette,
) -> list[Line]:
    """A row for each open model that has the figure, after a blank row and a heading."""
    shapes = [(index, model.name, model.architecture) for index, model in enumerate(offered()) if model.architecture]
    rows = [(value, *each) for each in shapes if (value := measure(each[2])) is not None][: max(0, height - 2)]
    if not rows:
        return []
    most, described = max(row[0] for row in rows) or 1, width >= 110
    cells = width - NAME_CELLS - FIGURE_CELLS - (LAYER_CELLS + 3) * described
    lines = [[], heading([f"For scale: {what} in open models", "For scale"], "a click picks one", width, palette)]
    for value, index, name, architecture in sorted(rows, reverse=True):
        line = [Span(pad(name, NAME_CELLS), palette.text), *gauge(value / most, palette.reply, cells, palette)]
        line.append(Span(write(value).rjust(FIGURE_CELLS), palette.text))
        line += [Span("   " + ", ".join(layer_kinds(architecture)), palette.muted)] * described
        lines += [[]] * (height >= 2 * len(rows) + 2)
        lines.append(clickable(line, f"use_stand_in({index})"))
    return lines
