"""The one kind of widget: it shows rows of spans, and repaints only those that changed."""

from collections.abc import Callable
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, fit, fit_rows

Painter = Callable[[int, int], list[Line]]


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, paint: Painter, palette: Callable[[], Palette]) -> None:
        super().__init__()
        self._paint, self._palette = paint, palette
        self._painted: tuple[object, ...] = ()
        self.lines: list[Line] = []

    def on_resize(self) -> None:
        self.repaint()

    def repaint(self) -> None:
        width, height = self.size
        if not width or not height:
            return
        before, self.lines = self.lines, fit_rows(self._paint(width, height), height)
        if self._painted != (painted := (width, height, self._palette())):
            self._painted = painted
            self.refresh()
        elif changed := [Region(0, y, width, 1) for y in range(height) if self.lines[y] != before[y]]:
            self.refresh(*changed)

    def render_line(self, y: int) -> Strip:
        palette, width = self._palette(), self.size.width
        spans = fit(self.lines[y] if y < len(self.lines) else [], width)
        return Strip(
            [
                Segment(
                    span.text, _style(span.colour or palette.text, span.background or palette.background, span.effect)
                )
                for span in spans
                if span.text
            ],
            width,
        )

    def action_at(self, x: int, y: int) -> str:
        for span in self.lines[y] if 0 <= y < len(self.lines) else ():
            x -= cell_len(span.text)
            if x < 0:
                return span.action
        return ""


@lru_cache(maxsize=4096)
def _style(colour: str, background: str, effect: str) -> Style:
    return Style.parse(f"{effect} {colour} on {background}")
