"""Any tokenizer.json, through the tokenizers library."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from pathlib import Path

import tokenizers
from tokenizers.piece_normalizers import Metaspace

from ctxtui.errors import InputError
from ctxtui.models.tokenizers.protocol import Tokenizer


class JsonTokenizer(Tokenizer):
    def __init__(self, name: str, source: str, exact: bool = True) -> None:
        self.name, self.exact = name, exact
        try:
            editable = tokenizers.Tokenizer.from_str(source)
            editable.padding = editable.truncation = None
            self._compiled = editable.compile()
        except ValueError as error:
            raise InputError(f"not a usable tokenizer: {str(error)[:200]}.", file=name) from None
        self._editable = editable
        self._bytes: dict[int, bytes] = {}

    def encode(self, text: str) -> list[int]:
        return self._compiled.encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def encode_all(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        return [
            each.ids
            for each in self._compiled.encode_batch(texts, add_special_tokens=False, encode_special_tokens=True)
        ]

    def count_all(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._compiled.encode_batch(texts, add_special_tokens=False, encode_special_tokens=True)))

    def token_bytes(self, id: int) -> bytes:
        if id not in self._bytes:
            self._bytes[id] = self._decode_token(id)
        return self._bytes[id]

    @cached_property
    def markers(self) -> Mapping[str, int]:
        return {token.content: id for id, token in self._added.items() if token.content.strip()}

    @cached_property
    def strips(self) -> Mapping[str, tuple[bool, bool]]:
        """For each marker that strips white space, whether it does so to its left and to its right."""
        return {each.content: (each.lstrip, each.rstrip) for each in self._added.values() if each.lstrip or each.rstrip}

    @cached_property
    def after_marker(self) -> "JsonTokenizer":
        """The tokenizer for text that follows a special token, where some add no space of their own."""
        step = self._editable.piece_normalizer
        if not isinstance(step, Metaspace) or step.prepend != "first":
            return self
        editable = copy(self._editable)
        editable.piece_normalizer = Metaspace(step.replacement, "never", step.whitespace_match)
        return JsonTokenizer(self.name, editable.to_str(), self.exact)

    @cached_property
    def _added(self) -> dict[int, tokenizers.AddedToken]:
        return self._compiled.added_tokens

    @cached_property
    def _decoder(self) -> str:
        return repr(self._editable.decoder)

    def _decode_token(self, id: int) -> bytes:
        token = self._compiled.id_to_token(id) or ""
        if id in self._added:
            return token.replace("▁", " ").encode() if not token.strip("▁") else token.encode()
        if "ByteLevel" in self._decoder:
            return b"".join(byte_alphabet().get(letter) or letter.encode() for letter in token)
        if re.fullmatch("<0x[0-9A-F]{2}>", token):
            return bytes.fromhex(token[3:5])
        if "WordPiece" in self._decoder:
            return (token[2:] if token.startswith("##") else f" {token}").encode()
        return token.replace("▁", " ").replace("</w>", " ").encode()


def tokenizer_file(path: Path, name: str) -> JsonTokenizer:
    try:
        return JsonTokenizer(name, path.read_text("utf-8"))
    except UnicodeDecodeError as error:
        raise InputError(f"not a usable tokenizer: byte {error.start:,} is not UTF-8.", file=name) from None


@cache
def byte_alphabet() -> dict[str, bytes]:
    """Byte-level vocabularies write each byte as a printable character: itself, or the next one from U+0100 on."""
    unprintable = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
    letters = {byte: chr(byte) for byte in range(256)} | {byte: chr(256 + n) for n, byte in enumerate(unprintable)}
    return {letter: bytes([byte]) for byte, letter in letters.items()}
