"""Shortens a text to a number of tokens, at a token boundary."""

from ctxtui.models.count_cache import CountCache

# Only the stretch around the cut is tokenized. Few texts have more characters a token than this.
CHARACTERS_A_TOKEN = 6


def shortened(text: str, tokens: int, count: CountCache, *, keep_end: bool) -> str:
    """The start or the end of `text`, in at most `tokens`."""
    excess = count(text) - tokens
    if excess <= 0:
        return text
    if tokens < excess:
        kept = _characters(text, tokens, count, from_end=keep_end)
    else:
        kept = len(text) - _characters(text, excess, count, from_end=not keep_end)
    size = count(_end_or_start(text, kept, keep_end))
    if abs(size - tokens) > 4 and size:
        # The token ids come from another vocabulary than the count, so the cut missed. Scale it.
        kept = min(len(text), kept * tokens // size)
    while kept > 0:
        part = _end_or_start(text, kept, keep_end)
        if (excess := count(part) - tokens) <= 0:
            return part
        kept -= max(1, _characters(part, excess, count, from_end=not keep_end))
    return ""


def _end_or_start(text: str, characters: int, end: bool) -> str:
    return text[max(0, len(text) - characters) :] if end else text[:characters]


def _characters(text: str, tokens: int, count: CountCache, *, from_end: bool) -> int:
    """The length of the first or the last tokens of a text."""
    tokenizer, reach = count.tokenizer, (tokens + 4) * CHARACTERS_A_TOKEN
    while tokens > 0:
        ids = tokenizer.encode(_end_or_start(text, reach, from_end))
        if len(ids) > tokens + 1 or reach >= len(text):
            spelt = b"".join(map(count.token_bytes, ids[-tokens:] if from_end else ids[:tokens]))
            return min(len(text), len(spelt.decode(errors="ignore")))
        reach *= 4
    return 0
