"""The work of attention at a length, in pairs of tokens."""

from collections import Counter
from functools import lru_cache
from math import isqrt

from ctxtui.models.architecture import Architecture, Layer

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


def pairs_in(layer: Layer, tokens: int) -> int:
    """For one head of a layer that is not sparse."""
    if layer.span and layer.chunked:
        chunks, rest = divmod(tokens, layer.span)
        return chunks * pairs_causal(layer.span) + pairs_causal(rest)
    return pairs_sliding(tokens, layer.span)


@lru_cache(maxsize=16)
def attending(architecture: Architecture | None) -> Counter[Layer] | None:
    """The layers with attention, and how many there are of each. None if what some layer reads is not known."""
    if architecture is None or any(layer.sparse for layer in architecture.layers):
        return None
    return Counter(layer for layer in architecture.layers if layer.heads)


def sliding_span(architecture: Architecture | None) -> int | None:
    return min(
        (layer.span for layer in attending(architecture) or () if layer.span and not layer.chunked), default=None
    )


def mean_keys(position: int, layers: Counter[Layer] | None) -> float:
    """The keys that a token reads, averaged over these layers. With none, it is as in full attention."""
    if not layers:
        return position
    keys = sum(count * (pairs_in(layer, position) - pairs_in(layer, position - 1)) for layer, count in layers.items())
    return keys / layers.total()
