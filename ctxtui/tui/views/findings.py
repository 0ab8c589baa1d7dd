"""What to cut or mend in this call, largest saving first."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType

from ctxtui.analysis.findings import Finding
from ctxtui.analysis.inspector import Inspector
from ctxtui.analysis.labels import ToolCalls
from ctxtui.draw.findings import all_clear, block_row, explanation, finding_row, marks, warning_row
from ctxtui.draw.spans import Box, Line, Span, out_of_sight, selected
from ctxtui.draw.wrap import wrapped
from ctxtui.ledger.call_window import CallWindow
from ctxtui.policies.policy import parse_policy
from ctxtui.tui.background import Background, Latest
from ctxtui.tui.keys import key, list_keys
from ctxtui.tui.views.view import View, clamp
from ctxtui.tui.widgets.canvas import Canvas
from ctxtui.tui.widgets.panels import Bar, BlockPreview
from ctxtui.tui.widgets.scrolling import ScrollingList
from ctxtui.units import counted

FEWEST_PREVIEW_ROWS = 4


class CallFindings(NamedTuple):
    call: CallWindow
    findings: Sequence[Finding]
    warnings: Sequence[str]
    tool_calls: ToolCalls


class FindingsView(View):
    NAME = "findings"
    TITLE = "Findings"
    BINDINGS: ClassVar[list[BindingType]] = [
        *list_keys("finding", ""),
        key("enter", "show_block", "Show the block in the Window view", "show block"),
        key("f", "preview_fix", "Preview the finding's fix as a what-if", "try the fix"),
        key("tab,l,shift+right", "move_block(1)", "The finding's next block", "next block"),
        key("shift+tab,h,shift+left", "move_block(-1)", "The finding's previous block"),
    ]

    def __init__(self, background: Background) -> None:
        super().__init__(background)
        session = self.session
        self._latest: Latest[CallWindow, CallFindings] = Latest(background)
        self._shown: CallFindings | None = None
        self._bar = Bar(session)
        self._marks = Canvas(session, self._paint_marks, id="marks")
        self._list = ScrollingList(
            session,
            self._paint_list,
            id="finding-list",
            classes="panel",
            on_press=self._point_at,
            double_click="show_block",
        )
        self._explanation = Canvas(session, self._paint_explanation, id="explanation", selectable=True)
        self._blocks = ScrollingList(
            session, self._paint_blocks, id="finding-blocks", on_press=self._point_at_block, double_click="show_block"
        )
        self._preview = BlockPreview(session)
        parts = self._explanation, self._blocks, self._preview
        self._detail = Canvas(session, self._paint_detail, *parts, id="finding", classes="panel frame")

    @property
    def tab_title(self) -> str:
        current = self._latest.get(self.session.call) if self.session.ready else None
        return f"{self.TITLE} ({len(current.findings)})" if current and current.findings else self.TITLE

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._marks, self._list, self._detail)

    def sync(self) -> None:
        session, state = self.session, self.session.state.findings
        self._latest.request(session.call, partial(_look_at, session.call, session.inspector))
        if self._latest.value is not self._shown:
            self._take(self._latest.value)
        finding = self._finding
        ids = finding.blocks if finding else ()
        self._arrange(len(ids))
        self._list.show_cursor(self._row_count, state.row)
        self._blocks.show_cursor(len(ids), state.block)
        self._preview.show_block(self._shown.call.profile.blocks[ids[state.block]] if self._shown and ids else None)
        self.redraw(self._bar, self._marks, self._detail, self._explanation)

    def forget(self) -> None:
        self._latest.clear()
        self._shown = None
        self._preview.clear()

    def action_move(self, rows: int) -> None:
        state = self.session.state.findings
        state.row, state.block = clamp(state.row + rows, self._row_count), 0
        self.session.state.selected = self._chosen_block

    def action_move_block(self, step: int) -> None:
        if (finding := self._finding) and finding.blocks:
            state = self.session.state.findings
            state.block = (state.block + step) % len(finding.blocks)
            self.session.state.selected = self._chosen_block

    async def action_show_block(self) -> None:
        if self._chosen_block is not None:
            self.session.show_block(self._chosen_block)
        elif self._finding is None and self._row_count:
            await self.run_action("screen.read_notes")

    def action_preview_fix(self) -> None:
        """A fix goes before the policy in force, so that it frees room before anything is forgotten."""
        session, finding = self.session, self._finding
        if finding and finding.policy and self._is_current:
            session.set_policy(parse_policy(finding.policy).then(session.policy))
            session.state.view = "what-if"

    @property
    def _row_count(self) -> int:
        return len(self._shown.findings) + len(self._shown.warnings) if self._shown else 0

    @property
    def _finding(self) -> Finding | None:
        """None on a warning's row."""
        found, row = self._shown.findings if self._shown else (), self.session.state.findings.row
        return found[row] if row < len(found) else None

    @property
    def _is_current(self) -> bool:
        """Block ids hold for one profile only."""
        return self._shown is not None and self._shown.call.profile is self.session.profile

    @property
    def _chosen_block(self) -> int | None:
        finding = self._finding
        return (
            finding.blocks[self.session.state.findings.block]
            if finding and finding.blocks and self._is_current
            else None
        )

    def _take(self, found: CallFindings | None) -> None:
        """Show new findings, with the cursor on the same one if that is still there, or else on one of its rule."""
        was, state, self._shown = self._finding, self.session.state.findings, found
        state.row = state.block = 0
        if was and found:
            alike = [row for row, finding in enumerate(found.findings) if finding.rule == was.rule]
            same = [row for row in alike if set(was.blocks) & set(found.findings[row].blocks)]
            state.row = next(iter(same or alike), 0)

    def _arrange(self, block_count: int) -> None:
        """Share out the rows: the list first, up to a limit, then the explanation, the blocks and their text."""
        width, height = self.room
        border = 2 if self._list.has_border else 1
        height -= 1 + self._marks.display
        self._detail.display = self._row_count > 0
        rows = max(self._row_count + (self._shown is not None and not self._shown.findings), 1)
        list_height = min(rows + border, max(height * 2 // 5, height - 18)) if self._row_count else height
        room = height - list_height - border
        explained = len(self._explain(width - 2 * border, room - (room > 4 and block_count > 0)))
        explained += room - explained > min(2, block_count)
        listed = clamp(block_count, room - explained + 1)
        self._list.styles.height, self._explanation.styles.height, self._blocks.styles.height = (
            list_height,
            explained,
            listed,
        )
        self._preview.display = block_count > 0 and room - explained - listed >= FEWEST_PREVIEW_ROWS

    def _point_at(self, x: int, row: int) -> None:
        self.action_move(row - self.session.state.findings.row)

    def _point_at_block(self, x: int, row: int) -> None:
        self.action_move_block(row - self.session.state.findings.block)

    def _paint_marks(self, width: int, height: int) -> Box:
        session, finding = self.session, self._finding
        if not (finding and self._shown and self._shown.call is session.call) or session.playhead.moving:
            return Box([])
        return Box([marks(session.call, finding.blocks, self._bar.scale(width), session.palette)])

    def _paint_list(self, top: int, width: int, height: int) -> Box:
        shown, palette, cursor = self._shown, self.session.palette, self.session.state.findings.row
        title = [[Span(self.TITLE, effect="bold")]]
        if shown is None or not self._row_count:
            return Box(
                [[Span(row, palette.muted)] for row in wrapped(all_clear() if shown else "Looking…", width)], title
            )
        most = max((finding.saves for finding in shown.findings), default=0)
        lines = []
        for row in range(top, min(top + height, self._row_count)):
            if row < len(shown.findings):
                line = finding_row(shown.findings[row], most, row == cursor, width, palette)
            else:
                line = warning_row(shown.warnings[row - len(shown.findings)], row == cursor, width, palette)
            lines.append(selected(line, palette) if row == cursor else line)
        if not shown.findings:
            lines.append([Span("  No findings in what was read.", palette.muted)])
        more = out_of_sight(top, self._row_count, height)
        asides = [" · ".join(filter(None, ["largest saving first", more])), more]
        return Box(lines, title, [[Span(words, palette.muted)] for words in asides])

    def _paint_detail(self, width: int, height: int) -> Box:
        finding, palette = self._finding, self.session.palette
        if finding is None:
            return Box([], [[Span("Damaged input", effect="bold")]])
        count = counted(len(finding.blocks), "block") if finding.blocks else ""
        more = out_of_sight(self._blocks.top, len(finding.blocks), self._blocks.size.height)
        return Box(
            [], [[Span(finding.rule, effect="bold")]], [[Span(count, palette.muted)]], [[Span(more, palette.muted)]]
        )

    def _explain(self, width: int, height: int) -> list[Line]:
        if self._finding:
            return explanation(self._finding, width, height, self.session.palette)
        if self._shown is None or not self._row_count:
            return []
        warning = self._shown.warnings[self.session.state.findings.row - len(self._shown.findings)]
        return [[Span(row)] for row in wrapped(f"{warning}\nThe figures leave out what could not be read.", width)]

    def _paint_explanation(self, width: int, height: int) -> Box:
        return Box(self._explain(width, height))

    def _paint_blocks(self, top: int, width: int, height: int) -> Box:
        shown, finding, palette = self._shown, self._finding, self.session.palette
        if shown is None or finding is None:
            return Box([])
        lines = []
        for row, id in enumerate(finding.blocks[top : top + height], top):
            line = block_row(shown.call, id, shown.tool_calls, width, palette)
            lines.append(selected(line, palette) if row == self.session.state.findings.block else line)
        return Box(lines)


def _look_at(call: CallWindow, inspector: Inspector) -> CallFindings:
    profile = call.profile
    return CallFindings(call, inspector.findings(call.number), profile.warnings, ToolCalls(profile.sized.blocks))
