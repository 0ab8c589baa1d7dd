"""The prompt, token by token."""

from collections.abc import Iterator
from functools import lru_cache, partial
from types import MappingProxyType
from typing import NamedTuple

from ctxtui.analysis import tokens as prompt
from ctxtui.analysis.cost.money import block_costs, spend
from ctxtui.analysis.tokens import Page, Token
from ctxtui.draw import captions
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.chrome import Hint
from ctxtui.draw.cost.heat import Heat, heat_gauge, money_heat, work_heat
from ctxtui.draw.cost.page import stand_in_for
from ctxtui.draw.format import amount, counted
from ctxtui.draw.layout import Area, assembled
from ctxtui.draw.readout import token_costs
from ctxtui.draw.spans import Box, Line, Span, boxed
from ctxtui.draw.text import plain
from ctxtui.draw.token_text import Row, cell_of, rows_of, token_at, token_facts, token_row
from ctxtui.ledger.call_window import CallWindow
from ctxtui.models.model import Model
from ctxtui.models.token_counter import TokenCounter
from ctxtui.tui.later import Later
from ctxtui.tui.state import State
from ctxtui.tui.views.view import View

HEATS = ("none", "work", "money")
FACT_ROWS = 3


class Place(NamedTuple):
    page: int
    row: int


class TokensView(View):
    title = "Tokens"
    hints = (
        Hint("h l ↑↓", "token", "slide(1)"),
        Hint("v", "heat", "view_key('v')"),
        Hint("tab", "next block", "leap(1)"),
        Hint("c", "compare", "compare"),
    )
    keys = MappingProxyType(
        {"v": "Colour by heat: work, then money, then none", "b": "Borrow an open model's layers as a stand-in"}
    )

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.other: TokenCounter | None = None
        """A second vocabulary, shown beside the first."""
        self._wanted: CallWindow | None = None
        self._ready: tuple[CallWindow, list[Page]] | None = None
        self._call: CallWindow | None = None
        self._pages: list[Page] = []
        self._page = self._token = 0
        self._top = Place(0, 0)
        self._area, self._gutter = Area(0, 0, 1, 1), 0
        self._sheet = lru_cache(maxsize=256)(self._make_sheet)
        self._heat = HEATS[0]
        self._spend, self._block_costs = Later(state, spend), Later(state, block_costs)

    def paint(self, width: int, height: int) -> list[Line]:
        palette = self.state.palette
        self._keep_up()
        left = Area(0, 1, width // 2 if self.other else width, height - 1 - FACT_ROWS)
        self._area, self._gutter = left.inside, len(amount(self.state.call.prompt, True)) + 1
        self._gutter += 2 * (self._heat != HEATS[0])
        if not self._pages:
            waiting = "This prompt is empty." if self._call else "Tokenizing…"
            return [self.thin_bar(width), *boxed(Box([[Span(waiting, palette.muted)]]), width, height - 1, palette)]
        assert self._call
        counter, token = self._call.profile.counter, self._tokens(self._page)[self._token]
        panels = [(left, boxed(self._text(counter), left.width, left.height, palette))]
        if self.other:
            right = Area(left.width, 1, width - left.width, left.height)
            panels.append((right, boxed(self._comparison(self.other, token, right.inside), *right[2:], palette)))
        call = self._call
        rough = call.parts_estimated or call.quality != "counted"
        facts = [token_facts(token, not counter.exact, palette)]
        spent = self._spend.get(self._call.profile)
        bill = spent.bills[self._call.number - 1] if spent else None
        facts += token_costs(token.position, rough, self._call.profile.model, self._stand_in, bill, width - 3, palette)
        text = assembled(panels, height - FACT_ROWS)[1:]
        return [self.thin_bar(width), *text, *([Span("  "), *line] for line in facts)]

    def key(self, key: str) -> str:
        if key == "b":
            return "choose_model" if self.state.profile.model.architecture else "choose_stand_in"
        self._heat = HEATS[(HEATS.index(self._heat) + 1) % len(HEATS)]
        return ""

    def move(self, rows: int) -> None:
        if self._pages:
            here = self._cursor_place()
            cell = cell_of(self._rows(here.page)[here.row], self._token, self.state.palette)
            *_, there = self._walk(here, rows)
            self._point(there, cell)

    def slide(self, steps: int) -> None:
        if not self._pages:
            return
        if 0 <= self._token + steps < len(self._tokens(self._page)):
            self._token += steps
        elif 0 <= self._page + steps < len(self._pages):
            self._set_cursor(self._page + steps, 0 if steps > 0 else len(self._tokens(self._page + steps)) - 1)

    def leap(self, direction: int) -> None:
        """To the start of the next or the previous block."""
        pages = self._pages
        starts = [index for index, page in enumerate(pages) if index == 0 or pages[index - 1].block != page.block]
        ahead = [start for start in starts[::direction] if ((start, 0) > (self._page, self._token)) == (direction > 0)]
        ahead = [start for start in ahead if (start, 0) != (self._page, self._token)]
        if ahead:
            self._set_cursor(ahead[0], 0)

    def press(self, x: int, y: int, dragging: bool) -> None:
        if self._pages and self._area.holds(x, y):
            *_, place = self._walk(self._top, y - self._area.y)
            self._point(place, x - self._area.x - self._gutter)

    @property
    def _stand_in(self) -> Model | None:
        return stand_in_for(self.state.profile.model, self.state.stand_in)

    def _heat_now(self) -> Heat | None:
        assert self._call
        call, palette = self._call, self.state.palette
        if self._heat == "money":
            waiting = not self._block_costs.ready(call.profile)
            return money_heat(call, self._block_costs.get(call.profile), waiting, palette)
        return work_heat(call, self._stand_in, palette) if self._heat == "work" else None

    def _keep_up(self) -> None:
        """Ask for the current call's pages, and take them when they come. The old ones show until then."""
        call = self.state.call
        if self._ready and self._ready[0] is not self._call:
            block = self._pages[self._page].block if self._pages else None
            self._call, self._pages = self._ready
            self._sheet.cache_clear()
            if self._page >= len(self._pages) or self._pages[self._page].block != block or self.state.playhead.playing:
                self._jump(self.state.selected, newest=True)
            self._token = min(self._token, len(self._tokens(self._page)) - 1) if self._pages else 0
            self._top = Place(min(self._top.page, self._page), 0)
        if self._wanted is not call and self._wanted is self._call:
            self._wanted = call
            self.state.in_background(
                lambda: setattr(self, "_ready", (call, self.state.inspector.token_pages(call.number)))
            )
        if self._pages and self.state.selected not in (None, self._block_at(self._page)):
            self._jump(self.state.selected, newest=False)

    def _jump(self, block: int | None, newest: bool) -> None:
        page = next((page for page in range(len(self._pages)) if self._block_at(page) == block), None)
        if (page is None or block is None) and newest:
            blocks = [index for index, page in enumerate(self._pages) if page.block >= 0]
            page = blocks[-1] if blocks else 0
        if page is not None and self._pages:
            content = (index for index, token in enumerate(self._tokens(page)) if token.form == "content")
            self._page, self._token, self._top = page, next(content, 0), Place(page, 0)

    def _block_at(self, page: int) -> int | None:
        block = self._pages[page].block
        return block if block >= 0 else HIDDEN if block == prompt.HIDDEN else None

    def _set_cursor(self, page: int, token: int) -> None:
        self._page, self._token, self.state.selected = page, token, self._block_at(page)

    def _point(self, place: Place, cell: int) -> None:
        self._set_cursor(place.page, token_at(self._rows(place.page)[place.row], cell, self.state.palette))

    def _make_sheet(self, page: int, width: int, vocabulary: str | None) -> tuple[list[Token], list[Row]]:
        """`vocabulary` names the second one, for its side of the screen."""
        assert self._call
        other = self.other if vocabulary else None
        tokens = self.state.inspector.tokens(self._pages[page], other)
        return tokens, rows_of(tokens, max(4, width), self.state.palette)

    def _tokens(self, page: int) -> list[Token]:
        return self._sheet(page, self._area.width - self._gutter, None)[0]

    def _rows(self, page: int) -> list[Row]:
        return self._sheet(page, self._area.width - self._gutter, None)[1]

    def _cursor_place(self) -> Place:
        return Place(self._page, sum(row.first <= self._token for row in self._rows(self._page)) - 1)

    def _walk(self, start: Place, rows: int) -> Iterator[Place]:
        """`start`, and up to `rows` rows after it, or before it if negative."""
        page, row = start.page, min(start.row, len(self._rows(start.page)) - 1)
        yield Place(page, row)
        for _ in range(abs(rows)):
            row += 1 if rows > 0 else -1
            if row < 0 and page > 0:
                page, row = page - 1, len(self._rows(page - 1)) - 1
            elif row == len(self._rows(page)) and page + 1 < len(self._pages):
                page, row = page + 1, 0
            elif not 0 <= row < len(self._rows(page)):
                return
            yield Place(page, row)

    def _text(self, counter: TokenCounter) -> Box:
        assert self._call
        palette, call, blocks = self.state.palette, self._call, self._call.profile.blocks
        height, cursor = self._area.height, self._cursor_place()
        *_, highest = self._walk(cursor, 1 - height)
        *_, lowest = self._walk(min(max(self._top, highest), cursor), height - 1)
        *_, self._top = self._walk(lowest, 1 - height)
        lines, heat = [], self._heat_now()
        for page, number in self._walk(self._top, height - 1):
            row, tokens, id = self._rows(page)[number], self._tokens(page), self._pages[page].block
            colour = palette.colour(call.part_of(blocks[id].block)) if id >= 0 else palette.muted
            first = tokens[row.first]
            position = amount(first.position - first.size + 1, call.quality != "counted").rjust(
                self._gutter - 1 - 2 * bool(heat)
            )
            level = partial(heat.level, id) if heat else None
            drawn = token_row(row, tokens, colour, self._token if page == self._page else None, palette, level)
            gauge = [heat_gauge(level(first.position), palette), Span(" ")] if level else []
            lines.append(
                [Span(position + " ", colour if number == 0 else palette.faded(palette.muted, 0.25)), *gauge, *drawn]
            )
        id, name = self._pages[self._page].block, plain(self._call.profile.tokenizer)
        what = "not in the log" if id == prompt.HIDDEN else "the reply's opening"
        if id >= 0:
            block = blocks[id]
            what = f"block {block.id} · {captions.kind_name(block)} · {amount(block.tokens, block.estimated)} tokens"
        title = Span("Tokens", palette.text, effect="bold")
        vocabulary = Span(f" · {name}{'' if counter.exact else ', a stand-in'}", palette.muted)
        asides = [[Span(what, palette.muted)], [Span(what.partition(" · ")[0], palette.muted)]]
        footer = heat.legend if heat else self._density(self._tokens(self._page))
        return Box(lines, [[title, vocabulary], [title]], asides, footer)

    def _comparison(self, other: TokenCounter, token: Token, area: Area) -> Box:
        palette = self.state.palette
        tokens, rows = self._sheet(self._page, area.width, other.count.tokenizer.name)
        cursor = sum(twin.offset <= token.offset for twin in tokens) - 1
        top = max(0, min(sum(row.first <= cursor for row in rows) - area.height // 2, len(rows) - area.height))
        lines = [token_row(row, tokens, palette.reply, cursor, palette) for row in rows[top : top + area.height]]
        title = [Span(plain(other.count.tokenizer.name), palette.text, effect="bold")]
        aside = [[Span(f"id {tokens[cursor].id}", palette.muted)]] if tokens else []
        return Box(lines, [title], aside, self._density(tokens))

    def _density(self, tokens: list[Token]) -> list[Line]:
        content = [token for token in tokens if token.form == "content"]
        if not content:
            return []
        each = sum(len(token.text) for token in content) / len(content)
        size = counted(len(content), "token")
        wordings = (f"this text: {size}, {each:.1f} characters a token", f"{size}, {each:.1f} characters each")
        return [[Span(words, self.state.palette.muted)] for words in wordings]
