"""What to cut or mend in this call, largest saving first."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import NamedTuple

from ctxtui.analysis.findings import Finding
from ctxtui.analysis.inspector import Inspector
from ctxtui.analysis.labels import ToolCalls
from ctxtui.draw.bar import scale_for
from ctxtui.draw.chrome import Hint
from ctxtui.draw.findings import all_clear, block_row, explanation, finding_row, marks
from ctxtui.draw.format import counted
from ctxtui.draw.layout import Area
from ctxtui.draw.panel import has_borders, inside, opening_rows, out_of_sight, panel, scrolled
from ctxtui.draw.spans import Box, Line, Span, selected, spread
from ctxtui.draw.text import plain
from ctxtui.draw.wrap import wrapped
from ctxtui.ledger.call_window import CallWindow
from ctxtui.tui.later import Later
from ctxtui.tui.state import State
from ctxtui.tui.views.view import View

NOWHERE = Area(0, 0, 0, 0)
FEWEST_TEXT_ROWS = 3


class Answer(NamedTuple):
    findings: Sequence[Finding]
    warnings: Sequence[str]
    names: ToolCalls


class FindingsView(View):
    hints = (
        Hint("enter", "show block", "enter"),
        Hint("f", "try the fix", "view_key('f')"),
        Hint("tab", "next block", "leap(1)"),
    )
    keys = MappingProxyType({"f": "Preview the finding's fix as a what-if"})

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._latest: Later[CallWindow, Answer] = Later(state, lambda call: _answer(call, state.inspector))
        self._shown: tuple[CallWindow, Answer] | None = None
        self._row = self._top = self._block = self._block_top = 0
        self._list = self._blocks = NOWHERE

    @property
    def title(self) -> str:  # type: ignore[override]
        done = self._latest.done
        known = done and done[0] is self.state.call and len(done[1].findings)
        return f"Findings ({known})" if known else "Findings"

    def paint(self, width: int, height: int) -> list[Line]:
        state, palette, bordered = self.state, self.state.palette, has_borders(width, height)
        self._keep_up()
        head = [self.thin_bar(width)]
        self._list = self._blocks = NOWHERE
        if self._shown is None or not self._rows:
            words = all_clear() if self._shown else "Looking…"
            area = Area(0, 1, width, height - 1)
            lines = [[Span(row, palette.muted)] for row in wrapped(words, inside(area, bordered).width)]
            return [*head, *panel(Box(lines, [self._heading("Findings")]), area, bordered, palette)]
        call, answer = self._shown
        finding = self._finding
        if bordered:
            scale = scale_for(state.playhead.frame(), width - 4, state.zoom)
            still = finding and call is state.call and not state.playhead.moving
            head.append([Span("  "), *marks(call, finding.blocks if finding and still else (), scale, palette)])
        border, left = 1 + bordered, height - len(head)
        rows = self._rows + (not answer.findings)
        upper = Area(0, len(head), width, min(rows + border, max(left * 2 // 5, left - 18)))
        lower = Area(0, upper.y + upper.height, width, left - upper.height)
        self._list = inside(upper, bordered)
        detail = self._detail(call, answer, inside(lower, bordered))
        return [
            *head,
            *panel(self._listing(answer), upper, bordered, palette),
            *panel(detail, lower, bordered, palette),
        ]

    def move(self, rows: int) -> None:
        self._row = min(max(0, self._row + rows), max(0, self._rows - 1))
        self._block = self._block_top = 0
        self._select()

    def slide(self, steps: int) -> None:
        if (finding := self._finding) and finding.blocks:
            self._block = (self._block + steps) % len(finding.blocks)
            self._select()

    def leap(self, direction: int) -> None:
        self.slide(direction)

    def enter(self) -> str:
        if (finding := self._finding) is None:
            return "notes" if self._rows else ""
        return f"show({finding.blocks[self._block]})" if finding.blocks and self._is_current else ""

    def key(self, key: str) -> str:
        finding = self._finding
        return f"preview({finding.policy!r})" if finding and finding.policy and self._is_current else ""

    def opens_at(self, x: int, y: int) -> bool:
        return self._list.holds(x, y) or self._blocks.holds(x, y)

    def press(self, x: int, y: int, dragging: bool) -> None:
        if self._list.holds(x, y):
            self.move(self._top + y - self._list.y - self._row)
        elif self._blocks.holds(x, y):
            self.slide(self._block_top + y - self._blocks.y - self._block)

    @property
    def _rows(self) -> int:
        return len(self._shown[1].findings) + len(self._shown[1].warnings) if self._shown else 0

    @property
    def _finding(self) -> Finding | None:
        found = self._shown[1].findings if self._shown else ()
        return found[self._row] if self._row < len(found) else None

    @property
    def _is_current(self) -> bool:
        """Block ids hold for one profile only."""
        return self._shown is not None and self._shown[0].profile is self.state.profile

    def _select(self) -> None:
        finding = self._finding
        self.state.selected = finding.blocks[self._block] if finding and finding.blocks and self._is_current else None

    def _keep_up(self) -> None:
        """Take a new answer, with the cursor on the same finding if that is still there."""
        self._latest.ask(self.state.call)
        done, was = self._latest.done, self._finding
        if done is None or done is self._shown:
            return
        self._shown = done
        alike = [index for index, now in enumerate(done[1].findings) if was and now.rule == was.rule]
        same = [index for index in alike if was and not set(was.blocks).isdisjoint(done[1].findings[index].blocks)]
        self._row, self._block, self._block_top = [*same, *alike, 0][0], 0, 0

    def _heading(self, words: str) -> Line:
        return [Span(words, self.state.palette.text, effect="bold")]

    def _listing(self, answer: Answer) -> Box:
        palette, (_, _, width, height) = self.state.palette, self._list
        lines: list[Line] = []
        if not answer.findings:
            lines, height = [[Span(all_clear(), palette.muted)]], height - 1
            self._list = self._list._replace(y=self._list.y + 1, height=height)
        self._top = scrolled(self._top, self._row, self._rows, height)
        for index in range(self._top, min(self._rows, self._top + height)):
            chosen = index == self._row
            if index < len(answer.findings):
                line = finding_row(answer.findings[index], answer.findings[0].saves, chosen, width, palette)
            else:
                warning = Span(("▶ " if chosen else "  ") + plain(answer.warnings[index - len(answer.findings)]))
                line = spread([warning], [Span("not read", palette.overflow)], width)
            lines.append(selected(line, palette) if chosen else line)
        more = out_of_sight(self._top, self._rows, height)
        aside = [
            [Span(" · ".join(filter(None, words)), palette.muted)] for words in (["largest saving first", more], [more])
        ]
        return Box(lines, [self._heading("Findings")], aside)

    def _detail(self, call: CallWindow, answer: Answer, area: Area) -> Box:
        palette, finding = self.state.palette, self._finding
        if finding is None:
            words = (
                f"{answer.warnings[self._row - len(answer.findings)]}\nThe figures leave out what could not be read."
            )
            return Box([[Span(row)] for row in wrapped(words, area.width)], [self._heading("Damaged input")])
        lines = explanation(finding, area.width, area.height - (area.height > 4 and bool(finding.blocks)), palette)
        lines += [[]] * (area.height - len(lines) > min(2, len(finding.blocks)))
        height = min(area.height - len(lines), len(finding.blocks))
        self._blocks = Area(area.x, area.y + len(lines), area.width, height)
        self._block_top = scrolled(self._block_top, self._block, len(finding.blocks), height)
        for index in range(self._block_top, self._block_top + height):
            line = block_row(call, finding.blocks[index], answer.names, area.width, palette)
            lines.append(selected(line, palette) if index == self._block else line)
        if finding.blocks and (spare := area.height - len(lines) - 1) >= FEWEST_TEXT_ROWS:
            block = call.profile.blocks[finding.blocks[self._block]]
            lines += [[Span("─" * area.width, palette.border)], *opening_rows(block, area.width, spare, palette.muted)]
        more = out_of_sight(self._block_top, len(finding.blocks), height)
        aside = [[Span(counted(len(finding.blocks), "block"), palette.muted)]] if finding.blocks else []
        return Box(lines, [self._heading(finding.rule)], aside, [[Span(more, palette.muted)]] if more else [])


def _answer(call: CallWindow, inspector: Inspector) -> Answer:
    profile = call.profile
    return Answer(inspector.findings(call.number), profile.warnings, ToolCalls(profile.sized.blocks))
