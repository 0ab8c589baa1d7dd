"""Two estimates of Claude's unpublished vocabularies. Both show a stand-in's tokens and count Claude's."""

import zlib
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from operator import getitem
from pathlib import Path
from typing import NamedTuple

from ctxtui.models.tokenizers.protocol import Tokenizer

STAND_IN = "o200k_base"
CTOK_VERSIONS = {"claude_v3": "3.0", "claude_v4.7": "4.8"}
# ctok reads about this much in half a second.
CTOK_CHARACTERS = 150_000
SYMBOLS = 256
EDGE = 0
"""The symbol before a text's first token and after its last."""
TOKEN_STEPS, JOIN_STEPS, JOIN_ZERO = 8, 32, 128


class Calibration(NamedTuple):
    """What a stand-in's tokens are worth in Claude's. scripts/fit_claude.py makes it."""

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


class CalibratedTokenizer:
    def __init__(self, name: str, stand_in: Tokenizer) -> None:
        self.name = name
        self.stand_in = stand_in

    def encode(self, text: str) -> list[int]:
        return self.stand_in.encode(text)

    def token_bytes(self, id: int) -> bytes:
        return self.stand_in.token_bytes(id)

    def count_all(self, texts: Sequence[str]) -> list[int]:
        return [self.count(text) if text else 0 for text in texts]

    def count(self, text: str) -> int:
        # The newlines that end a text are one token with those that follow it.
        ids = self.encode(text.rstrip("\n"))
        symbols = bytes(map(self._calibration.symbols.__getitem__, ids))
        edge = bytes([EDGE])
        joins = sum(map(getitem, map(self._joins_after.__getitem__, edge + symbols), symbols + edge))
        costs = sum(map(self._calibration.costs.__getitem__, ids))
        return max(1, round(costs / TOKEN_STEPS + (joins - JOIN_ZERO * (len(ids) + 1)) / JOIN_STEPS))

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration.unpack(calibration_path(self.name).read_bytes())

    @cached_property
    def _joins_after(self) -> list[bytes]:
        return [self._calibration.joins[symbol * SYMBOLS : (symbol + 1) * SYMBOLS] for symbol in range(SYMBOLS)]


class ReconstructedTokenizer(CalibratedTokenizer):
    def count(self, text: str) -> int:
        return super().count(text) if len(text) > CTOK_CHARACTERS else ctok_count(text, self.name)


def claude_tokenizer(name: str, stand_in: Tokenizer, characters: int) -> Tokenizer:
    closer = characters <= CTOK_CHARACTERS and find_spec("ctok") is not None
    return (ReconstructedTokenizer if closer else CalibratedTokenizer)(name, stand_in)


def ctok_count(text: str, name: str) -> int:
    """ctok counts a whole message, so its frame comes off."""
    return max(1, _ctok_message(text, name) - _ctok_frame(name))


@cache
def _ctok_frame(name: str) -> int:
    return _ctok_message("a", name) - 1


def _ctok_message(text: str, name: str) -> int:
    import ctok  # type: ignore[import-not-found, unused-ignore]

    return int(ctok.token_count(text, CTOK_VERSIONS[name]))
