"""The prompt, token by token."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar, get_args

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal

from ctxtui.analysis import tokens as prompt_tokens
from ctxtui.analysis.cost.money import Spend, block_costs, spend
from ctxtui.analysis.tokens import Stretches, Token
from ctxtui.draw import captions
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.cost.heat import Heat, heat_gauge, money_heat, work_heat
from ctxtui.draw.cost.page import stand_in_for
from ctxtui.draw.readout import token_costs
from ctxtui.draw.spans import Box, Line, Span
from ctxtui.draw.text import plain
from ctxtui.draw.token_text import cell_of, density_captions, token_at, token_facts, token_row, with_unused_key
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import Profile
from ctxtui.tui.background import Background, Latest
from ctxtui.tui.keys import key, list_keys
from ctxtui.tui.state import HeatName
from ctxtui.tui.views.token_sheet import Place, PromptPages, TokenSheet
from ctxtui.tui.views.view import View, after, clamp
from ctxtui.tui.widgets.canvas import Canvas
from ctxtui.tui.widgets.panels import Bar
from ctxtui.tui.widgets.scrolling import ScrollingList
from ctxtui.units import amount

# A turn of the wheel must land on rows whose places are exact.
MEASURED_MARGIN = 6


class TokensView(View):
    NAME = "tokens"
    TITLE = "Tokens"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("l,shift+right", "move_token(1)", "Next token", "token", "h l ↑↓"),
        key("h,shift+left", "move_token(-1)", "Previous token"),
        *list_keys("row of tokens", ""),
        key("v", "next_heat", "Colour by heat: work, then money, then none", "heat"),
        key("tab", "move_block(1)", "Next block", "next block"),
        key("shift+tab", "move_block(-1)", "Previous block"),
        key("enter", "screen.read_block", "Read the block's whole text"),
        key("b", "screen.choose_stand_in", "Borrow an open model's layers as a stand-in"),
    ]

    def __init__(self, background: Background) -> None:
        super().__init__(background)
        session = self.session
        self._pages: Latest[CallWindow, PromptPages] = Latest(background)
        self._spent: Latest[Profile, Spend | None] = Latest(background)
        self._block_costs: Latest[Profile, Sequence[float] | None] = Latest(background)
        self._unused: Latest[CallWindow, Mapping[int, Stretches]] = Latest(background)
        self._sheet: TokenSheet | None = None
        self._other_sheet: TokenSheet | None = None
        self._shown_cursor: tuple[object, ...] = ()
        self._bar = Bar(session)
        self._text = ScrollingList(
            session, self._paint_text, classes="panel", on_press=self._point_at, double_click="read_block"
        )
        self._comparison = Canvas(session, self._paint_comparison, id="comparison", classes="panel")
        self._facts = Canvas(session, self._paint_facts, id="token-facts", selectable=True)

    def compose(self) -> ComposeResult:
        yield self._bar
        yield Horizontal(self._text, self._comparison)
        yield self._facts

    def sync(self) -> None:
        session, state = self.session, self.session.state.tokens
        inspector, call, profile = session.inspector, session.call, session.profile
        self._pages.request(call, lambda: PromptPages(inspector, call, inspector.token_pages(call.number)))
        self._spent.request(profile, partial(spend, profile))
        if state.heat == "money":
            self._block_costs.request(profile, partial(block_costs, profile))
        self._comparison.display = state.other is not None
        # The pages of the call before show until those of this one come.
        prompt = self._pages.value
        if prompt and prompt.pages and self._text.size.width:
            self._show_prompt(prompt)
        else:
            self._sheet = self._other_sheet = None
            self._text.show(0)
        self.redraw(self._bar, self._comparison, self._facts)

    def forget(self) -> None:
        self._sheet = self._other_sheet = None
        for latest in (self._pages, self._spent, self._block_costs, self._unused):
            latest.clear()

    def action_move(self, rows: int) -> None:
        if sheet := self._sheet:
            state = self.session.state.tokens
            here = sheet.place_of(state.page, state.token)
            self._point(sheet.moved(here, rows), cell_of(sheet.rows(here.page)[here.row], state.token, sheet.palette))

    def action_move_token(self, step: int) -> None:
        sheet, state = self._sheet, self.session.state.tokens
        if sheet and 0 <= state.token + step < len(sheet.tokens(state.page)):
            self._set_cursor(state.page, state.token + step)
        elif sheet and 0 <= (page := state.page + step) < len(sheet.prompt.pages):
            self._set_cursor(page, 0 if step > 0 else len(sheet.tokens(page)) - 1)

    def action_move_block(self, direction: int) -> None:
        pages, state = self._sheet.prompt.pages if self._sheet else (), self.session.state.tokens
        starts = [index for index, page in enumerate(pages) if index == 0 or pages[index - 1].block != page.block]
        later = [start for start in starts if start > state.page]
        earlier = [start for start in reversed(starts) if (start, 0) < (state.page, state.token)]
        if ahead := later if direction > 0 else earlier:
            self._set_cursor(ahead[0], 0)

    def action_next_heat(self) -> None:
        state = self.session.state.tokens
        state.heat = after(state.heat, get_args(HeatName))

    # The cursor and the scrolling

    def _show_prompt(self, prompt: PromptPages) -> None:
        session, state, old = self.session, self.session.state.tokens, self._sheet
        top = old.place_at(self._text.top) if old else Place(0, 0)
        width = self._text.inner_size[0] - self._gutter(prompt.call)
        layout = prompt, max(4, width), session.palette.textured
        if old is None or (old.prompt, old.width, old.palette.textured) != layout:
            self._sheet = TokenSheet(prompt, width, session.palette)
            top = self._carry_cursor_over(old, top)
        sheet = self._sheet
        assert sheet
        sheet.mask_secrets(session.sharing)
        self._unused.request(prompt.call, partial(prompt.inspector.unused_content, prompt.pages))
        if unused := self._unused.get(prompt.call):
            sheet.mark_unused(unused)
        selected = session.state.selected
        if selected not in (None, self._block_of(state.page)) and (page := self._page_of(selected)) is not None:
            top = self._start_at(page)
        self._scroll(sheet, top)
        other_width, other = max(4, self._comparison.size.width), self._other_sheet
        if state.other is None:
            self._other_sheet = None
        elif other is None or (other.prompt, other.width, other.other) != (prompt, other_width, state.other):
            self._other_sheet = TokenSheet(prompt, other_width, session.palette, state.other)
        if self._other_sheet:
            self._other_sheet.mask_secrets(session.sharing)

    def _carry_cursor_over(self, old: TokenSheet | None, top: Place) -> Place:
        """The cursor stays in its block while that is there. Else it takes the selected, the newest or the first."""
        assert self._sheet
        state, pages = self.session.state.tokens, self._sheet.prompt.pages
        stays = old and state.page < min(len(pages), len(old.prompt.pages))
        if (
            old
            and stays
            and pages[state.page].block == old.prompt.pages[state.page].block
            and not self.session.playhead.playing
        ):
            state.token = clamp(state.token, len(self._sheet.tokens(state.page)))
            return Place(min(top.page, state.page), 0)
        page = self._page_of(self.session.state.selected)
        if page is None and not self.session.profile.source.is_files:
            page = max((index for index, each in enumerate(pages) if each.block >= 0), default=0)
        return self._start_at(page or 0)

    def _start_at(self, page: int) -> Place:
        """Put the cursor on a page's first token of content, and give the page's first row."""
        assert self._sheet
        content = (index for index, token in enumerate(self._sheet.tokens(page)) if token.form == "content")
        self.session.state.tokens.page, self.session.state.tokens.token = page, next(content, 0)
        return Place(page, 0)

    def _scroll(self, sheet: TokenSheet, top: Place) -> None:
        """Scroll to `top`, or as near it as shows a cursor that has moved."""
        state, height = self.session.state.tokens, self._text.size.height
        cursor = id(sheet), state.page, state.token, height
        if cursor != self._shown_cursor:
            self._shown_cursor, place = cursor, sheet.place_of(state.page, state.token)
            top = min(max(top, sheet.moved(place, 1 - height)), place)
        bottom = sheet.moved(top, height - 1)
        top = sheet.moved(bottom, 1 - height)
        sheet.measure(sheet.moved(top, -MEASURED_MARGIN), sheet.moved(bottom, MEASURED_MARGIN))
        self._text.show_from(sheet.height, sheet.row_number(top))

    def _page_of(self, block: int | None) -> int | None:
        assert self._sheet
        pages = range(len(self._sheet.prompt.pages)) if block is not None else ()
        return next((page for page in pages if self._block_of(page) == block), None)

    def _block_of(self, page: int) -> int | None:
        """None for the tokens that open the reply."""
        assert self._sheet
        block = self._sheet.prompt.pages[page].block
        if block == prompt_tokens.HIDDEN:
            return HIDDEN
        return block if block >= 0 else None

    def _set_cursor(self, page: int, token: int) -> None:
        state = self.session.state
        state.tokens.page, state.tokens.token, state.selected = page, token, self._block_of(page)

    def _point(self, place: Place, cell: int) -> None:
        assert self._sheet
        self._set_cursor(place.page, token_at(self._sheet.rows(place.page)[place.row], cell, self._sheet.palette))

    def _point_at(self, x: int, row: int) -> None:
        if self._sheet:
            self._point(self._sheet.place_at(row), x - self._gutter(self._sheet.prompt.call))

    # Painting

    def _gutter(self, call: CallWindow) -> int:
        """The cells before a row's tokens: its position, and a gauge of its heat."""
        return len(amount(call.prompt, True)) + (1 if self.session.state.tokens.heat == "none" else 3)

    def _heat(self, call: CallWindow) -> Heat | None:
        session, profile = self.session, call.profile
        if session.state.tokens.heat == "money":
            costs = self._block_costs
            return money_heat(call, costs.get(profile), not costs.is_done(profile), session.palette)
        if session.state.tokens.heat == "work":
            return work_heat(call, stand_in_for(profile.model, session.state.stand_in), session.palette)
        return None

    def _paint_text(self, top: int, width: int, height: int) -> Box:
        sheet, palette, page = self._sheet, self.session.palette, self.session.state.tokens.page
        title = Span("Tokens", effect="bold")
        if sheet is None:
            is_empty = self._pages.value and not self._pages.value.pages
            return Box([[Span("This prompt is empty." if is_empty else "Tokenizing…", palette.muted)]], [[title]])
        call, profile = sheet.prompt.call, sheet.prompt.call.profile
        heat = self._heat(call)
        places = list(sheet.walk(sheet.place_at(top), height - 1))
        lines = [self._row(sheet, place, heat) for place in places]
        footer = heat.legend if heat else density_captions(sheet.tokens(page), palette)
        if any(token.unused for each in {place.page for place in places} for token in sheet.tokens(each)):
            footer = with_unused_key(footer, palette)
        # An open model's sizes can be estimates for its framing alone.
        is_own = not (profile.counter.hosted or profile.model.tokenizer_stands_in or "tokenizer" in profile.chosen)
        vocabulary = plain(profile.tokenizer) + ("" if profile.counter.exact or is_own else ", a stand-in")
        what = "not in the log" if self._block_of(page) == HIDDEN else "the reply's opening"
        if (id := sheet.prompt.pages[page].block) >= 0:
            block = profile.blocks[id]
            numbered = f"block {profile.sized.number(id)} · {captions.kind_name(block)}"
            name = captions.label_of(block) if profile.source.is_files else numbered
            what = f"{name} · {amount(block.tokens, block.estimated)} tokens"
        return Box(
            lines,
            title=[[title, Span(f" · {vocabulary}", palette.muted)], [title]],
            aside=[[Span(what, palette.muted)], [Span(what.partition(" · ")[0], palette.muted)]],
            footer=footer,
        )

    def _row(self, sheet: TokenSheet, place: Place, heat: Heat | None) -> Line:
        call, palette, state = sheet.prompt.call, self.session.palette, self.session.state.tokens
        row, tokens, id = (
            sheet.rows(place.page)[place.row],
            sheet.tokens(place.page),
            sheet.prompt.pages[place.page].block,
        )
        colour = palette.colour(call.category_of(call.profile.blocks[id].block)) if id >= 0 else palette.muted
        first = tokens[row.first]
        position = amount(first.position - first.size + 1, call.quality != "counted")
        ink = colour if place.row == 0 else palette.faded(palette.muted, 0.25)
        line = [Span(f"{position:>{len(amount(call.prompt, True))}} ", ink)]
        level = partial(heat.level, id) if heat else None
        if level:
            line += [heat_gauge(level(first.position), palette), Span(" ")]
        return line + token_row(row, tokens, colour, state.token if place.page == state.page else None, palette, level)

    def _cursor_token(self, sheet: TokenSheet) -> Token:
        return sheet.tokens(self.session.state.tokens.page)[self.session.state.tokens.token]

    def _paint_comparison(self, width: int, height: int) -> Box:
        """The cursor's page under the second vocabulary, centred on the same text."""
        other, palette, page = self._other_sheet, self.session.palette, self.session.state.tokens.page
        if self._sheet is None or other is None or other.other is None:
            return Box([])
        tokens, rows, offset = other.tokens(page), other.rows(page), self._cursor_token(self._sheet).offset
        cursor = sum(token.offset <= offset for token in tokens) - 1
        top = clamp(other.place_of(page, cursor).row + 1 - height // 2, len(rows) - height + 1)
        return Box(
            [token_row(row, tokens, palette.reply, cursor, palette) for row in rows[top : top + height]],
            title=[[Span(plain(other.other.count.tokenizer.name), effect="bold")]],
            aside=[[Span(f"id {tokens[cursor].id}", palette.muted)]]
            if tokens and tokens[cursor].id is not None
            else [],
            footer=density_captions(tokens, palette),
        )

    def _paint_facts(self, width: int, height: int) -> Box:
        if self._sheet is None:
            return Box([])
        call, token, palette = self._sheet.prompt.call, self._cursor_token(self._sheet), self.session.palette
        model, spent = call.profile.model, self._spent.get(call.profile)
        bill = spent.bills[call.number - 1] if spent else None
        rough = call.parts_estimated or call.quality != "counted"
        costs = token_costs(
            token.position, rough, model, stand_in_for(model, self.session.state.stand_in), bill, width, palette
        )
        return Box([token_facts(token, not call.profile.counter.exact, palette), *costs])
