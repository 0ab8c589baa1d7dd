"""Types the next message or edits a copy of a block, under a bar that follows each keystroke."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.profile import BlockProfile
from ctxtui.tui.screens.dialogs import Dialog
from ctxtui.tui.session import Session
from ctxtui.units import amount

# The text area lays out all of its text at each keystroke.
LONGEST_EDIT = 200_000
FEWEST_ROWS = 7


class Editor(Dialog):
    """`block` is the id of the block to change a copy of, or None for the next message.

    `panel_ends` gives the rows at which the panels under the editor end, so that it cuts none in half.
    """

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+r", "revert", priority=True)]

    def __init__(self, session: Session, block: int | None, panel_ends: Callable[[], list[int]]) -> None:
        self._block, self._panel_ends = block, panel_ends
        if block is None:
            self._original = _editable(session.opening.request.scenario.message or "")
            text = _editable(session.scenario.message or "")
        else:
            recorded = session.profile.blocks[block]
            if len(recorded.text) > LONGEST_EDIT or recorded.kind == "tool_definition":
                raise CtxtuiError(f"Block {block} is a tool definition, or too long to edit here. d switches it off.")
            self._original = _editable(recorded.text)
            text = dict(session.scenario.edits).get(block, self._original)
        super().__init__(session)
        self._area = TextArea(text, highlight_cursor_line=False)
        self._area.cursor_blink = False

    def compose(self) -> ComposeResult:
        self._area.border_subtitle = "esc keep · ctrl+r undo all · the file is never written"
        yield self._area

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)
        self.sync()

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit_under_panels)

    def _fit_under_panels(self) -> None:
        room = (self.size.height - end for end in self._panel_ends())
        self._area.styles.height = min((rows for rows in room if rows >= FEWEST_ROWS), default=FEWEST_ROWS)

    def sync(self) -> None:
        """Show the text's size, as last counted."""
        title = "Next message" if self._block is None else f"A copy of block {self._block}"
        if self.session.ready and (block := self._counted_block()):
            title += f" · {amount(block.tokens, block.estimated)} tokens"
        if self._area.border_title != title:
            self._area.border_title = title

    def on_text_area_changed(self) -> None:
        with self.session.changing():
            self._apply(self._area.text)

    def action_revert(self) -> None:
        self.close_with(self._apply, self._original)

    def _apply(self, text: str) -> None:
        scenario = self.session.scenario
        if self._block is None:
            self.session.set_scenario(scenario._replace(message=text or None))
            return
        edits = {**dict(scenario.edits), self._block: text}
        if text == self._original:
            del edits[self._block]
        self.session.set_scenario(scenario._replace(edits=tuple(edits.items())))

    def _counted_block(self) -> BlockProfile | None:
        """The block as the profile on screen has it, which is a policy's copy if there is one."""
        profile, result = self.session.profile, self.session.result
        recorded = len(profile.thread.blocks)
        if self._block is None and not (result and result.request.scenario.message):
            return None
        id = recorded - 1 if self._block is None else self._block
        copies = (copy for copy in profile.blocks[recorded:] if copy.block.origin == id)
        return next(copies, profile.blocks[id]) if id < recorded else None


def _editable(text: str) -> str:
    """The text area would pass control characters to the terminal."""
    return "\n".join("\t".join(map(plain, line.split("\t"))) for line in text.split("\n"))
