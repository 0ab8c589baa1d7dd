"""Types a next message or edits a copy of a block, under a bar that follows each keystroke."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import TextArea


class Editor(ModalScreen[None]):
    DEFAULT_CSS = """
    Editor { background: transparent; }
    Editor > TextArea, Editor > TextArea:focus {
        dock: bottom; padding: 0 1; background: $background; border: round $accent;
        border-title-style: bold; border-subtitle-color: $secondary; border-subtitle-align: left;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", priority=True),
        Binding("ctrl+r", "revert", priority=True),
    ]

    def __init__(
        self, title: str, text: str, original: str, rows: Callable[[], int], typed: Callable[[str], object]
    ) -> None:
        super().__init__()
        self._heading, self._original, self._rows, self._typed = title, original, rows, typed
        self._area = TextArea(text, highlight_cursor_line=False)
        self._area.cursor_blink = False

    def compose(self) -> ComposeResult:
        self._area.border_subtitle = "esc keep · ctrl+r undo all · the file is never written"
        yield self._area

    def on_mount(self) -> None:
        self.set_focus(self._area)
        self.show_size("")
        self._area.move_cursor(self._area.document.end)

    def on_resize(self) -> None:
        self._area.styles.height = self._rows()

    def show_size(self, size: str) -> None:
        self._area.border_title = " · ".join(filter(None, [self._heading, size]))

    def on_text_area_changed(self) -> None:
        self._typed(self._area.text)

    def action_revert(self) -> None:
        self._typed(self._original)
        self.dismiss()
