"""An estimate of Claude's unpublished vocabularies. It gives the ids of a stand-in, and estimates Claude's counts."""

import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from ctxtui.models.tokenizers.protocol import Tokenizer

STAND_IN = "o200k_base"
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
    """Adds up a fitted size for each stand-in token, and for each pair of neighbours."""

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
