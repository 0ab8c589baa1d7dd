"""Says why a step changed nothing."""

from collections.abc import Sequence
from copy import copy

from ctxtui.ledger.budget import Budget
from ctxtui.policies.pins import Pins
from ctxtui.policies.plan import Plan
from ctxtui.policies.step import ReadingAhead, Step
from ctxtui.policies.steps import STEPS
from ctxtui.policies.window import PolicyWindow

KIND_NAMES = {
    "system": "injected text", "user": "user messages", "assistant": "replies", "thinking": "thinking",
    "summary": "summaries",
}  # fmt: skip


class WatchedStep:
    """Runs a step, and remembers whether it ever had an effect."""

    def __init__(self, step: Step, *, is_last: bool) -> None:
        self.step, self._is_last = step, is_last
        self.acted = self._met_overflow = False

    def copy(self) -> "WatchedStep":
        other = copy(self)
        other.step = self.step._replace(run=copy(self.step.run))
        return other

    def run(self, window: PolicyWindow) -> None:
        effects, window.is_last_step = window.effects, self._is_last
        self._met_overflow = self._met_overflow or window.excess > 0
        self.step.run(window)
        self.acted = self.acted or window.effects != effects

    def why_idle(self, kinds: set[str], *, window_is_known: bool) -> str:
        """`kinds` are those of the blocks that the calls held, instructions and tool definitions aside."""
        step = self.step
        if step.kinds and kinds.isdisjoint(step.kinds):
            *others, last = [KIND_NAMES.get(kind, f"{kind.replace('_', ' ')}s") for kind in step.kinds]
            return f"it acts on {', '.join(others)}{' and ' if others else ''}{last}, and the conversation has none"
        if step.on_overflow and not self._met_overflow:
            return "every call fits" if window_is_known else "the window is unknown"
        return step.why_idle


def reading_ahead(steps: Sequence[WatchedStep]) -> list[ReadingAhead]:
    runs: list[object] = [watched.step.run for watched in steps]
    return [run for run in runs if isinstance(run, ReadingAhead)]


def idle_notes(pins: Pins, plan: Plan, steps: Sequence[WatchedStep], kinds: set[str], budget: Budget) -> list[str]:
    """Why each step that changed nothing did not. A preset is one step here."""
    notes = ["pin changed nothing: no block holds its phrase."] if pins.has_idle_phrase else []
    notes += [note for run in reading_ahead(steps) for note in run.notes]
    named: dict[str, list[WatchedStep]] = {}
    for number, (name, step) in enumerate(zip(plan.names, steps, strict=True), 1):
        is_repeated = name in STEPS and plan.names.count(name) > 1
        named.setdefault(f"{name} (step {number})" if is_repeated else name, []).append(step)
    for name, its in named.items():
        if not any(step.acted for step in its):
            whys = dict.fromkeys(step.why_idle(kinds, window_is_known=budget.window is not None) for step in its)
            notes.append(f"{name} changed nothing: {'; '.join(whys)}.")
    return notes
