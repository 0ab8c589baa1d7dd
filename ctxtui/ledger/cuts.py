"""Which blocks an agent probably cut, where the bill fell and its log does not say why."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from ctxtui.transcript import Block, in_order

# A fall is a cut only if it is this share of the visible text, and leaves that text this far above the bill.
FALL_SHARE, EXCESS_TOKENS = 0.1, 200


def likely_cut(blocks: Sequence[Block], tokens: Sequence[int], held: Iterable[int], fall: int, least: int) -> list[int]:
    """The oldest exchanges whose sizes come nearest to `fall`. Nothing, if they cannot make up `least`."""
    history = [block for block in in_order(blocks, held) if not block.standing]
    exchanges = [list(run) for _, run in groupby(history, key=lambda block: (block.turn, block.exchange))]
    # Agents that cut their history tend to spare the opening question.
    if exchanges and exchanges[0][0].exchange == 0 and exchanges[0][0].turn <= 1:
        exchanges.append(exchanges.pop(0))
    cut: list[int] = []
    total = 0
    for exchange in exchanges:
        size = sum(tokens[block.id] for block in exchange)
        if total >= least and total + size / 2 > fall:
            break
        cut += [block.id for block in exchange]
        total += size
    return cut if total >= least else []
