"""Reading files and pipes. Nothing here writes."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from ctxtui.errors import InputError
from ctxtui.source import limits

CHUNK_BYTES = 1 << 20
BINARY = "this is binary data, not a transcript."
WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Puts the file's name on a fault that has none."""
    try:
        yield
    except InputError as error:
        error.file = error.file or file
        raise


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{(error.strerror or 'cannot be read').lower()}.", file=str(path)) from None
    with file:
        with naming(str(path)):
            limits.INPUT.check(os.fstat(file.fileno()).st_size)
        yield file


def chunks(stream: BufferedReader) -> Iterator[bytes]:
    """The stream's bytes as they arrive, so that an open pipe is never waited on for more."""
    while data := stream.read1(CHUNK_BYTES):
        yield data


def free_text(data: bytes) -> str:
    """Valid UTF-8 is taken as such, since a guess at its encoding could be wrong."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_exclusion=WIDE_ENCODINGS).best()
        text = str(match) if match else "\0"
        if "\0" in text:
            raise InputError(BINARY) from None
    if is_binary(text):
        raise InputError(BINARY)
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def is_binary(text: str) -> bool:
    """A stray control character does not make it so."""
    head = text[:4096]
    return len(re.findall(r"[\0-\x06\x0e-\x1a]", head)) > len(head) // 25 + (0 if "\0" in head else 8)


class Decoder:
    """Turns the bytes of JSON into text as they arrive. The first four name the encoding."""

    def __init__(self) -> None:
        self.legacy = False
        """Some bytes were not UTF-8, and were read as Windows-1252."""
        self._start = b""
        self._decoder: codecs.IncrementalDecoder | None = None

    def decode(self, data: bytes, *, final: bool = False) -> str:
        if self._decoder is None:
            data = self._start = self._start + data
            if len(data) < 4 and not final:
                return ""
            encoding = json.detect_encoding(data).removesuffix("-sig")
            self._decoder = codecs.getincrementaldecoder(encoding)("strict" if encoding == "utf-8" else "replace")
            data, self._start = data.removeprefix(codecs.BOM_UTF8), b""
        try:
            text = self._decoder.decode(data)
        except UnicodeDecodeError:
            codecs.register_error("windows-1252", _as_windows_1252)
            self.legacy, self._decoder.errors = True, "windows-1252"
            text = self._decoder.decode(data)
        if final:
            self._decoder.errors = "replace"
            text += self._decoder.decode(b"", final=True)
        return text


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


def read_text(path: Path) -> str:
    with opened(path) as file, naming(str(path)):
        data = bytearray()
        for chunk in chunks(file):
            data += chunk
            limits.TEXT.check(len(data))
        try:
            return free_text(bytes(data))
        except InputError:
            raise InputError("this is binary data, not text.") from None
