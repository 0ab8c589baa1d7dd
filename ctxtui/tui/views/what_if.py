"""The bar, over the settings that change it and what the change comes to."""

import shlex
from types import MappingProxyType

from ctxtui.analysis.outcome import Outcome, outcome
from ctxtui.draw.chrome import Hint
from ctxtui.draw.format import amount
from ctxtui.draw.layout import Area
from ctxtui.draw.spans import Box, Line, Span, boxed, clickable, fit, pad
from ctxtui.draw.text import plain
from ctxtui.draw.what_if import LABEL_CELLS, TABLE_CELLS, VALUE_CELLS, Slider, before_and_after, setting, stepped
from ctxtui.draw.wrap import wrapped
from ctxtui.ledger.profile import Profile
from ctxtui.models.catalogue.lookup import catalogue
from ctxtui.policies.plan import policy_choices
from ctxtui.policies.policy import NO_POLICY, parse_policy, policy_of
from ctxtui.profiling.scenario import option_words
from ctxtui.tui.later import Later
from ctxtui.tui.link import Link
from ctxtui.tui.views.view import View
from ctxtui.tui.views.window import WindowView

SETTINGS = ("model", "window", "reserve", "policy")
POLICIES = (NO_POLICY.text, "reject", "truncate", "drop-oldest", "middle-out", "summarize")
"""The ways to overflow, which one key goes through. The list has the rest."""
SMALLEST_WINDOW = 100


class WhatIfView(View):
    title = "What if"
    hints = (
        Hint("↑↓", "setting", "move(1)"), Hint("←→", "change", "slide(1)"), Hint("esc", "close", "back"),
        Hint("enter", "set", "enter"), Hint("+", "add step", "choose_policy('add')"), Hint("r", "recorded", "flip"),
        Hint("y", "copy command", "copy_command"),
    )  # fmt: skip
    keys = MappingProxyType({"plus": "Add a step", "minus": "Remove the last step"})

    def __init__(self, window: WindowView, link: Link) -> None:
        super().__init__(window.state)
        self.setting = "window"
        self._window, self._link = window, link
        self._area = Area(0, 0, 0, 0)
        self._slider_cells = 1
        self._outcomes = Later(self.state, self._weigh)

    def paint(self, width: int, height: int) -> list[Line]:
        palette = self.state.palette
        rows = self._window.upper_rows(width, height, leave=len(SETTINGS) + 4)
        upper = self._window.paint(width, height, rows)[:rows]
        area = Area(0, len(upper), width, height - len(upper))
        self._area = inside = area.inside
        left = inside.width - (TABLE_CELLS + 2) * (inside.width >= 76)
        self._slider_cells = max(8, min(60, left - LABEL_CELLS - VALUE_CELLS - 1))
        lines = [setting(name, self._value(name), name == self.setting, palette) for name in SETTINGS]
        if left < inside.width:
            table = self._table()
            lines = [[*fit(line, left), Span("  "), *row] for line, row in zip([*lines, []], table, strict=True)]
        command = [clickable([Span(row)], "copy_command") for row in wrapped(f"$ {self.command()}"[:300], inside.width)]
        about = [[Span(row, palette.muted)] for row in wrapped(_about(self.state.profile.policy), inside.width)]
        spare = inside.height - len(lines) - len(command)
        lines += [
            *([[], *about] if spare > len(about) + 1 and about else about[: max(0, spare)]),
            *[[]] * (spare > len(about)),
            *command,
        ]
        title = [Span("◆ What if", palette.documents, effect="bold")]
        edited = [[Span("a command cannot repeat edits to blocks", palette.muted)]] if self._link.scenario.edits else []
        return [*upper, *boxed(Box(lines, [title], footer=edited), area.width, area.height, palette)]

    def move(self, rows: int) -> None:
        self.setting = SETTINGS[min(max(0, SETTINGS.index(self.setting) + rows), len(SETTINGS) - 1)]

    def slide(self, steps: int) -> None:
        self.change(self.setting, steps)

    def key(self, key: str) -> str:
        return "choose_policy('add')" if key == "plus" else "drop_step"

    def change(self, name: str, steps: int) -> None:
        """Take a setting to its next or previous value."""
        profile, scenario = self.state.profile, self._link.scenario
        if name in ("window", "reserve"):
            self.set(name, stepped(self._size(name), steps, [profile.own_window or 0] if name == "window" else ()))
        elif name == "model":
            self._link.suppose(
                scenario._replace(model=_beside(scenario.model or profile.model.name, list(catalogue()), steps))
            )
        else:
            current = scenario.policy or parse_policy(profile.policy or "none")
            last = current.steps[-1].text if current.steps else "none"
            first = current.steps if last.startswith(("pin:", "off:")) else current.steps[:-1]
            chosen = parse_policy(_beside(last, list(POLICIES), steps))
            self._link.suppose(scenario._replace(policy=policy_of([*first, *chosen.steps])))

    def set(self, name: str, tokens: int) -> None:
        scenario = self._link.scenario
        if name == "reserve":
            self._link.suppose(scenario._replace(reserve=min(tokens, self._size("window"))))
        else:
            self._link.suppose(scenario._replace(window=max(tokens, SMALLEST_WINDOW, scenario.reserve or 0)))

    def enter(self) -> str:
        return f"choose_{self.setting}" if self.setting in ("model", "policy") else f"type_setting({self.setting!r})"

    def press(self, x: int, y: int, dragging: bool) -> None:
        row = y - self._area.y
        if not dragging and not 0 <= row < len(SETTINGS):
            return
        self.setting = self.setting if dragging else SETTINGS[row]
        share = (x - self._area.x - LABEL_CELLS - 1) / (self._slider_cells - 1)
        if self.setting in ("window", "reserve") and (dragging or 0 <= share <= 1):
            self.set(self.setting, 0 if share <= 0 else self._slider(self.setting).value(share))

    def command(self) -> str:
        """The command line that shows the same."""
        link = self._link
        scenario, conversation = link.scenario, link.request.conversation
        profile = self.state.profile
        if profile.policy:
            scenario = scenario._replace(policy=parse_policy(profile.policy))
        source = [str(link.source.path)] if link.source.path else []
        source += [word for pair in link.source.options() for word in option_words(*pair)]
        if scenario.redact:
            source = ["FILE"]
            scenario = scenario._replace(model=scenario.model and profile.model.name, tokenizer=None, message=None)
        words = ["ctxtui", *source, *scenario.command_line()]
        words += ["--conversation", str(conversation)] if conversation > 1 else []
        return "… | " * (link.source.pipe is not None) + shlex.join(words)

    def _table(self) -> list[Line]:
        self._outcomes.ask(self.state.profile)
        done = self._outcomes.done
        return before_and_after(done[1] if done else (), self.state.call.number, self.state.palette)

    def _weigh(self, profile: Profile) -> tuple[Outcome, Outcome]:
        return outcome(self._link.recorded()), outcome(profile)

    def _size(self, name: str) -> int:
        scenario, call = self._link.scenario, self.state.call
        if name == "window":
            return scenario.window or call.window or call.prompt + call.reserve
        return call.reserve if scenario.reserve is None else scenario.reserve

    def _slider(self, name: str) -> Slider:
        if name == "reserve":
            return Slider(10, max(20, self._size("window")))
        return Slider(
            SMALLEST_WINDOW, max(2 * (self.state.profile.own_window or 1_000_000), self._size("window"), 16_000)
        )

    def _value(self, name: str) -> Line:
        palette, profile, scenario = self.state.palette, self.state.profile, self._link.scenario
        if name in ("model", "policy"):
            return clickable(
                [Span(plain(profile.model.name if name == "model" else profile.policy or NO_POLICY.text))],
                f"choose_{name}",
            )
        size, colour = self._size(name), palette.reply if name == "reserve" else palette.history
        figure = "unknown" if name == "window" and profile.model.window is None else amount(size)
        slider = self._slider(name).drawn(size, self._slider_cells, colour, palette)
        ink = palette.muted if getattr(scenario, name) is None else palette.text
        return [*slider, Span(pad(f" {figure}", VALUE_CELLS), ink, action=f"type_setting({name!r})")]


def _beside(current: str, names: list[str], steps: int) -> str:
    return names[(names.index(current) + steps) % len(names) if current in names else 1]


def _about(policy: str | None) -> str:
    return policy_choices().get((policy or "").split(",")[-1].partition(":")[0], "")
