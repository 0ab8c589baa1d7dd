"""The findings view."""

from ctxtui.draw.spans import Line
from ctxtui.tui.views.view import View


class FindingsView(View):
    title = "Findings"

    def paint(self, width: int, height: int) -> list[Line]:
        return [self.thin_bar(width)]

    def move(self, rows: int) -> None:
        return
