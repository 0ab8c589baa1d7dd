"""Splits long texts between words for SentencePiece, which is slow on one long text and uses one core for it."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

CHUNK_CHARACTERS = 16_000
BETWEEN_WORDS = r"(?<=[^\W\d_]) (?=[^\W\d_])"

EncodeAll = Callable[[Sequence[str]], Sequence[Sequence[int]]]


def encode_in_chunks(encode_all: EncodeAll, texts: Sequence[str], *, adds_space: bool) -> Sequence[Sequence[int]]:
    """Gives the same ids as `encode_all`, provided that no token spans two words.

    `adds_space` is whether the vocabulary starts each text with a space of its own.
    """
    chunked = [list(_chunks(text, adds_space)) for text in texts]
    rows = iter(encode_all(list(chain.from_iterable(chunked))))
    return [
        next(rows) if len(chunks) == 1 else array("I", chain.from_iterable(islice(rows, len(chunks))))
        for chunks in chunked
    ]


def _chunks(text: str, adds_space: bool) -> Iterator[str]:
    start = 0
    while len(text) > start + 2 * CHUNK_CHARACTERS:
        space = re.compile(BETWEEN_WORDS).search(text, start + CHUNK_CHARACTERS)
        if space is None:
            break
        yield text[start : space.start()]
        start = space.end() if adds_space else space.start()
    yield text[start:]
