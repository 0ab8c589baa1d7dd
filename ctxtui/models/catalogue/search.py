"""Fuzzy matching of what is typed against model names."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


def ranked(query: str, names: Iterable[str]) -> list[str]:
    """The names that hold each word's letters in order, tightest first. Failing that, the near misses."""
    words = [word for word in map(_letters, query.split()) if word]
    names = list(names)
    if not words:
        return [] if query.strip() else names
    gaps = {name: [_gap(word, _letters(name)) for word in words] for name in names}
    scores = {name: sum(filter(None, found)) for name, found in gaps.items() if None not in found}
    # Where some names hold the words whole, scattered letters are noise.
    whole = {name: score for name, score in scores.items() if score < 1}
    best = whole or scores
    return sorted(best, key=best.__getitem__) or get_close_matches(query.lower(), names, n=5, cutoff=0.7)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _gap(word: str, name: str) -> float | None:
    """How many letters the tightest match skips, and a fraction more the later it starts."""
    gaps = []
    for start in (index for index, letter in enumerate(name) if letter == word[0]):
        end = start
        for letter in word[1:]:
            end = name.find(letter, end + 1)
            if end < 0:
                break
        else:
            gaps.append(end + 1 - start - len(word) + start / 1000)
    return min(gaps, default=None)
