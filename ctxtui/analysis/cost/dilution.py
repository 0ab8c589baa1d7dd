"""How irrelevant tokens thin a softmax. The scores are made up: this illustrates, and measures no model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.ledger.call_window import CallWindow

RELEVANT_SCORES = (4.0, 3.8, 2.0)
NOISE_SCORE = 1.5
EXAMPLE_NOISE = 44


class Density(NamedTuple):
    """How many of a prompt's tokens are relevant."""

    useful: int
    total: int

    @property
    def share(self) -> float:
        return self.useful / self.total if self.total else 1

    @property
    def wasted(self) -> int:
        return self.total - self.useful

    @property
    def noise(self) -> int:
        """How many noise tokens give the relevant scores this density."""
        return round(len(RELEVANT_SCORES) * self.wasted / max(1, self.useful))


def softmax(scores: Sequence[float], counts: Sequence[float]) -> list[float]:
    """The weight of one token with each score, when `counts` tokens have it."""
    powers = [math.exp(score - max(scores)) for score in scores]
    total = sum(power * count for power, count in zip(powers, counts, strict=True))
    return [power / total for power in powers]


def diluted(noise: float) -> list[float]:
    """The weight of each relevant token, then of all the noise together."""
    *relevant, each = softmax([*RELEVANT_SCORES, NOISE_SCORE], [*(1 for _ in RELEVANT_SCORES), noise])
    return [*relevant, each * noise]


def window_density(call: CallWindow) -> tuple[Density, str] | None:
    """The latest message against the whole prompt, with words for it."""
    if not 0 < call.parts["message"] <= call.prompt:
        return None
    return Density(call.parts["message"], call.prompt), "the latest message is {} of the prompt"
