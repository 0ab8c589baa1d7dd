"""Reading files and pipes. Nothing here writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from ctxtui.errors import InputError

CHUNK_BYTES = 1 << 20


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{(error.strerror or 'cannot be read').lower()}.", file=str(path)) from None
    with file:
        yield file


def chunks(stream: BufferedReader) -> Iterator[bytes]:
    """The stream's bytes as they arrive, so that an open pipe is never waited on for more."""
    while data := stream.read1(CHUNK_BYTES):
        yield data


def free_text(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data).best()
    if match is None or "\0" in str(match):
        raise InputError("this is binary data, not a transcript.")
    return str(match).replace("\r\n", "\n")


def read_text(path: Path) -> str:
    with opened(path) as file:
        try:
            return free_text(file.read())
        except InputError:
            raise InputError("this is binary data, not text.", file=str(path)) from None
