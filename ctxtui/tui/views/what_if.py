"""The bar, over the settings that change it and what the change comes to."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, get_args

from textual.app import ComposeResult
from textual.binding import BindingType

from ctxtui.analysis.outcome import Outcome, outcome
from ctxtui.draw.spans import Box, Line, Span, clickable, fit, pad
from ctxtui.draw.text import plain
from ctxtui.draw.what_if import LABEL_CELLS, TABLE_CELLS, VALUE_CELLS, Slider, before_and_after, setting_row
from ctxtui.draw.wrap import wrapped
from ctxtui.ledger.profile import Profile
from ctxtui.policies.plan import policy_choices
from ctxtui.policies.policy import NO_POLICY, Policy, policy_of
from ctxtui.tui.background import Background, Latest
from ctxtui.tui.keys import key
from ctxtui.tui.screens.dialogs import InputLine
from ctxtui.tui.screens.pickers import model_picker, policy_picker
from ctxtui.tui.state import Setting
from ctxtui.tui.views.view import View, clamp
from ctxtui.tui.what_if import SMALLEST_WINDOW, command_line, set_size, size_of, step_setting
from ctxtui.tui.widgets.canvas import Canvas
from ctxtui.tui.widgets.panels import BarPanel, Timeline
from ctxtui.units import amount, parse_tokens

SETTINGS: tuple[Setting, ...] = get_args(Setting)
TABLE_FROM_WIDTH = 76
LONGEST_COMMAND = 300


class WhatIfView(View):
    NAME = "what-if"
    TITLE = "What if"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j,tab", "move(1)", "Next setting", "setting", "↑↓"),
        key("up,k,shift+tab", "move(-1)", "Previous setting"),
        key("right,l,shift+right", "change(1)", "Next value of the setting", "change", "←→"),
        key("left,h,shift+left", "change(-1)", "Previous value of the setting"),
        key("enter", "enter_value", "Type or choose the setting's value", "set"),
        key("A", "add_step", "Add a step to the policy", "add step"),
        key("X,delete,backspace", "remove_step", "Remove the policy's last step"),
    ]

    def __init__(self, background: Background) -> None:
        super().__init__(background)
        self._outcomes: Latest[Profile, tuple[Outcome, Outcome]] = Latest(background)
        self._held_slider: Setting | None = None
        self._bar, self._timeline = BarPanel(self.session), Timeline(self.session)
        self._panel = Canvas(self.session, self._paint, id="settings", classes="panel", on_press=self._press)

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._timeline, self._panel)

    def sync(self) -> None:
        session = self.session
        if self.room[0] - 4 >= TABLE_FROM_WIDTH and not self._outcomes.is_done(session.profile):
            recorded = session.replay(session.scenario.as_recorded())
            self._outcomes.request(session.profile, partial(_outcomes, recorded, session.profile))
        self._bar.fit_to(*self.room)
        self.redraw(self._bar, self._timeline, self._panel)

    def forget(self) -> None:
        self._outcomes.clear()

    def action_move(self, rows: int) -> None:
        state = self.session.state
        state.setting = SETTINGS[clamp(SETTINGS.index(state.setting) + rows, len(SETTINGS))]

    def action_change(self, direction: int) -> None:
        step_setting(self.session, self.session.state.setting, direction)

    def action_enter_value(self, setting: Setting | None = None) -> None:
        session = self.session
        setting = session.state.setting = setting or session.state.setting
        if setting == "model":
            self.app.push_screen(model_picker(session, session.set_model))
        elif setting == "policy":
            self.app.push_screen(policy_picker(session, "Policy", session.set_policy, session.expect_policy))
        else:
            example = "such as 2000, 8k or 8ki; nothing for the default"
            self.app.push_screen(InputLine(session, setting, example, partial(self._set_typed, setting)))

    def action_add_step(self) -> None:
        session = self.session

        def after_the_others(added: Policy) -> Policy:
            return policy_of(session.policy.steps + added.steps)

        picker = policy_picker(
            session,
            "Add a step",
            lambda added: session.set_policy(after_the_others(added)),
            lambda added: session.expect_policy(added and after_the_others(added)),
        )
        self.app.push_screen(picker)

    def action_remove_step(self) -> None:
        self.session.set_policy(self.session.policy.without_last())

    def _set_typed(self, setting: Setting, typed: str) -> None:
        scenario, tokens = self.session.scenario, parse_tokens(typed) if typed.strip() else None
        self.session.set_scenario(
            scenario._replace(window=tokens) if setting == "window" else scenario._replace(reserve=tokens)
        )

    def _press(self, x: int, y: int, dragging: bool) -> None:
        share = (x - LABEL_CELLS - 1) / (self._slider_cells(self._panel.size.width) - 1)
        if not dragging:
            self._held_slider = None
            if y < len(SETTINGS):
                self.session.state.setting = SETTINGS[y]
                if SETTINGS[y] in ("window", "reserve") and 0 <= share <= 1:
                    self._held_slider = SETTINGS[y]
        if self._held_slider:
            set_size(self.session, self._held_slider, self._slider(self._held_slider).value(share) if share > 0 else 0)

    def _slider(self, setting: Setting) -> Slider:
        window = size_of(self.session, "window")
        if setting == "reserve":
            return Slider(10, max(20, window))
        return Slider(SMALLEST_WINDOW, max(2 * (self.session.profile.own_window or 1_000_000), window, 16_000))

    def _settings_cells(self, width: int) -> int:
        return width - TABLE_CELLS - 2 if width >= TABLE_FROM_WIDTH else width

    def _slider_cells(self, width: int) -> int:
        return max(8, min(60, self._settings_cells(width) - LABEL_CELLS - VALUE_CELLS - 1))

    def _paint(self, width: int, height: int) -> Box:
        session, palette = self.session, self.session.palette
        lines = [
            setting_row(name, self._value(name, width), name == session.state.setting, palette) for name in SETTINGS
        ]
        if width >= TABLE_FROM_WIDTH:
            table = before_and_after(self._outcomes.value or (), session.call.number, palette)
            left = self._settings_cells(width)
            lines = [[*fit(line, left), Span("  "), *row] for line, row in zip([*lines, []], table, strict=True)]
        typed = f"$ {command_line(session)}"[:LONGEST_COMMAND]
        command = [[Span(row, action="copy_command")] for row in wrapped(typed, width)]
        steps = session.policy.steps
        described = policy_choices().get(steps[-1].name, "") if steps else ""
        about = [[Span(row, palette.text)] for note in session.profile.sized.idle for row in wrapped(note, width)]
        about += [[Span(row, palette.muted)] for row in wrapped(described, width)]
        spare = height - len(lines) - len(command)
        if about and spare > len(about) + 1:
            lines.append([])
        lines += about[: max(0, spare)]
        if spare > len(about):
            lines.append([])
        note = "a command cannot repeat edits to blocks" if session.scenario.edits else ""
        title = [Span("◆ What if", palette.documents, effect="bold")]
        return Box([*lines, *command], [title], footer=[[Span(note, palette.muted)]])

    def _value(self, setting: Setting, width: int) -> Line:
        session, palette, profile = self.session, self.session.palette, self.session.profile
        action = f"enter_value({setting!r})"
        if setting in ("model", "policy"):
            name = profile.model.name if setting == "model" else profile.policy or NO_POLICY.text
            return clickable([Span(plain(name))], action)
        size, colour = size_of(session, setting), palette.reply if setting == "reserve" else palette.history
        figure = "unknown" if setting == "window" and profile.model.window is None else amount(size)
        ink = palette.muted if getattr(session.scenario, setting) is None else palette.text
        slider = self._slider(setting).drawn(size, self._slider_cells(width), colour, palette)
        return [*slider, Span(pad(f" {figure}", VALUE_CELLS), ink, action=action)]


def _outcomes(recorded: Callable[[], Profile], what_if: Profile) -> tuple[Outcome, Outcome]:
    return outcome(recorded()), outcome(what_if)
