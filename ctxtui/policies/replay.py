"""Runs a policy over every call of a stream."""

from ctxtui.errors import CtxtuiError, suggestion
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.stream import Stream
from ctxtui.models.meter import Meter
from ctxtui.policies.steps import STEPS, Step
from ctxtui.policies.window import Window


def parse_policy(policy: str) -> list[Step]:
    names = [name.strip() for name in policy.split(",")]
    for name in names:
        if name not in STEPS:
            raise CtxtuiError(f"unknown policy {name!r}.{suggestion(name, STEPS)} Policies: {', '.join(STEPS)}.")
    return [STEPS[name] for name in names]


def replay(stream: Stream, steps: list[Step], budget: Budget, meter: Meter) -> Stream:
    if budget.window is None:
        raise CtxtuiError("a policy needs a window, and this model's is unknown. Give one with --window.")
    window = Window(stream, meter)
    entries, largest_reply = [], 0
    for entry in stream.entries:
        reserve = budget.wanted_reserve(entry, largest_reply)
        if budget.yields(entry):
            # A cap that nobody enforces is no reason to forget; the reply itself still needs its room.
            reserve = min(reserve, entry.reply or largest_reply)
        largest_reply = max(largest_reply, entry.reply)
        window.begin(entry, budget.window - reserve)
        for step in steps:
            step(window)
        entries.append(window.end(entry))
    return Stream(window.blocks, window.tokens, window.estimated, entries)
