"""Runs a policy over every call of a stream."""

from collections.abc import Mapping

from ctxtui.errors import CtxtuiError
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.models.token_counter import TokenCounter
from ctxtui.policies.plan import Plan
from ctxtui.policies.steps.rewrite import edit
from ctxtui.policies.window import PolicyWindow, Step
from ctxtui.transcript import phrase_pattern

# Up to this many blocks × calls, every call is laid out whole once the steps have run. The last always is.
RECOUNTED_BLOCKS = 5_000
UNLIMITED = 1 << 40


def replay(
    sized: SizedThread, plan: Plan, edits: Mapping[int, str], budget: Budget, counter: TokenCounter, *, bare: bool
) -> SizedThread:
    """With no known window, only the steps that do not wait for overflow have any effect."""
    if unknown := [id for id in plan.named if id >= len(sized.blocks)]:
        raise CtxtuiError(f"there is no block {min(unknown)}. The blocks are 0 to {len(sized.blocks) - 1}.")
    size = budget.window or UNLIMITED
    window = PolicyWindow(sized, counter, size, min(size, budget.input_cap or size), _pinned(sized, plan), bare=bare)
    steps = [*[edit(edits)] * bool(edits), *(make() for make in plan.steps)]
    fitted = any(entry.call.usage or entry.hidden for entry in sized.entries)
    small = len(sized.entries) * len(sized.blocks) <= RECOUNTED_BLOCKS
    entries, largest_reply = [], 0
    for entry in sized.entries:
        window.begin(entry, min(window.capacity, size - budget.demand(entry, largest_reply)))
        largest_reply = max(largest_reply, entry.reply)
        exactly = not fitted and (small or entry is sized.entries[-1])
        _run(steps, window, exactly)
        rough = not exactly and not fitted and (window.reshaped or not counter.framing.additive)
        entries.append(window.end(entry._replace(approximate=True) if rough else entry))
    return SizedThread(window.blocks, window.tokens, window.estimated, entries, window.pinned, window.without_thinking)


def _run(steps: list[Step], window: PolicyWindow, exactly: bool) -> None:
    """Cutting changes framing, so a window that seemed to fit can turn out a few tokens over."""
    if exactly and not window.counter.framing.additive:
        window.recount()
    for _ in range(4):
        for step in steps:
            step(window)
        if not exactly or window.cut_in_framing:
            return
        excess = window.excess
        window.recount()
        if window.excess <= max(0, excess):
            return
        window.forget_arrivals()


def _pinned(sized: SizedThread, plan: Plan) -> set[int]:
    """A pinned tool call or result pins the other too."""
    pinned = {id for pin in plan.pins for id in pin.blocks}
    for phrase in (phrase_pattern(pin.matching) for pin in plan.pins if pin.matching):
        pinned.update(block.id for block in sized.blocks if phrase.search(block.text))
    pairs = {(sized.blocks[id].part.call_id, sized.blocks[id].exchange) for id in pinned}
    paired = (block for block in sized.blocks if pairs and block.part.call_id)
    return pinned | {block.id for block in paired if (block.part.call_id, block.exchange) in pairs}
