"""The work of attention at a length, in pairs of tokens."""

from collections.abc import Sequence
from math import isqrt

from ctxtui.models.architecture import Architecture

BASELINE_TOKENS = 1_000


def pairs_full(tokens: int) -> int:
    return tokens * tokens


def pairs_causal(tokens: int) -> int:
    """Each token attends to itself and to those before it."""
    return tokens * (tokens + 1) // 2


def keys_attended(position: int, sliding_window: int | None = None) -> int:
    """With a KV cache, the token at `position`, from 1, reads this many keys in a layer."""
    return position if sliding_window is None else min(position, sliding_window)


def growth(tokens: int) -> tuple[float, float]:
    """How many times the text and the attention of the baseline this length has."""
    times = tokens / BASELINE_TOKENS
    return times, times * times


def pairs_sliding(tokens: int, sliding_window: int | None) -> int:
    """The causal triangle, cut to a band."""
    band = keys_attended(tokens, sliding_window)
    return pairs_causal(band) + (tokens - band) * band


def pairs_sparse(tokens: int) -> int:
    """A strided pattern with stride √n: each token reads the last √n tokens, and every √n-th one before them."""
    stride = max(1, isqrt(tokens))
    rounds, rest = divmod(tokens, stride)
    return pairs_sliding(tokens, stride) + stride * pairs_causal(max(0, rounds - 1)) + rest * rounds


def pairs_between(start: float, end: float) -> float:
    """The causal pairs that the tokens after `start`, up to `end`, add."""
    return (end * (end + 1) - start * (start + 1)) / 2


def spans_of(architecture: Architecture) -> list[int | None]:
    """How far back each layer with attention looks. None is all the way."""
    return [layer.span for layer in architecture.layers if layer.heads]


def sliding_span(architecture: Architecture | None) -> int | None:
    return min(filter(None, spans_of(architecture)), default=None) if architecture else None


def mean_keys(position: int, spans: Sequence[int | None]) -> float:
    """The keys that a token reads, averaged over layers with these spans."""
    return sum(keys_attended(position, span) for span in spans) / len(spans)
