"""The work of attention at a length, in pairs of tokens."""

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
