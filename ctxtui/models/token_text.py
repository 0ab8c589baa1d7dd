"""The tokens of a piece, one by one, for showing."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ctxtui.models.framing.protocol import Piece
from ctxtui.models.framing.spans import Excerpt, Marker
from ctxtui.models.tokenizers.protocol import Tokenizer, markers_of
from ctxtui.transcript import whole_characters

HOSTED_MARKER = r"(<\|[^|<>]{1,40}\|>)"


class TokenText(NamedTuple):
    id: int | None
    bytes: bytes
    special: bool


def spell(piece: Piece, tokenizer: Tokenizer, hosted: bool) -> list[TokenText]:
    text = piece.text
    if piece.form == "unseen":
        return [TokenText(None, b"", False)] * piece.tokens
    if isinstance(text, Marker):
        return [TokenText(markers_of(tokenizer).get(text), text.encode(), True)]
    if isinstance(text, Excerpt):
        return _ordinary(_encoded(text.run, text.tokenizer.encode)[text.tokens], tokenizer)
    tokens = []
    for index, part in enumerate(re.split(HOSTED_MARKER, text) if hosted and piece.form == "framing" else [text]):
        if index % 2:
            tokens.append(TokenText(None, part.encode(), True))
        elif part:
            tokens += _ordinary(tokenizer.encode(whole_characters(part)), tokenizer)
    return tokens


def _ordinary(ids: list[int], tokenizer: Tokenizer) -> list[TokenText]:
    tokens = {id: TokenText(id, tokenizer.token_bytes(id), False) for id in set(ids)}
    return [tokens[id] for id in ids]


@lru_cache(maxsize=8)
def _encoded(run: tuple[str, ...], encode: Callable[[str], list[int]]) -> list[int]:
    return encode(whole_characters("".join(run)))
