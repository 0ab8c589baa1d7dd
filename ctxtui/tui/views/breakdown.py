"""Where the tokens go, and what changed between two calls."""

from collections.abc import Sequence
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from ctxtui.analysis.breakdown import GROUPINGS, Grouping, Node, accounts, changes_tree, prompt_tree
from ctxtui.analysis.inspector import Inspector
from ctxtui.analysis.outline import ORDERS, Order, OutlineRow, Path, descend, outline
from ctxtui.draw import captions
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.breakdown import Table, about, columns, heading, row_bar, table_row, trail_titles
from ctxtui.draw.chrome import Hint
from ctxtui.draw.layout import Area, assembled
from ctxtui.draw.panel import has_borders, inside, opening_rows, out_of_sight, panel, scrolled
from ctxtui.draw.spans import Box, Line, Span, first_fitting, selected, spread
from ctxtui.ledger.call_window import CallWindow
from ctxtui.tui.later import Later
from ctxtui.tui.state import State
from ctxtui.tui.views.view import View

Choice = TypeVar("Choice")

TEXT_FROM_WIDTH = 160


class Question(NamedTuple):
    call: CallWindow
    marked: int | None
    grouping: Grouping
    order: Order
    zoom: Path
    height: int


class Answer(NamedTuple):
    table: Table
    indexes: dict[Path, int]


class BreakdownView(View):
    title = "Breakdown"
    hints = (Hint("enter", "open", "enter"),)
    keys = MappingProxyType(
        {
            "g": "Group by source, tool, turn or JSON field",
            "b": "Sort by size, cost, position or name",
            "d": "Mark this call, to see what changed at another",
            "v": "View the text of the row's largest block",
        }
    )

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._grouping: Grouping = "source"
        self._order: Order = "size"
        self._marked: int | None = None
        self._zoom: Path = ()
        self._cursor: Path = ()
        self._top = 0
        self._list = Area(0, 0, 0, 0)
        self._tree = lru_cache(maxsize=1)(_tree)
        self._latest = Later(state, self._answer)

    def paint(self, width: int, height: int) -> list[Line]:
        state, palette, bordered = self.state, self.state.palette, has_borders(width, height)
        side = width * 3 // 10 if width >= TEXT_FROM_WIDTH and bordered else 0
        area = Area(0, 1, width - side, height - 2)
        room = inside(area, bordered)
        self._list = room._replace(y=room.y + 1, height=room.height - 1)
        if self._marked and self._marked > len(state.profile.calls):
            self._marked = None
        self._latest.ask(Question(state.call, self._marked, self._grouping, self._order, self._zoom, room.height - 1))
        if self._latest.done is None:
            waiting = Box([[Span("Adding up…", palette.muted)]], [[Span(self.title, palette.text, effect="bold")]])
            return [self.thin_bar(width), *panel(waiting, area, bordered, palette)]
        question, (table, _) = self._latest.done
        row = table.rows[self._index]
        panels = [(area, panel(self._table(question, table), area, bordered, palette))]
        if side:
            text = Area(area.width, 1, side, area.height)
            panels.append((text, panel(self._text(row.node, text.inside), text, bordered, palette)))
        note = first_fitting(self._note(question, table, row), width - 3)
        if not bordered and question.marked != question.call.number:
            more = Span(out_of_sight(self._top, len(table.rows), self._list.height), palette.muted)
            note = spread(self._key_line(), [more], room.width)
        return [self.thin_bar(width), *assembled(panels, height - 1)[1:], [Span(" " * room.x), *note]]

    def move(self, rows: int) -> None:
        if self._rows:
            self._point(self._rows[min(max(0, self._index + rows), len(self._rows) - 1)])

    def leap(self, direction: int) -> None:
        """To the next or the previous row of the first level."""
        ahead = self._rows[self._index + 1 :] if direction > 0 else self._rows[: self._index][::-1]
        if row := next((row for row in ahead if len(row.last) <= 1), None):
            self._point(row)

    def slide(self, steps: int) -> None:
        """Out and in."""
        if steps < 0:
            self._zoom_out()
        elif self._rows:
            self._zoom_in(self._rows[self._index])

    def enter(self) -> str:
        return "" if not self._rows or self._zoom_in(self._rows[self._index]) else self._read()

    def back(self) -> bool:
        if self._zoom_out():
            return True
        marked, self._marked = self._marked, None
        return marked is not None

    def key(self, key: str) -> str:
        if key == "v":
            return self._read()
        if key == "b":
            self._order = _after(self._order, ORDERS)
            return ""
        if key == "g":
            self._grouping = _after(self._grouping, GROUPINGS)
        else:
            self._marked = None if self._marked else self.state.call.number
        self._zoom = self._cursor = ()
        return ""

    def opens_at(self, x: int, y: int) -> bool:
        return self._list.holds(x, y) and self._top + y - self._list.y < len(self._rows)

    def press(self, x: int, y: int, dragging: bool) -> None:
        if self.opens_at(x, y):
            self._point(self._rows[self._top + y - self._list.y])

    @property
    def _rows(self) -> Sequence[OutlineRow]:
        return self._latest.done[1].table.rows if self._latest.done else ()

    @property
    def _index(self) -> int:
        """The cursor's row, or its nearest ancestor's where this call does not have it."""
        indexes = self._latest.done[1].indexes if self._latest.done else {}
        paths = (self._cursor[:length] for length in range(len(self._cursor), -1, -1))
        return next((indexes[path] for path in paths if path in indexes), 0)

    def _key_line(self) -> Line:
        palette = self.state.palette
        names = {"g": "group", "d": "unmark" if self._marked else "diff", "b": "sort", "v": "text"}
        actions = {key: f"view_key({key!r})" for key in names}
        if self._zoom:
            names["esc"], actions["esc"] = "out", "back"
        line: Line = []
        for key, does in names.items():
            line += [Span("  " * bool(line) + key, palette.text, None, "bold", actions[key])]
            line += [Span(f" {does}", palette.muted, action=actions[key])]
        return line

    def _point(self, row: OutlineRow) -> None:
        self._cursor, node = row.path, row.node
        only = node.items[0].block.id if len(node.items) == 1 else None
        self.state.selected = HIDDEN if node.kind == "hidden" and node.tokens > 0 else only

    def _zoom_in(self, row: OutlineRow) -> bool:
        if not row.last or not (row.is_rest or row.node.opens):
            return False
        self._zoom = self._cursor = row.path[:-1] if row.is_rest else row.path
        self._top = 0
        return True

    def _zoom_out(self) -> bool:
        done = self._latest.done
        # This call may not have all of the path.
        shown = self._rows[0].path if done and done[0].zoom == self._zoom else self._zoom
        self._cursor, self._zoom = shown or self._cursor, shown[:-1]
        return bool(shown)

    def _read(self) -> str:
        if not self._rows:
            return ""
        row = self._rows[self._index]
        self._point(row)
        if row.node.largest:
            self.state.selected = row.node.largest.block.id
        return "" if self.state.selected is None else "read"

    def _answer(self, question: Question) -> Answer:
        trail = descend(
            self._tree(question.call, question.marked, question.grouping, self.state.inspector), question.zoom
        )
        books = accounts(question.call.profile)
        rows = outline(trail, question.order, books, question.height)
        table = Table(trail, rows, books, question.marked is not None)
        return Answer(table, {row.path: index for index, row in enumerate(rows)})

    def _table(self, question: Question, table: Table) -> Box:
        palette, (_, _, width, height) = self.state.palette, self._list
        cells, cursor = columns(table, width), self._index
        self._top = scrolled(self._top, cursor, len(table.rows), height)
        lines = [heading(table, cells, question.order, palette)]
        for index, row in enumerate(table.rows[self._top : self._top + height], self._top):
            line = table_row(table, row, cells, palette)
            lines.append(
                [*(selected(line, palette) if index == cursor else line), *row_bar(table, row, cells.bar, palette)]
            )
        by = "JSON field" if question.grouping == "field" else question.grouping
        more = out_of_sight(self._top, len(table.rows), height)
        footer = [[*self._key_line(), Span(f"    {more}" * bool(more), palette.muted)]]
        return Box(
            lines, trail_titles(table, palette), [[Span(f"by {by}", palette.muted, action="view_key('g')")]], footer
        )

    def _note(self, question: Question, table: Table, row: OutlineRow) -> list[Line]:
        palette = self.state.palette
        if question.marked == question.call.number:
            return [[Span(f"Call {question.marked:,} is marked: ← → show what changed at another.", palette.text)]]
        return about(table, row, palette)

    def _text(self, node: Node, area: Area) -> Box:
        if node.largest is None:
            return Box([])
        palette, block = self.state.palette, node.largest.block
        title = f"{'Largest: block' if len(node.items) > 1 else 'Block'} {block.id}"
        kind = [[Span(captions.kind_name(block), palette.muted)]]
        return Box(opening_rows(block, area.width, area.height), [[Span(title, palette.text, effect="bold")]], kind)


def _tree(call: CallWindow, marked: int | None, grouping: Grouping, inspector: Inspector) -> Node:
    if marked is None:
        return prompt_tree(call, grouping)
    first, last = sorted((marked, call.number))
    return changes_tree(inspector.changes(first, inspector, last), grouping)


def _after(choice: Choice, choices: Sequence[Choice]) -> Choice:
    return choices[(choices.index(choice) + 1) % len(choices)]
