"""The three ways to overflow."""

from collections.abc import Callable, Iterator

from ctxtui.policies.cutting import shortened
from ctxtui.policies.window import Window

Step = Callable[[Window], None]


def reject(window: Window) -> None:
    """Refuse a call that does not fit."""
    window.rejected = window.excess > 0


def drop_oldest(window: Window) -> None:
    """Forget whole turns, oldest first, then the oldest tool exchanges of the latest turn."""
    while window.excess > 0 and (turn := window.oldest_turn()):
        window.evict(id for exchange in turn for id in exchange)
    if window.excess > 0:
        for exchange in window.work_since_question():
            window.evict(exchange)
            if window.excess <= 0:
                break


def truncate(window: Window) -> None:
    """Cut just the excess off the oldest text, in the middle of a block if need be."""
    if window.excess <= 0:
        return
    for exchange in _oldest_first(window):
        if window.size(exchange) <= window.excess or not _cut(window, exchange):
            window.evict(exchange)
        if window.excess <= 0:
            return
    _cut(window, sorted(window.question(), key=lambda id: window.blocks[id].kind == "user"))


def _oldest_first(window: Window) -> Iterator[list[int]]:
    while turn := window.oldest_turn():
        yield from turn
    yield from window.work_since_question()


def _cut(window: Window, ids: list[int]) -> bool:
    """Take the excess off the start of these blocks, if they hold that much text. Tool calls stay whole."""
    count = window.meter.count
    for id in ids:
        block = window.blocks[id]
        if window.excess > 0 and block.kind != "tool_call" and block.text:
            keep = max(0, count(block.text) - window.excess)
            window.replace(id, shortened(block.text, keep, count, keep_end=True), "clipped")
    return window.excess <= 0


STEPS: dict[str, Step] = {"reject": reject, "truncate": truncate, "drop-oldest": drop_oldest}
