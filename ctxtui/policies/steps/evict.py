"""Steps that refuse a call or remove blocks."""

import math
from collections import deque
from collections.abc import Collection

from ctxtui.policies.cutting import shortened
from ctxtui.policies.step import Remembering, Step
from ctxtui.policies.window import PolicyWindow
from ctxtui.units import counted


def reject(full: bool = False) -> Step:
    """Refuse a call that does not fit."""

    def step(window: PolicyWindow) -> None:
        window.rejected = window.excess >= 0 if full else window.excess > 0
        if window.rejected:
            reserve = window.size - window.limit
            asked = f"{window.prompt:,} + {reserve:,} for the reply" if reserve else f"a prompt of {window.prompt:,}"
            window.note = f"rejected: {asked} does not fit in {window.size:,}"

    return Step(step, on_overflow=True)


def drop_oldest() -> Step:
    """Forget whole turns, oldest first, then the oldest tool exchanges of the latest turn."""

    def step(window: PolicyWindow) -> None:
        while window.excess > 0 and (oldest := window.turns.oldest()):
            window.evict(oldest)

    return Step(step, on_overflow=True, oldest_first=True)


def truncate() -> Step:
    """Cut just the excess off the oldest text, in the middle of a block if need be."""

    def step(window: PolicyWindow) -> None:
        turns = window.turns
        while window.excess > 0 and (oldest := turns.oldest()):
            turn = window.blocks[oldest[0]].turn
            if turn < turns.current and window.tokens_of(oldest) > window.excess:
                _cut_into(window, turns.exchanges(turn))
            if window.excess > 0 and not (turn >= turns.current and _cut(window, oldest)):
                window.evict(oldest)
        shorten_newest(window)

    return Step(step, on_overflow=True, oldest_first=True)


def middle_out() -> Step:
    """Forget turns from the middle outward, so that the first and the newest go last."""

    def step(window: PolicyWindow) -> None:
        while window.excess > 0 and (middle := window.turns.middle()):
            window.evict(middle)

    return Step(step, on_overflow=True)


def keep_last(turns: int | None = None, messages: int | None = None) -> Step:
    """Keep only the last few earlier turns, or messages."""
    turns = 3 if turns is None and messages is None else turns

    def step(window: PolicyWindow) -> None:
        if turns is not None:
            earlier = window.turns.earlier()
            window.evict(id for number in earlier[: max(0, len(earlier) - turns)] for id in window.turns.turn(number))
        if messages is not None:
            window.evict(_older_messages(window, messages))

    limits = [counted(most, noun) for most, noun in ((turns, "turn"), (messages, "message")) if most is not None]
    return Step(step, f"the history never has more than {' or '.join(limits)}")


def drop_thinking() -> Step:
    """Remove thinking, but for that of a tool call still being answered, which providers require."""

    def step(window: PolicyWindow, waiting: deque[int]) -> None:
        window.without_thinking = True
        window.queue(waiting, "thinking")
        if not waiting:
            return
        newest = window.blocks[waiting[-1]]
        required = newest.turn == window.turns.latest and window.turns.is_newest(newest)
        while waiting and not (required and window.blocks[waiting[0]].exchange == newest.exchange):
            window.evict([waiting.popleft()], "cleared")

    return Step(Remembering(step, deque()), "the window holds only the thinking that a tool call needs", ["thinking"])


def off(blocks: Collection[int] = (), kind: Collection[str] = (), earlier: bool = False) -> Step:
    """Switch blocks off, by id or by kind. A tool call and its result go together."""

    def step(window: PolicyWindow) -> None:
        window.without_thinking = window.without_thinking or "thinking" in kind
        named = [id for id in window.arrivals() if id in blocks]
        for id in [*named, *(id for id in window.due(earlier) if window.blocks[id].kind in kind)]:
            paired = window.blocks[id].kind in ("tool_call", "tool_result")
            window.evict(window.with_partners(id) if paired else [id], "switched off")

    return Step(step, "no call holds a block that it may switch off", () if blocks else kind)


def shorten_newest(window: PolicyWindow) -> None:
    """Cut any excess off the question's documents and the results just come, if that is enough. None is lost."""
    if window.excess > 0:
        newest = [*window.turns.question(), *window.turns.blocks(window.turns.pending)]
        _cut(window, [id for id in newest if window.bare or not window.is_question(id)])


def _older_messages(window: PolicyWindow, messages: int) -> list[int]:
    """All but the newest earlier messages. A turn that is kept in part keeps its question."""
    stale: list[int] = []
    for turn in reversed(window.turns.earlier()):
        question, *replies = window.turns.exchanges(turn)
        sizes = [len({id(window.blocks[block].message) for block in exchange}) for exchange in (question, *replies)]
        room = messages - sizes[0]
        for reply, size in zip(reversed(replies), reversed(sizes), strict=False):
            room -= size
            if room < 0:
                stale += reply
        if messages < sizes[0] + (sizes[-1] if replies else 0):
            stale += question
        messages = room
    return stale


def _cut_into(window: PolicyWindow, exchanges: list[list[int]]) -> None:
    """Cut the start of a turn. A trace of its question stays: some APIs refuse a history that opens with a reply."""
    for exchange in exchanges:
        if window.excess <= 0 or _cut(window, exchange):
            return
        asked = [id for id in exchange if window.holds(id) and window.blocks[id].kind == "user"][-1:]
        window.evict(id for id in exchange if id not in asked)
        for id in asked:
            window.rewrite(id, "…", "clipped")


def _cut(window: PolicyWindow, ids: list[int]) -> bool:
    """Cut the excess off the start of these blocks, if that leaves some text. Returns whether the prompt now fits."""
    # An API refuses a tool call or signed thinking that was altered.
    count = window.counter.count
    texts = [
        id
        for id in window.ordered(ids)
        if window.blocks[id].kind not in ("tool_call", "thinking") and not window.block(id).part.opaque
    ]
    if sum(window.tokens_of([id]) - window.sizing(id)[0] for id in texts if window.block(id).text) <= window.excess:
        return False
    for id in texts:
        text = window.block(id).text
        if window.excess > 0 and text:
            keep = count(text) - math.ceil(window.excess / window.sizing(id)[1])
            if kept := shortened(text, max(0, keep), count, keep_end=True):
                window.rewrite(id, kept, "clipped")
            elif window.blocks[id].kind == "tool_result":
                window.rewrite(id, "…", "clipped")
            else:
                window.evict([id])
    return window.excess <= 0
