"""What a length costs in attention, memory, time and money, on pages under one slider."""

from types import MappingProxyType

from ctxtui.analysis.cost.dilution import EXAMPLE_NOISE, window_density
from ctxtui.analysis.cost.memory import Serving
from ctxtui.analysis.cost.money import spend
from ctxtui.analysis.cost.position import CURVES, order_of
from ctxtui.draw.chrome import Hint
from ctxtui.draw.cost.attention import attention_page
from ctxtui.draw.cost.charts import AXIS_CELLS, choices
from ctxtui.draw.cost.curves import curves_page
from ctxtui.draw.cost.illustrations import dilution_page, position_page
from ctxtui.draw.cost.memory import ALLOCATIONS, CACHE_TYPES, SLOTS, memory_page
from ctxtui.draw.cost.money import call_at, money_page
from ctxtui.draw.cost.page import CHOOSE, PageInput, stand_in_for
from ctxtui.draw.cost.reference_models import offered
from ctxtui.draw.cost.scale import TRACK_START, LogScale, length_scale, noise_scale, track_cells
from ctxtui.draw.cost.work import time_page
from ctxtui.draw.format import amount, counted
from ctxtui.draw.layout import Area
from ctxtui.draw.spans import Box, Line, boxed
from ctxtui.tui.later import Later
from ctxtui.tui.state import State
from ctxtui.tui.views.view import View

PAGES = ("Attention", "Memory", "Curves", "Time", "Money", "Dilution", "Position")
SLIDES = {"Money": "call", "Dilution": "noise", "Position": "block"}
"""What h and l move, where it is not the length."""
SLIDER_ROWS = 2


class CostView(View):
    title = "Cost"
    keys = MappingProxyType(
        {
            "0": "Put the slider back on this prompt",
            "b": "Borrow an open model's layers as a stand-in",
            "f": "Next cache type",
            "u": "More parallel slots",
            "v": "Cells as llama.cpp allocates them; another published curve",
        }
    )

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.page = PAGES[0]
        self._tokens: int | None = None
        """None follows the prompt from call to call, as `_noise` follows its density."""
        self._noise: int | None = None
        self._settings = dict.fromkeys(("cache type", "slots", "allocation", "curve"), 0)
        self._spend, self._density = Later(state, spend), Later(state, window_density)
        self._area = Area(0, 0, 60, 1)
        self._page_rows = 1
        self._sliding = False

    @property
    def hints(self) -> list[Hint]:  # type: ignore[override]
        moved = self._noise if self.page == "Dilution" else None if self.page in SLIDES else self._tokens
        return [
            Hint("↑↓", "page", "leap(1)"),
            Hint("h l", SLIDES.get(self.page, "length"), "slide(1)"),
            *[Hint("0", "reset", "view_key('0')")] * (moved is not None),
        ]

    @property
    def tokens(self) -> int:
        return self._tokens or max(1, self.state.call.prompt)

    def paint(self, width: int, height: int) -> list[Line]:
        palette = self.state.palette
        area = self._area = Area(0, 1, width, height - 1).inside
        top = self._slider(area.width)
        top += [[]] * (area.height >= (17 if top else 24))
        self._page_rows = area.height - len(top)
        page = self._page(area.width, self._page_rows)
        tabs = [
            choices(PAGES, PAGES.index(self.page), "view_key('page:{}')", palette, gap) for gap in ("   ", "  ", " ")
        ]
        box = Box([*top, *page.lines], tabs, footer=page.footer)
        return [self.thin_bar(width), *boxed(box, width, height - 1, palette)]

    def move(self, rows: int) -> None:
        self.page = PAGES[min(max(0, PAGES.index(self.page) + rows), len(PAGES) - 1)]

    def leap(self, direction: int) -> None:
        self.page = PAGES[(PAGES.index(self.page) + direction) % len(PAGES)]

    def slide(self, steps: int) -> None:
        state = self.state
        if self.page == "Money":
            self._go(state.call.number + steps)
        elif self.page == "Position":
            ids = [each.block.id for each in order_of(state.call).stretches if each.block]
            index = ids.index(state.selected) + steps if state.selected in ids else 0 if steps > 0 else len(ids)
            state.selected = ids[min(max(0, index), len(ids) - 1)] if ids else None
        else:
            scale, value = self._scale()
            self.set_slider(scale.stepped(value, steps))

    def key(self, key: str) -> str:
        """A click adds `:` and the index of what it picks."""
        key, _, index = key.partition(":")
        if key == "b" and not index:
            return "choose_model" if self.state.profile.model.architecture else CHOOSE
        if key == "b":
            self.state.stand_in = offered()[int(index)]
        elif key == "page":
            self.page = PAGES[int(index)]
        elif key == "0":
            self._tokens = self._noise = None
        else:
            last = ("curve", len(CURVES)) if self.page == "Position" else ("allocation", len(ALLOCATIONS))
            name, count = {"f": ("cache type", len(CACHE_TYPES)), "u": ("slots", len(SLOTS)), "v": last}[key]
            self._settings[name] = int(index) if index else (self._settings[name] + 1) % count
            self.page = "Position" if name == "curve" else "Memory"
        return ""

    def press(self, x: int, y: int, dragging: bool) -> None:
        area, state = self._area, self.state
        self._sliding = self._sliding if dragging else area._replace(height=SLIDER_ROWS).holds(x, y)
        if self.page == "Money":
            if dragging or area.holds(x, y):
                self._go(
                    call_at(
                        state.profile,
                        bool(self._spend.get(state.profile)),
                        x - area.x,
                        area.width,
                        self._page_rows,
                    )
                )
        elif self.page == "Position":
            order = order_of(state.call)
            depth = (x - area.x - AXIS_CELLS + 0.5) / (area.width - AXIS_CELLS)
            stretch = order.at(max(0, depth) * order.tokens)
            state.selected = stretch.block.id if stretch and stretch.block else None
        elif self._sliding:
            self.set_slider(self._scale()[0].value(x - area.x - TRACK_START, track_cells(area.width)))

    def _go(self, call: int) -> None:
        playhead = self.state.playhead
        playhead.playing = False
        playhead.go(min(max(1, call), len(self.state.profile.calls)), animate=False)

    def _scale(self) -> tuple[LogScale, int]:
        """This page's slider, and where it stands."""
        call = self.state.call
        if self.page != "Dilution":
            return length_scale(call.prompt, call.window), self.tokens
        seed = self._density.get(self.state.call)
        marks = {"this window": seed[0].noise} if seed else {}
        start = marks.get("this window", EXAMPLE_NOISE)
        return noise_scale(marks | {"example": EXAMPLE_NOISE}), start if self._noise is None else self._noise

    def set_slider(self, value: int) -> None:
        if self.page == "Dilution":
            self._noise = value
        else:
            self._tokens = None if value == self.state.call.prompt else value

    def _subject(self) -> PageInput:
        state = self.state
        rough = self._tokens is None and state.call.quality == "estimated"
        return PageInput(state.call, self.tokens, rough, stand_in_for(state.profile.model, state.stand_in))

    def _slider(self, width: int) -> list[Line]:
        if self.page in ("Money", "Position"):
            return []
        scale, value = self._scale()
        label = (
            counted(value, "noise token") if self.page == "Dilution" else f"n = {amount(value, self._subject().rough)}"
        )
        return scale.drawn(value, label, width, self.state.palette)

    def _page(self, width: int, height: int) -> Box:
        state, subject, settings = self.state, self._subject(), self._settings
        room = (width, height, state.palette)
        match self.page:
            case "Attention":
                spent = self._spend.get(state.profile)
                price = spent.bills[state.call.number - 1].price if spent else None
                return attention_page(subject, price, state.block, *room)
            case "Memory":
                cache_type, slots = CACHE_TYPES[settings["cache type"]], SLOTS[settings["slots"]]
                return memory_page(subject, Serving(cache_type, slots, bool(settings["allocation"])), *room)
            case "Curves":
                return curves_page(subject, *room)
            case "Time":
                return time_page(subject, self._scale()[0], *room)
            case "Money":
                waiting = not self._spend.ready(state.profile)
                return money_page(state.call, self._spend.get(state.profile), waiting, *room)
            case "Dilution":
                scale, noise = self._scale()
                return dilution_page(noise, scale, self._density.get(state.call), *room)
        return position_page(state.call, settings["curve"], state.block, *room)
