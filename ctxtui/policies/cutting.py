"""Shortens a text to a number of tokens, at a token boundary."""

from ctxtui.models.counter import Counter


def shortened(text: str, tokens: int, count: Counter, *, keep_end: bool) -> str:
    """The start or the end of `text`, in at most `tokens`."""
    if count(text) <= tokens:
        return text
    ids, data = count.tokenizer.encode(text), text.encode()
    # A stand-in vocabulary has another number of tokens than the count.
    keep = tokens * len(ids) // count(text)
    while keep > 0:
        size = sum(len(count.tokenizer.token_bytes(id)) for id in (ids[-keep:] if keep_end else ids[:keep]))
        kept = (data[-size:] if keep_end else data[:size]).decode(errors="ignore")
        excess = count.tokenizer.count_all([kept])[0] - tokens
        if excess <= 0:
            return kept
        keep -= excess
    return ""
