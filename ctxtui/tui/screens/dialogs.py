"""What opens over a view: a text to read, a list to choose from, a line to type."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Label

from ctxtui.draw.spans import Box, Line, Span, fit, selected
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.scenes.names import ViewName
from ctxtui.tui.session import Session, StatusMessage
from ctxtui.tui.widgets.scrolling import ScrollingList, TextPane, Wrapper

Value = TypeVar("Value")


class Dialog(ModalScreen[None]):
    """Esc closes it, and so does a click outside it."""

    AUTO_FOCUS = "Input, TextArea"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", priority=True)]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def sync(self) -> None:
        """Catch up with the session, for a dialog that shows any of it."""

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()

    def close_with(self, apply: Callable[[Value], object], value: Value) -> None:
        if self.is_active:
            self.dismiss()
            with self.session.changing():
                apply(value)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()


class Reader(Dialog):
    """A text that scrolls, and can be selected and copied."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,q,question_mark,i", "close"),
        Binding("up,k", "scroll_rows(-1)"),
        Binding("down,j", "scroll_rows(1)"),
        Binding("pageup,b", "scroll_pages(-1)"),
        Binding("pagedown,space", "scroll_pages(1)"),
        Binding("home,g", "scroll_to_end(-1)"),
        Binding("end,G", "scroll_to_end(1)"),
        Binding("y", "copy_all"),
        Binding("2", "show_tokens"),
    ]

    def __init__(
        self, session: Session, title: str, wrap: Wrapper, *, asides: Sequence[str] = (), block_text: str | None = None
    ) -> None:
        """With `block_text`, a block is being read: `y` copies that text exactly, and `2` shows its tokens."""
        super().__init__(session)
        self._heading, self._wrap, self._asides, self._block_text = title, wrap, asides, block_text
        self._pane = TextPane(session, self._labels)
        self._pane.needs_profile = False

    def compose(self) -> ComposeResult:
        yield self._pane

    def on_mount(self) -> None:
        self._pane.show_text(self._heading, self._wrap)

    def sync(self) -> None:
        self._pane.redraw()

    def action_scroll_rows(self, rows: int) -> None:
        self._pane.scroll_to_row(self._pane.top + rows)

    def action_scroll_pages(self, pages: int) -> None:
        self.action_scroll_rows(pages * max(1, self._pane.size.height - 1))

    def action_scroll_to_end(self, direction: int) -> None:
        self.action_scroll_rows(direction * self._pane.virtual_size.height)

    def action_copy_all(self) -> None:
        if self._block_text is not None:
            with self.session.changing():
                self.app.copy_to_clipboard(self._block_text)
                self.session.status = StatusMessage("Copied the whole text")

    def action_show_tokens(self) -> None:
        if self._block_text is not None and self.session.ready:
            view: ViewName = "tokens"
            self.close_with(self.session.show_view, view)

    def _labels(self) -> Box:
        palette = self.session.palette
        keys = ["drag to select, ctrl+c to copy", "esc close"]
        if self._block_text is not None:
            keys[1:1] = ["y copy all", "2 its tokens"]
        status = self.session.status
        notice = [Span(f"{status.text} · ", palette.reply)] if status and not status.is_error else []
        return Box(
            [],
            title=[[Span(self._heading, effect="bold")]],
            aside=[[Span(words, palette.muted)] for words in self._asides],
            footer=[[*notice, Span(" · ".join(keys[start:]), palette.muted)] for start in range(len(keys))],
        )


class Choice(NamedTuple, Generic[Value]):
    value: Value
    draw: Callable[[int], Line]
    """Gives its row, in a width."""


class Chooser(Dialog, Generic[Value]):
    """A list that is searched as the user types."""

    # The text field has the focus, and would take these keys to scroll itself.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
    ]

    def __init__(
        self,
        session: Session,
        title: str,
        search: Callable[[str], Sequence[Choice[Value]]],
        chosen: Callable[[Value], object],
        *,
        placeholder: str = "type to search",
        keys: str = "↑↓ move · enter choose · esc close",
        cursor: int = 0,
        pointed_at: Callable[[Value | None], object] = lambda value: None,
    ) -> None:
        """`pointed_at` is told of the choice under the cursor, and gets None when there is none or the list closes."""
        super().__init__(session)
        self._heading, self._keys, self._search, self._chosen = title, keys, search, chosen
        self._field = text_field(placeholder)
        self._error = Label(id="error", markup=False)
        self._list = ScrollingList(session, self._paint, on_press=self._point_at)
        self._list.needs_profile = False
        self._choices: Sequence[Choice[Value]] = ()
        self._cursor, self._pointed_at = cursor, pointed_at
        self.error = ""
        """Shown over the list, until something is typed."""

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title, frame.border_subtitle = self._heading, self._keys
            yield from (self._field, self._error, *self.over_the_list(), self._list)

    def over_the_list(self) -> list[Widget]:
        return []

    def on_mount(self) -> None:
        self.search_again()

    def on_unmount(self) -> None:
        self._pointed_at(None)

    def search_again(self) -> None:
        """Once the cursor has been moved, it stays on its choice if the list changes under it."""
        held = self._choices[self._cursor].value if self._cursor and self._choices else None
        try:
            self._choices = self._search(self._field.value.strip())
        except CtxtuiError as error:
            self._choices, self.error = (), plain(str(error))
        if self._cursor:
            self._cursor = next((row for row, each in enumerate(self._choices) if each.value == held), self._cursor)
        if self.error or self._error.display:
            self._error.update(self.error)
            self._error.display = bool(self.error)
        self.action_move(0)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._cursor = 0
        if event.value:
            self.error = ""
        self.search_again()

    def on_input_submitted(self) -> None:
        self._choose()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._list and self._list.top + event.y == self._cursor:
            self._choose()

    def on_scrolling_list_moved(self) -> None:
        self.action_move(0)

    def action_move(self, rows: int) -> None:
        self._cursor = max(0, min(self._cursor + rows, len(self._choices) - 1))
        self._list.show_cursor(len(self._choices), self._cursor)
        self._pointed_at(self._choices[self._cursor].value if self._choices else None)

    def _choose(self) -> None:
        if self._choices:
            self.close_with(self._chosen, self._choices[self._cursor].value)

    def _point_at(self, x: int, row: int) -> None:
        self.action_move(row - self._cursor)

    def _paint(self, top: int, width: int, height: int) -> Box:
        palette, lines = self.session.palette, []
        for row, choice in enumerate(self._choices[top : top + height], top):
            line = fit([Span("▶ " if row == self._cursor else "  "), *choice.draw(width - 2)], width)
            lines.append(selected(line, palette) if row == self._cursor else line)
        return Box(lines or [[Span("  Nothing matches.", palette.muted)]])


class InputLine(Dialog):
    """One line typed in place of the footer, with the view still in sight."""

    def __init__(self, session: Session, label: str, placeholder: str, typed: Callable[[str], object]) -> None:
        super().__init__(session)
        self._label, self._placeholder, self._typed = label, placeholder, typed

    def compose(self) -> ComposeResult:
        yield Horizontal(Label(self._label, markup=False), text_field(self._placeholder))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.close_with(self._typed, event.value)


def text_field(placeholder: str) -> Input:
    field = Input(placeholder=placeholder, compact=True)
    field.cursor_blink = False
    return field
