"""The one scrolling list, and text that scrolls in it. Only the rows in sight are ever painted."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.selection import Selection

from ctxtui.draw.spans import Box, Line, text_of
from ctxtui.tui.session import Session
from ctxtui.tui.widgets.canvas import Canvas

ListPainter = Callable[[int, int, int], Box]
"""Takes the index of the first row in sight, the width and the height."""
Wrapper = Callable[[int], Sequence[Sequence[Line]]]
"""Takes a width, and gives the rows of each of a text's lines."""
Placer = Callable[[int, int], int]
"""Takes the first row in sight and the height, and gives the row that should be first."""


def keeping_in_sight(first: int, last: int, top: int, height: int) -> int:
    """The first row to show, moved as little as keeps the rows from `first` to `last` in sight."""
    return min(max(top, last - height + 1), first)


class ScrollingList(Canvas, ScrollView, can_focus=False, inherit_bindings=False):
    """Its owner holds the cursor and the keys. The wheel and the scrollbar move the rows and leave the cursor."""

    class Moved(Message):
        """It was resized or scrolled."""

    def __init__(
        self,
        session: Session,
        paint: ListPainter,
        *,
        id: str | None = None,
        classes: str | None = None,
        on_press: Callable[[int, int], object] | None = None,
        double_click: str = "",
        selectable: bool = False,
    ) -> None:
        """`on_press` takes a cell across, and the index of a row."""

        def press(x: int, y: int, dragging: bool) -> None:
            if on_press and 0 <= self.top + y < self.virtual_size.height:
                on_press(x, self.top + y)

        super().__init__(
            session,
            lambda width, height: paint(self.top, width, height),
            id=id,
            classes=classes,
            on_press=press if on_press else None,
            double_click=double_click,
            selectable=selectable,
        )
        self._owner_is_scrolling = False
        self._place: Placer | None = None
        self._placed_for: tuple[object, int] | None = None

    @property
    def inner_size(self) -> tuple[int, int]:
        width, height = self.size
        return max(0, width - self.styles.scrollbar_size_vertical), height

    @property
    def top(self) -> int:
        top, height = round(self.scroll_y), self.size.height
        # The first frame at a new height is painted before the owner hears of it.
        if self._place and self._placed_for and self._placed_for[1] != height:
            top = self._place(top, height)
        return max(0, min(top, self.virtual_size.height - height))

    def show(self, rows: int, place: Placer | None = None, anchor: object = None) -> None:
        """Set the number of rows, and redraw. It scrolls to `place` whenever `anchor` or its own height changes."""
        self._set_row_count(rows)
        self._place = place
        height = self.size.height
        if place and self._placed_for != (anchor, height):
            self._placed_for = anchor, height
            if height:
                self.scroll_to_row(place(round(self.scroll_y), height))
        self.redraw()

    def show_cursor(self, rows: int, cursor: int) -> None:
        """Set the number of rows, and scroll to the cursor whenever that moves."""
        self.show(rows, partial(keeping_in_sight, cursor, cursor), cursor)

    def show_from(self, rows: int, top: int) -> None:
        """Set the number of rows and the first in sight, for an owner that does its own placing."""
        self._set_row_count(rows)
        self.scroll_to_row(top)
        self.redraw()

    def scroll_to_row(self, row: int) -> None:
        # Not `prevent`, which would pass on to the layout that follows, and so silence its resize too.
        self._owner_is_scrolling = True
        self.scroll_to(y=row, animate=False, force=True)
        self._owner_is_scrolling = False

    def clear(self) -> None:
        self._place = self._placed_for = None
        self.show(0)

    def _set_row_count(self, rows: int) -> None:
        # In playback this changes at every frame. The scrollbar always has its column, so no layout is needed.
        if rows != self.virtual_size.height:
            self.set_reactive(ScrollView.virtual_size, Size(0, rows))
            if self.show_vertical_scrollbar:
                self.vertical_scrollbar.window_virtual_size = rows
            self.scroll_to_row(round(self.scroll_y))

    def size_changed(self) -> None:
        self.post_message(self.Moved())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if round(old_value) != round(new_value):
            # The border may say how many rows are out of sight.
            self.refresh()
            if not self._owner_is_scrolling:
                self.post_message(self.Moved())


class TextPane(ScrollingList):
    """Text that is wrapped to the pane's width, and can be selected. A copy has the text's own line breaks."""

    def __init__(self, session: Session, labels: Callable[[], Box], *, id: str | None = None) -> None:
        """`labels` gives what the border says."""
        super().__init__(session, self._paint, id=id, selectable=True)
        self._border_labels = labels
        self._wrap: Wrapper = lambda width: ()
        self._subject: object = None
        self._wrapped_to = 0
        self._wrapped: list[Line] = []
        self._line_ends: set[int] = set()

    def show_text(self, subject: object, wrap: Wrapper) -> None:
        """`wrap` is called when the width or `subject` changes."""
        if subject != self._subject:
            self._subject, self._wrap, self._wrapped_to = subject, wrap, 0
            self._wrapped, self._line_ends = [], set()
            self.scroll_to_row(0)
            if self.is_attached and self.text_selection:
                self.screen.clear_selection()
        self.rewrap()

    def rewrap(self) -> None:
        width = self.inner_size[0]
        if width and width != self._wrapped_to:
            self._wrapped_to, self._wrapped, self._line_ends = width, [], set()
            for rows in self._wrap(width):
                self._wrapped += rows
                self._line_ends.add(len(self._wrapped) - 1)
        self.show(len(self._wrapped))

    def clear(self) -> None:
        self.show_text(None, lambda width: ())

    def size_changed(self) -> None:
        self.rewrap()

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        first = selection.start.y if selection.start else 0
        last = selection.end.y if selection.end else len(self._wrapped)
        pieces = []
        for index, row in enumerate(self._wrapped[first : last + 1], first):
            start, end = selection.get_span(index) or (0, 0)
            pieces.append(text_of(row)[start : None if end == -1 else end])
            if end == -1 and index in self._line_ends:
                pieces.append("\n")
        return "".join(pieces), ""

    def _paint(self, top: int, width: int, height: int) -> Box:
        return self._border_labels()._replace(lines=self._wrapped[top : top + height])
