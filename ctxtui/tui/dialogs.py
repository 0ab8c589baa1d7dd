"""What opens over a view: a text to read, a list to choose from, a line to type."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import ClassVar, Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, boxed, fit, selected
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.tui.canvas import Canvas
from ctxtui.tui.views.view import FAR

Value = TypeVar("Value")
Look = Callable[[], Palette]


class Field(Input):
    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, compact=True)
        self.cursor_blink = False

    def key_enter(self, event: events.Key) -> None:
        """Input's own binding goes by way of the app, by which time later keys have been typed in."""
        event.stop()
        self.post_message(self.Submitted(self, self.value))


class Pager(ModalScreen[str]):
    """Scrolls lines that are made only as they are reached. It closes with an action for the screen under it."""

    DEFAULT_CSS = """
    Pager { align: center middle; background: $background 70%; }
    Pager > Canvas { width: 100%; max-width: 124; height: 100%; margin: 1 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,enter,q,question_mark,i", "dismiss('')", priority=True),
        Binding("2", "dismiss('view(1)')"),
        Binding("up,k", "scroll_by(-1)"),
        Binding("down,j", "scroll_by(1)"),
        Binding("pageup,b", "page(-1)"),
        Binding("pagedown,space", "page(1)"),
        Binding("home,g", f"scroll_by({-FAR})"),
        Binding("end,G", f"scroll_by({FAR})"),
    ]

    def __init__(
        self, title: str, aside: Sequence[str], lines: Callable[[int], Iterator[Line]], look: Look, hint: str = ""
    ) -> None:
        super().__init__()
        self._heading, self._aside, self._make_lines, self._look, self._hint = title, aside, lines, look, hint
        self._canvas = Canvas(self._paint, look)
        self._made: list[Line] = []
        self._rest: Iterator[Line] = iter(())
        self._width = self._top = 0

    def compose(self) -> ComposeResult:
        yield self._canvas

    def action_scroll_by(self, rows: int) -> None:
        self._top = max(0, self._top + rows)
        self._canvas.repaint()

    def action_page(self, pages: int) -> None:
        self.action_scroll_by(pages * max(1, self._canvas.size.height - 3))

    def on_mouse_scroll_down(self) -> None:
        self.action_scroll_by(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_scroll_by(-3)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss("")

    def _paint(self, width: int, height: int) -> list[Line]:
        palette, rows = self._look(), height - 2
        if width != self._width:
            self._width, self._made, self._rest = width, [], self._make_lines(width - 4)
        self._made += islice(self._rest, max(0, self._top + rows + 1 - len(self._made)))
        self._top = max(0, min(self._top, len(self._made) - rows))
        more = "↑" * (self._top > 0) + "↓" * (len(self._made) > self._top + rows)
        hints = " · ".join(filter(None, [f"{more} more" if more else "", self._hint, "esc close"]))
        title = [Span(self._heading, palette.text, effect="bold")]
        asides = [[Span(words, palette.muted)] for words in self._aside]
        box = Box(self._made[self._top : self._top + rows], [title], asides, [[Span(hints, palette.muted)]])
        return boxed(box, width, height, palette)


class Choice(NamedTuple, Generic[Value]):
    value: Value
    drawn: Callable[[int], Line]
    """Its row, in a width."""


class Chooser(ModalScreen[Value | None]):
    """A list that is searched as the user types."""

    DEFAULT_CSS = """
    Chooser { align: center middle; background: $background 70%; }
    Chooser > Vertical {
        width: 100%; max-width: 124; height: 100%; margin: 1 2; padding: 0 1; background: $background;
        border: round $border-blurred; border-title-color: $foreground; border-title-style: bold;
        border-subtitle-color: $secondary; border-subtitle-align: left;
    }
    Chooser Input, Chooser Input:focus { background: $background; background-tint: $background 0%; margin-bottom: 1; }
    Chooser Canvas { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", priority=True),
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
    ]

    def __init__(
        self, title: str, placeholder: str, search: Callable[[str], Sequence[Choice[Value]]], look: Look, hint: str = ""
    ) -> None:
        super().__init__()
        self._heading, self._search, self._look = title, search, look
        self._hint = hint or "↑↓ move · enter choose · esc close"
        self._field = Field(placeholder)
        self._canvas = Canvas(self._paint, look)
        self._choices: Sequence[Choice[Value]] = ()
        self._index = self._top = 0
        self.complaint = ""

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title, frame.border_subtitle = self._heading, self._hint
            yield self._field
            yield self._canvas

    def on_mount(self) -> None:
        self.set_focus(self._field)
        self.search_again()

    def search_again(self) -> None:
        try:
            self._choices = self._search(self._field.value.strip())
        except CtxtuiError as error:
            self._choices, self.complaint = (), plain(str(error))
        self.action_move(0)

    def on_input_changed(self) -> None:
        self._index, self.complaint = 0, self.complaint if not self._field.value else ""
        self.search_again()

    def on_input_submitted(self) -> None:
        if self._choices:
            self.dismiss(self._choices[self._index].value)

    def action_move(self, rows: int) -> None:
        self._index = max(0, min(self._index + rows, len(self._choices) - 1))
        self._canvas.repaint()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss(None)
        elif event.widget is self._canvas and 0 <= (index := self._top + event.y - bool(self.complaint)) < len(
            self._choices
        ):
            self.dismiss(self._choices[index].value)

    def _paint(self, width: int, height: int) -> list[Line]:
        palette = self._look()
        lines = [[Span(self.complaint, palette.overflow)]] if self.complaint else []
        height -= len(lines)
        self._top = min(max(self._top, self._index - height + 1), self._index)
        for index, choice in enumerate(self._choices[self._top : self._top + height], self._top):
            line = fit([Span("▶ " if index == self._index else "  "), *choice.drawn(width - 2)], width)
            lines.append(selected(line, palette) if index == self._index else line)
        return lines if self._choices else [*lines, [Span("  Nothing matches.", palette.muted)]]


class Ask(ModalScreen[str | None]):
    """One line typed in place of the footer, with the view still in sight."""

    DEFAULT_CSS = """
    Ask { background: transparent; }
    Ask > Horizontal { dock: bottom; height: 1; background: $surface; }
    Ask Label { padding: 0 1; text-style: bold; color: $primary; }
    Ask Input { width: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", priority=True)]

    def __init__(self, label: str, placeholder: str) -> None:
        super().__init__()
        self._label = label
        self._field = Field(placeholder)

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Label(self._label, markup=False)
            yield self._field

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)
