"""SentencePiece merges a text as a whole, on one core and ever more slowly. A long one is cut between words."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

STRETCH_CHARACTERS = 16_000
BETWEEN_WORDS = r"(?<=[^\W\d_]) (?=[^\W\d_])"

EncodeAll = Callable[[Sequence[str]], Sequence[Sequence[int]]]


def in_stretches(encode_all: EncodeAll, texts: Sequence[str], *, adds_space: bool) -> Sequence[Sequence[int]]:
    """The same tokens, for a vocabulary with none that spans two words. `adds_space` if it starts a text with one."""
    cut = [list(_stretches(text, adds_space)) for text in texts]
    rows = iter(encode_all(list(chain.from_iterable(cut))))
    return [next(rows) if len(each) == 1 else array("I", chain.from_iterable(islice(rows, len(each)))) for each in cut]


def _stretches(text: str, adds_space: bool) -> Iterator[str]:
    start = 0
    while len(text) > start + 2 * STRETCH_CHARACTERS:
        space = re.compile(BETWEEN_WORDS).search(text, start + STRETCH_CHARACTERS)
        if space is None:
            break
        yield text[start : space.start()]
        start = space.start() + adds_space
    yield text[start:]
