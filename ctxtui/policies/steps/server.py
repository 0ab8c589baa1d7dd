"""Dropping messages as real servers and libraries do, harm included."""

from collections.abc import Collection
from itertools import chain, groupby

from ctxtui.policies.step import Step
from ctxtui.policies.turns import ExchangeKey
from ctxtui.policies.window import PolicyWindow


def drop_messages(spare: Collection[str] = ("system", "last"), middle: bool = False) -> Step:
    """Drop single messages until the rest fit, whether or not that parts a tool call from its result."""

    def step(window: PolicyWindow) -> None:
        window.may_part_pairs = True
        if window.excess > 0 and "system" not in spare:
            standing = [window.blocks[id] for id in window.protected if window.blocks[id].standing]
            window.evict(block.id for block in standing if not block.part.data)
        exchanges = window.turns.keys
        if window.excess <= 0 or not exchanges:
            return
        ends = {"first": _messages(window, exchanges[0])[0], "last": _messages(window, exchanges[-1])[-1]}
        spared = [message for end, message in ends.items() if end in spare]
        while window.excess > 0:
            start = len(exchanges) // 2 if middle else 0
            nearest = (exchanges[at] for at in chain(range(start, len(exchanges)), reversed(range(start))))
            loose = next(
                (ids for exchange in nearest for ids in _messages(window, exchange) if ids not in spared), None
            )
            if loose is None:
                return
            window.evict(loose)

    return Step(step, on_overflow=True)


def _messages(window: PolicyWindow, exchange: ExchangeKey) -> list[list[int]]:
    order = window.ordered(window.turns.blocks(exchange))
    return [list(run) for _, run in groupby(order, lambda block: id(window.blocks[block].message))]
