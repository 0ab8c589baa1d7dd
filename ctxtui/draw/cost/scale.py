"""The sliders: one for a length in tokens, one for an amount of noise."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxtui.analysis.cost.attention import BASELINE_TOKENS
from ctxtui.draw.cost.charts import labelled_rule
from ctxtui.draw.format import short
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import bold
from ctxtui.draw.spans import Line, Span
from ctxtui.draw.what_if import Slider

SHORTEST = 10
UNKNOWN_WINDOW = 500_000
TRACK_START = 3
END_CELLS = 6


class LogScale(NamedTuple):
    """A logarithmic slider that may start at 0, with the values that it snaps to."""

    stops: Sequence[int]
    marks: Mapping[str, int]

    @property
    def _slider(self) -> Slider:
        return Slider(self.stops[0] + self._lift, self.stops[-1] + self._lift)

    @property
    def _lift(self) -> int:
        """Added to every value, since 0 has no logarithm."""
        return 1 if self.stops[0] == 0 else 0

    def cell(self, value: int, track: int) -> int:
        return round(self._slider.share(value + self._lift) * (track - 1))

    def value(self, cell: int, track: int) -> int:
        """A mark or a stop that is drawn in this cell, or else a round number."""
        cell = min(max(0, cell), track - 1)
        near = (stop for stop in (*self.marks.values(), *self.stops) if self.cell(stop, track) == cell)
        return next(near, self._slider.value(cell / (track - 1)) - self._lift)

    def across(self, cells: int) -> list[float]:
        """The unrounded value in each cell."""
        low, high = self._slider
        return [low * (high / low) ** (cell / (cells - 1)) - self._lift for cell in range(cells)]

    def powers_of_ten(self, cells: int) -> list[tuple[int, str]]:
        """Marks for the foot of a chart over this scale."""
        values = [10**power for power in range(len(str(self.stops[-1])))]
        return [(self.cell(value, cells), short(value)) for value in values if value >= self.stops[0]]

    def stepped(self, value: int, direction: int) -> int:
        return next((stop for stop in self.stops[::direction] if (stop - value) * direction > 0), value)

    def drawn(self, value: int, label: str, width: int, palette: Palette) -> list[Line]:
        """The track, and under it the value and the marks."""
        track = track_cells(width)
        knob = self.cell(value, track)
        ends = [Span(f"{short(self.stops[0]):>2} ", palette.muted), Span(f" {short(self.stops[-1])}", palette.muted)]
        line = self._slider.drawn(value + self._lift, track, palette.reply, palette)
        here = " · ".join([label, *(name for name, at in self.marks.items() if at == value)])
        labels = [(TRACK_START + knob - len(here) // 2, bold(here, palette.text))]
        for name, at in self.marks.items():
            cell = TRACK_START + self.cell(at, track)
            # A mark's name may stand on either side of its tick.
            sides = ((cell, f"╵{name}"), (cell - len(name), f"{name}╵"))
            free = [side for side in sides if 0 <= side[0] <= width - len(side[1]) and _is_clear(side, labels, width)]
            labels += [(start, Span(text, palette.muted)) for start, text in free[:1] if at != value]
        return [[ends[0], *line, ends[1]], labelled_rule(labels, width, Span(" "))]


def _is_clear(label: tuple[int, str], others: Sequence[tuple[int, Span]], width: int) -> bool:
    """Whether a label keeps its distance from the others."""
    start, text = label
    placed = ((max(0, min(at, width - len(span.text))), len(span.text)) for at, span in others)
    return all(start + len(text) + 2 < at or at + size + 2 < start for at, size in placed)


def track_cells(width: int) -> int:
    return width - TRACK_START - END_CELLS


def length_scale(prompt: int, window: int | None) -> LogScale:
    """Doublings of the baseline, to past the window."""
    marks = {name: tokens for name, tokens in (("prompt", prompt), ("window", window or 0)) if tokens > 0}
    stops = [SHORTEST, 30, 60, BASELINE_TOKENS // 8]
    while stops[-1] < 1.5 * max(prompt, window or UNKNOWN_WINDOW, 4 * BASELINE_TOKENS):
        stops.append(stops[-1] * 2)
    return LogScale(sorted({*stops, *marks.values()}), marks)


def noise_scale(marks: Mapping[str, int]) -> LogScale:
    most = max(4_096, *marks.values())
    return LogScale(sorted({0, *(2**power for power in range((most - 1).bit_length() + 1)), *marks.values()}), marks)
