"""Two estimates of Claude's unpublished vocabularies. Both give the ids of a stand-in, and estimate Claude's counts."""

import zlib
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from ctxtui.models.tokenizers.protocol import Tokenizer

STAND_IN = "o200k_base"
CTOK_VERSIONS = {"claude_v3": "3.0", "claude_v4.7": "4.8"}
# ctok reads about this much in half a second.
CTOK_CHARACTERS = 150_000
SYMBOLS = 256
LOOKED_UP_AT_ONCE = 1 << 16
EDGE = 0
"""The symbol before a text's first token and after its last."""
TOKEN_STEPS, JOIN_STEPS, JOIN_ZERO = 8, 32, 128


class Calibration(NamedTuple):
    """The size of each stand-in token in Claude's tokens. scripts/fit_claude.py fits it."""

    joins: bytes
    """For each pair of symbols, what their meeting adds or saves, in JOIN_STEPS to a token, above JOIN_ZERO."""
    symbols: bytes
    """For each token, its class: common punctuation has one each, and words share theirs by how they start and end."""
    costs: bytes
    """For each token, its size in TOKEN_STEPS to a token."""

    @classmethod
    def unpack(cls, packed: bytes) -> "Calibration":
        data, start = zlib.decompress(packed), SYMBOLS * SYMBOLS
        middle = (start + len(data)) // 2
        return cls(data[:start], data[start:middle], data[middle:])

    def pack(self) -> bytes:
        return zlib.compress(b"".join(self), 9)


def calibration_path(name: str) -> Path:
    return Path(__file__).parent / "data" / f"{name}.bin"


class CalibratedTokenizer(Tokenizer):
    """The fast estimate: adds up a fitted size for each stand-in token, and for each pair of neighbours."""

    def __init__(self, name: str, stand_in: Tokenizer) -> None:
        self.name = name
        self.stand_in = stand_in

    def encode(self, text: str) -> list[int]:
        return self.stand_in.encode(text)

    def token_bytes(self, id: int) -> bytes:
        return self.stand_in.token_bytes(id)

    def encode_all(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        return self.stand_in.encode_all(texts)

    def count_all(self, texts: Sequence[str]) -> list[int]:
        # The newlines that end a text are one token with those that follow it.
        rows = self.encode_all([text.rstrip("\n") for text in texts])
        return [self._estimate(ids) if text else 0 for text, ids in zip(texts, rows, strict=True)]

    def _estimate(self, ids: Sequence[int]) -> int:
        table, edge, costs, joins = self._calibration, bytes([EDGE]), 0, 0
        symbols = bytearray(edge)
        for start in range(0, len(ids), LOOKED_UP_AT_ONCE):
            pick = _picker(ids[start : start + LOOKED_UP_AT_ONCE])
            costs += sum(pick(table.costs))
            symbols += bytes(pick(table.symbols))
        # Read backwards as little-endian numbers, each two neighbours are their own place in the table of joins.
        backwards = memoryview((symbols + edge)[::-1])
        for first in (0, 1):
            pairs = backwards[first : first + (len(backwards) - first) // 2 * 2].cast("H")
            joins += sum(_picker(pairs)(table.joins))
        return max(1, round(costs / TOKEN_STEPS + (joins - JOIN_ZERO * (len(ids) + 1)) / JOIN_STEPS))

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration.unpack(calibration_path(self.name).read_bytes())


def _picker(places: Sequence[int]) -> Callable[[bytes], Sequence[int]]:
    """Many look-ups in one call. For fewer than two, itemgetter gives no sequence."""
    return itemgetter(*places) if len(places) > 1 else lambda table: [table[place] for place in places]


class ReconstructedTokenizer(CalibratedTokenizer):
    """The closer and slower estimate: ctok's reconstruction of the vocabulary, for all but very long texts."""

    def count_all(self, texts: Sequence[str]) -> list[int]:
        calibrated = iter(super().count_all([text for text in texts if not 0 < len(text) <= CTOK_CHARACTERS]))
        return [ctok_count(text, self.name) if 0 < len(text) <= CTOK_CHARACTERS else next(calibrated) for text in texts]


def claude_tokenizer(name: str, stand_in: Tokenizer, characters: int) -> Tokenizer:
    use_ctok = characters <= CTOK_CHARACTERS and find_spec("ctok") is not None
    return ReconstructedTokenizer(name, stand_in) if use_ctok else CalibratedTokenizer(name, stand_in)


def ctok_count(text: str, name: str) -> int:
    """ctok counts a whole message, so subtract the message's framing."""
    return max(1, _ctok_message(text, name) - _ctok_frame(name))


@cache
def _ctok_frame(name: str) -> int:
    return _ctok_message("a", name) - 1


def _ctok_message(text: str, name: str) -> int:
    import ctok

    return int(ctok.token_count(text, CTOK_VERSIONS[name]))
