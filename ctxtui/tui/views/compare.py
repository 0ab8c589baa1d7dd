"""Policies and models side by side, on one timeline."""

from functools import partial
from types import MappingProxyType

from ctxtui.analysis.outcome import Outcome, outcome
from ctxtui.draw.chrome import Hint
from ctxtui.draw.comparison import Rival, common_scale, rival_rows
from ctxtui.draw.format import short
from ctxtui.draw.layout import Area
from ctxtui.draw.spans import Box, Line, Span, boxed, fit_rows
from ctxtui.draw.timeline import call_clicked, timeline
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import Profile
from ctxtui.policies.policy import NO_POLICY, parse_policy
from ctxtui.profiling.scenario import Scenario
from ctxtui.tui.link import Link
from ctxtui.tui.state import State
from ctxtui.tui.views.view import View

Change = tuple[str, str]
"""A field of the scenario, and its value."""


class CompareView(View):
    title = "Compare"
    hints = (
        Hint("enter", "use", "enter"), Hint("p", "add policy", "view_key('p')"),
        Hint("m", "add model", "view_key('m')"), Hint("d", "remove", "view_key('d')"),
    )  # fmt: skip
    keys = MappingProxyType({"p": "Add a policy", "m": "Add a model", "d": "Remove the row"})

    def __init__(self, state: State, link: Link) -> None:
        super().__init__(state)
        self._link = link
        self._changes: list[Change] | None = None
        self._outcomes: dict[Change, Outcome | None] = {}
        self._of: Profile | None = None
        self._asked: set[Change] = set()
        self._rivals: dict[Change, Rival] = {}
        self._chosen = self._top = 0
        self._calls = self._rows = Area(0, 0, 0, 0)
        self._row_height = 2

    @property
    def changes(self) -> list[Change]:
        if self._changes is None:
            profile = self.state.profile
            kinds = {block.kind for block in profile.thread.blocks}
            policies = [
                NO_POLICY.text,
                self._link.scenario.policy.text if self._link.scenario.policy else profile.policy,
                "drop-oldest",
                "summarize",
            ]
            policies += ["clear-tool-results"] * ("tool_result" in kinds) + ["retrieve"] * ("document" in kinds)
            self._changes = [("policy", policy) for policy in dict.fromkeys([*policies, "keep-last"]) if policy]
        return self._changes

    def add(self, field: str, value: str) -> None:
        if (field, value) not in self.changes:
            self.changes.append((field, value))
        self._chosen = self.changes.index((field, value))

    def paint(self, width: int, height: int) -> list[Line]:
        state, palette = self.state, self.state.palette
        calls = Area(0, 0, width, 8 if height >= 30 else 3)
        rows = Area(0, calls.height, width, height - calls.height)
        self._calls, self._rows = calls.inside, rows.inside
        rivals = self._keep_up()
        self._row_height = max(2, min(6, self._rows.height // len(self.changes)))
        fitting = max(1, (self._rows.height + (self._row_height > 3)) // self._row_height)
        self._top = min(max(self._top, self._chosen - fitting + 1), self._chosen)
        scale = common_scale(list(rivals.values()), self._rows.width) if rivals else None
        lines: list[Line] = []
        for index, change in enumerate(self.changes[self._top : self._top + fitting], self._top):
            drawn = [
                [
                    Span(
                        f"  {'cannot be applied' if change in self._outcomes else 'replaying…'}",
                        palette.muted,
                    )
                ]
            ]
            if scale and change in rivals:
                drawn = rival_rows(
                    rivals[change], scale, self._rows.width, self._row_height, index == self._chosen, palette
                )
            lines += fit_rows(drawn, self._row_height)
        title = [Span("◆ Compare", palette.documents, effect="bold"), Span(" · each row is a replay", palette.muted)]
        more = len(self.changes) - self._top - fitting
        box = Box(
            lines,
            [title, title[:1]],
            [[Span("totals if every call is sent", palette.muted)]],
            [[Span(f"↓ {more} more", palette.muted)]] * (more > 0),
        )
        clock = timeline(state.profile, state.call.number, *self._calls[2:], palette)
        return [*boxed(clock, width, calls.height, palette), *boxed(box, width, rows.height, palette)]

    def move(self, rows: int) -> None:
        self._chosen = min(max(0, self._chosen + rows), len(self.changes) - 1)

    def enter(self) -> str:
        self._link.suppose(self._scenario(self.changes[self._chosen]))
        return "view(0)"

    def key(self, key: str) -> str:
        if key == "d" and len(self.changes) > 1:
            del self.changes[self._chosen]
            self.move(0)
        return {"p": "choose_policy('compare')", "m": "choose_model('compare')"}.get(key, "")

    def opens_at(self, x: int, y: int) -> bool:
        return self._rows.holds(x, y)

    def press(self, x: int, y: int, dragging: bool) -> None:
        if self._calls.holds(x, y):
            self.state.playhead.playing = False
            self.state.playhead.go(
                call_clicked(self.state.profile, self._calls.width, x - self._calls.x, False), animate=False
            )
        elif self._rows.holds(x, y):
            self.move(self._top + (y - self._rows.y) // self._row_height - self._chosen)

    def _scenario(self, change: Change) -> Scenario:
        scenario, (field, value) = self._link.scenario, change
        if field == "policy":
            return scenario._replace(policy=parse_policy(value))
        return scenario._replace(
            model=value, policy=scenario.policy or parse_policy(self.state.profile.policy or "none")
        )

    def _keep_up(self) -> dict[Change, Rival]:
        profile, number = self.state.profile, self.state.call.number
        if profile is not self._of:
            self._of, self._outcomes, self._asked = profile, {}, set()
        outcomes = self._outcomes
        waiting = [change for change in self.changes if change not in outcomes]
        if waiting and self._asked.issubset(outcomes):
            self._asked.add(waiting[0])
            self.state.in_background(partial(self._replay, waiting[0], self._scenario(waiting[0]), outcomes))
        ready = {change: result for change in self.changes if (result := outcomes.get(change))}
        for change, result in ready.items():
            rival = self._rivals.get(change)
            call = min(number, len(result.profile.calls))
            if rival is None or rival.outcome is not result or rival.call.number != call:
                self._rivals[change] = Rival(self._name(change, result), result, CallWindow(result.profile, call))
        return {change: self._rivals[change] for change in ready}

    def _replay(self, change: Change, scenario: Scenario, outcomes: dict[Change, Outcome | None]) -> None:
        try:
            outcomes[change] = outcome(self._link.profile_for(scenario))
        except CtxtuiError:
            outcomes[change] = None
            raise

    def _name(self, change: Change, result: Outcome) -> str:
        window = result.profile.model.window
        name = result.profile.model.name if change[0] == "model" else result.profile.policy or "no policy"
        return f"{name} {short(window)}" if window and window != self.state.profile.model.window else name
