"""The terms of a text, by which passages are ranked. No language is assumed."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

from ctxtui.words import ASCII_BREAKS, STOP_WORDS, UNSPACED, stem

# Python's \w leaves out the accents and vowel signs that many scripts write inside a word.
WORD = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff]+"
UNSPACED_RUN = f"([{UNSPACED}]+)"
IDEOGRAPH = "[\u3400-\u9fff]"
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
SENTENCE_END = re.compile(r"(?<=[.!?।])\s+|(?<=[。！？])|\n+")
# A vocabulary's ids run from the commonest tokens to the rarest. Between these two, a word's weight grows to 1.
COMMON_ID, RARE_ID, LEAST_RARITY = 300, 40_000, 0.05


def terms(text: str) -> list[str]:
    """Its words in small letters, but for the commonest."""
    words = words_of(text.lower())
    return [term for word in words if word not in STOP_WORDS for term in _parted(word)]


class Stems(dict[str, tuple[str, ...]]):
    """By word, its stems. Each is worked out once."""

    def of(self, text: str) -> Iterator[str]:
        return chain.from_iterable(map(self.__getitem__, words_of(text)))

    def __missing__(self, word: str) -> tuple[str, ...]:
        parts = [word] if word.islower() else map(str.casefold, CAMEL_HUMP.split(word))
        stems: list[str] = []
        for part in parts:
            if part not in STOP_WORDS:
                stems += map(stem, _parted(part))
        found = self[word] = tuple(stems)
        return found


def rarity(word: str, encode: Callable[[str], list[int]]) -> float:
    """How rare a word is in text at large, up to 1. A short history is too little to tell that from."""
    ids = encode(word if not word.isascii() and re.match(UNSPACED_RUN, word) else f" {word.lower()}")
    reach = sum(math.log(max(id, COMMON_ID) / COMMON_ID) for id in ids) / math.log(RARE_ID / COMMON_ID)
    return min(1, max(LEAST_RARITY, reach**2))


def words_of(text: str) -> list[str]:
    # In a tool call's JSON, the n of an escaped line break would join the next word.
    encoded = text.replace("\\n", " ").encode(errors="replace")
    # Most text is nearly all ASCII, which is parted in a fraction of the time that `WORD` takes.
    pieces = encoded.translate(ASCII_BREAKS).decode().split()
    if text.isascii():
        return pieces
    return [word for piece in pieces for word in ((piece,) if piece.isascii() else re.findall(WORD, piece))]


def _parted(word: str) -> list[str]:
    """Where a script shows no ends of words, each pair of characters is a term, and so is each ideograph."""
    if word.isascii():
        return [word]
    pieces = re.split(UNSPACED_RUN, word)
    pairs = [first + second for run in pieces[1::2] for first, second in pairwise(run)]
    return [*filter(None, pieces[::2]), *pairs, *re.findall(IDEOGRAPH, word)] or [word]
