"""Runs a policy over every call of a stream."""

from collections.abc import Mapping

from ctxtui.errors import CtxtuiError
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.stream import Stream
from ctxtui.models.meter import Meter
from ctxtui.policies.policy import Policy
from ctxtui.policies.steps.rewriting import edit
from ctxtui.policies.window import Step, Window
from ctxtui.transcript import phrase_pattern

# Up to this many blocks × calls, every call is laid out whole once the steps have run. The last always is.
RECOUNTED_BLOCKS = 5_000
UNLIMITED = 1 << 40


def replay(
    stream: Stream, policy: Policy, edits: Mapping[int, str], budget: Budget, meter: Meter, *, bare: bool
) -> Stream:
    """With no known window, only the steps that do not wait for overflow have any effect."""
    if unknown := [id for id in policy.named if id >= len(stream.blocks)]:
        raise CtxtuiError(f"there is no block {min(unknown)}. The blocks are 0 to {len(stream.blocks) - 1}.")
    size = budget.window or UNLIMITED
    window = Window(stream, meter, size, min(size, budget.input_cap or size), _pinned(stream, policy), bare=bare)
    steps = [*[edit(edits)] * bool(edits), *(make() for make in policy.steps)]
    fitted = any(entry.call.usage or entry.hidden for entry in stream.entries)
    small = len(stream.entries) * len(stream.blocks) <= RECOUNTED_BLOCKS
    entries, largest_reply = [], 0
    for entry in stream.entries:
        window.begin(entry, min(window.capacity, size - budget.demand(entry, largest_reply)))
        largest_reply = max(largest_reply, entry.reply)
        exactly = not fitted and (small or entry is stream.entries[-1])
        _run(steps, window, exactly)
        rough = not exactly and not fitted and (window.reshaped or not meter.framing.additive)
        entries.append(window.end(entry._replace(approximate=True) if rough else entry))
    return Stream(window.blocks, window.tokens, window.estimated, entries, window.pinned, window.without_thinking)


def _run(steps: list[Step], window: Window, exactly: bool) -> None:
    """Cutting changes framing, so a window that seemed to fit can turn out a few tokens over."""
    if exactly and not window.meter.framing.additive:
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


def _pinned(stream: Stream, policy: Policy) -> set[int]:
    """A pinned tool call or result pins the other too."""
    pinned = {id for pin in policy.pins for id in pin.blocks}
    for phrase in (phrase_pattern(pin.matching) for pin in policy.pins if pin.matching):
        pinned.update(block.id for block in stream.blocks if phrase.search(block.text))
    pairs = {(stream.blocks[id].part.call_id, stream.blocks[id].exchange) for id in pinned}
    paired = (block for block in stream.blocks if pairs and block.part.call_id)
    return pinned | {block.id for block in paired if (block.part.call_id, block.exchange) in pairs}
