"""The bar, over the settings that change it."""

import shlex

from ctxtui.draw.chrome import Hint
from ctxtui.draw.layout import Area
from ctxtui.draw.numbers import amount
from ctxtui.draw.spans import Box, Line, Span, boxed, clickable, pad
from ctxtui.draw.text import plain
from ctxtui.draw.what_if import LABEL_CELLS, VALUE_CELLS, Slider, setting, stepped
from ctxtui.models.catalogue import catalogue
from ctxtui.policies.steps import STEPS
from ctxtui.profiler import NO_POLICY
from ctxtui.tui.link import Link
from ctxtui.tui.views.view import View
from ctxtui.tui.views.window import WindowView

SETTINGS = ("model", "window", "reserve", "policy")
SMALLEST_WINDOW = 100


class WhatIfView(View):
    title = "What if"
    hints = (
        Hint("↑↓", "setting", "move(1)"), Hint("←→", "change", "slide(1)"), Hint("enter", "type or choose", "enter"),
        Hint("esc", "close", "back"),
    )  # fmt: skip

    def __init__(self, window: WindowView, link: Link) -> None:
        super().__init__(window.state)
        self.setting = "window"
        self._window, self._link = window, link
        self._area = Area(0, 0, 0, 0)
        self._slider_cells = 1

    def paint(self, width: int, height: int) -> list[Line]:
        palette = self.state.palette
        upper = self._window.paint_upper(width, height, leave=len(SETTINGS) + 4)
        area = Area(0, len(upper), width, height - len(upper))
        self._area = area.inside
        self._slider_cells = max(8, min(60, self._area.width - LABEL_CELLS - VALUE_CELLS - 2))
        lines = [setting(name, self._value(name), name == self.setting, palette) for name in SETTINGS]
        lines += [[], clickable([Span("$ ", palette.muted), Span(plain(self.command()))], "copy_command")]
        title = [Span("◆ What if", palette.documents, effect="bold")]
        return [*upper, *boxed(Box(lines, [title]), area.width, area.height, palette)]

    def move(self, rows: int) -> None:
        self.setting = SETTINGS[min(max(0, SETTINGS.index(self.setting) + rows), len(SETTINGS) - 1)]

    def slide(self, steps: int) -> None:
        self.change(self.setting, steps)

    def change(self, name: str, steps: int) -> None:
        """Take a setting to its next or previous value."""
        profile = self.state.profile
        if name in ("window", "reserve"):
            self.set(name, stepped(self._size(name), steps, [profile.own_window or 0] if name == "window" else ()))
            return
        scenario = self._link.scenario
        names = list(catalogue()) if name == "model" else [NO_POLICY, *STEPS]
        current = (
            scenario.model or profile.model.name if name == "model" else scenario.policy or profile.policy or NO_POLICY
        )
        chosen = names[(names.index(current) + steps) % len(names) if current in names else 0]
        self._link.suppose(scenario._replace(model=chosen) if name == "model" else scenario._replace(policy=chosen))

    def set(self, name: str, tokens: int) -> None:
        scenario = self._link.scenario
        if name == "reserve":
            self._link.suppose(scenario._replace(reserve=min(tokens, self._size("window"))))
        else:
            self._link.suppose(scenario._replace(window=max(tokens, SMALLEST_WINDOW, scenario.reserve or 0)))

    def enter(self) -> str:
        return "choose_model" if self.setting == "model" else f"type_setting({self.setting!r})"

    def press(self, x: int, y: int, dragging: bool) -> None:
        row = y - self._area.y
        if not dragging and not 0 <= row < len(SETTINGS):
            self._window.press(x, y, dragging) if row < 0 else None
            return
        self.setting = self.setting if dragging else SETTINGS[row]
        share = (x - self._area.x - LABEL_CELLS - 1) / (self._slider_cells - 1)
        if self.setting in ("window", "reserve") and (dragging or 0 <= share <= 1):
            tokens = self._slider(self.setting).value(share)
            self.set(self.setting, 0 if share <= 0 else tokens)

    def command(self) -> str:
        """The command line that shows the same."""
        link, profile = self._link, self.state.profile
        scenario = link.scenario._replace(policy=link.scenario.policy or profile.policy)
        flags = {"-m": scenario.model, "--tokenizer": scenario.tokenizer, "-w": scenario.window, "-r": scenario.reserve}
        flags |= {
            "-p": scenario.policy,
            "--conversation": link.question.conversation if link.question.conversation > 1 else None,
        }
        words = [str(word) for flag, value in flags.items() if value is not None for word in (flag, value)]
        file = [str(link.source.path)] if link.source.path else []
        return shlex.join(["ctxtui", *file, *link.source.words, *words, *["--bare"] * scenario.bare])

    def _size(self, name: str) -> int:
        scenario, call = self._link.scenario, self.state.moment.call
        if name == "window":
            return scenario.window or call.window or call.prompt + call.reserve
        return call.reserve if scenario.reserve is None else scenario.reserve

    def _slider(self, name: str) -> Slider:
        if name == "reserve":
            return Slider(10, max(20, self._size("window")))
        profile = self.state.profile
        return Slider(SMALLEST_WINDOW, max(2 * (profile.own_window or 1_000_000), self._size("window"), 1_000))

    def _value(self, name: str) -> Line:
        palette, profile, scenario = self.state.palette, self.state.profile, self._link.scenario
        if name == "model":
            return clickable([Span(plain(profile.model.name))], "choose_model")
        if name == "policy":
            return clickable([Span(plain(profile.policy or NO_POLICY))], "cycle_policy")
        size, colour = self._size(name), palette.reply if name == "reserve" else palette.history
        figure = "unknown" if name == "window" and profile.model.window is None else amount(size)
        default = " default" if getattr(scenario, name) is None else ""
        slider = self._slider(name).drawn(size, self._slider_cells, colour, palette)
        return [*slider, Span(f" {figure}", action=f"type_setting({name!r})"), Span(pad(default, 8), palette.muted)]
