"""Where each block lies in a prompt, and how position mattered in one published experiment."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from ctxtui.analysis.cost.attention import pairs_between
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import BlockProfile, Category, Profile, cached_on_profile

# Liu et al., "Lost in the Middle" (2023): the place, among 20 passages, of the one that holds the answer.
PASSAGES = (1, 5, 10, 15, 20)


class Curve(NamedTuple):
    """Percent of questions answered correctly."""

    model: str
    accuracy: Sequence[float]
    without_passages: float

    def at(self, depth: float) -> float:
        """On straight lines between the published points. `depth` runs from 0 at the start to 1 at the end."""
        passage = PASSAGES[0] + depth * (PASSAGES[-1] - PASSAGES[0])
        after = min(len(PASSAGES) - 1, bisect_right(PASSAGES, passage))
        along = (passage - PASSAGES[after - 1]) / (PASSAGES[after] - PASSAGES[after - 1])
        return self.accuracy[after - 1] * (1 - along) + self.accuracy[after] * along


CURVES = (
    Curve("GPT-3.5-Turbo", (75.8, 57.2, 53.8, 55.4, 63.2), 56.1),
    Curve("Claude-1.3", (59.9, 55.9, 56.8, 57.2, 60.1), 48.3),
    Curve("LongChat-13B", (68.6, 57.4, 55.3, 52.5, 55.0), 35.0),
    Curve("MPT-30B-Instruct", (53.7, 51.8, 52.2, 52.7, 56.3), 31.5),
)


class BlockPosition(NamedTuple):
    """The positions in a prompt that one block takes."""

    start: float
    end: float
    part: Category
    block: BlockProfile | None
    """None for what the log does not show."""

    @property
    def pairs(self) -> float:
        return pairs_between(self.start, self.end)


class ReadingOrder:
    """A prompt in the order that the model reads it. The bar sorts it by category."""

    def __init__(self, call: CallWindow) -> None:
        blocks = [block for block in call.blocks if block.tokens]
        hidden = call.hidden
        self._ends = list(accumulate((block.tokens * call.scale for block in blocks), initial=float(hidden)))
        self.stretches = [BlockPosition(0, hidden, "hidden", None)] + [
            BlockPosition(start, end, call.category_of(block.block), block)
            for start, end, block in zip(self._ends, self._ends[1:], blocks, strict=False)
        ]
        self.tokens = call.prompt

    def at(self, position: float) -> BlockPosition | None:
        """None past the prompt's end. The tokens that open the reply go with the last block."""
        if position >= self.tokens:
            return None
        return self.stretches[min(bisect_right(self._ends, position), len(self._ends) - 1)]

    def of(self, block: BlockProfile | None) -> BlockPosition | None:
        return next((each for each in self.stretches if block and each.block and each.block.id == block.id), None)

    def heaviest(self, tokens: int, count: int) -> list[BlockPosition]:
        """Those that add most pairs to the first `tokens`, cut to that length."""
        found = list(islice((stretch for stretch in self._by_pairs if stretch.end <= tokens), count))
        if (last := self.at(tokens)) and last.start < tokens < last.end:
            found.append(last._replace(end=tokens))
        return sorted(found, key=lambda stretch: -stretch.pairs)[:count]

    @cached_property
    def _by_pairs(self) -> list[BlockPosition]:
        return sorted((stretch for stretch in self.stretches if stretch.end), key=lambda stretch: -stretch.pairs)


def order_of(call: CallWindow) -> ReadingOrder:
    """The same as `Order(call)`, cached for the call on screen."""
    return _order_at(call.profile, call.number)


@cached_on_profile
def _order_at(profile: Profile, number: int) -> ReadingOrder:
    return ReadingOrder(CallWindow(profile, number))
