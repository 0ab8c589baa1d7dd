"""Where bytes come from: a pipe, a file, or a file that is being written."""

import os
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from io import BufferedReader
from pathlib import Path
from threading import Event

from ctxtui.source.files import CHUNK_BYTES, chunks, opened

POLL_SECONDS = 0.08
MARK_BYTES = 256


class Signal(Enum):
    BEGIN = auto()
    """What was read so far no longer stands."""
    CAUGHT_UP = auto()
    """All that a followed file holds has been read. More may come."""
    END = auto()
    MISSING = auto()


Arrival = bytes | Signal


def from_pipe(descriptor: int) -> Iterator[Arrival]:
    # Unbuffered, since a thread that waits inside a buffer holds a lock that the interpreter needs to exit.
    yield Signal.BEGIN
    while data := os.read(descriptor, CHUNK_BYTES):
        yield data
    yield Signal.END


def from_file(path: Path | None) -> Iterator[Arrival]:
    yield Signal.BEGIN
    if path:
        with opened(path) as file:
            yield from chunks(file)
    yield Signal.END


def followed(
    path: Path | None, companions: Sequence[Path], appendable: Callable[[], bool], stopped: Event
) -> Iterator[Arrival]:
    """The file, then what is appended to it. It begins again when it is rewritten or a companion is saved."""
    position, marks = 0, b""
    seen: list[tuple[int, int, int] | None] = []
    while not stopped.is_set():
        stamps = [_stamp(file) for file in (path, *companions) if file]
        if seen and stamps != seen and None in stamps:
            yield Signal.MISSING
        elif stamps != seen and path is None:
            yield from (Signal.BEGIN, Signal.CAUGHT_UP)
        elif stamps != seen and path:
            with opened(path) as file:
                grew = bool(seen) and _only_grew(seen[0], stamps[0]) and seen[1:] == stamps[1:]
                if not (grew and appendable() and _marks(file, position) == marks):
                    position = 0
                    yield Signal.BEGIN
                file.seek(position)
                yield from chunks(file)
                position = file.tell()
                marks = _marks(file, position)
            yield Signal.CAUGHT_UP
        seen = stamps
        stopped.wait(POLL_SECONDS)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _only_grew(before: tuple[int, int, int] | None, after: tuple[int, int, int] | None) -> bool:
    return before is not None and after is not None and before[0] == after[0] and before[1] < after[1]


def _marks(file: BufferedReader, position: int) -> bytes:
    """The first and last bytes read, which tell a longer file from another one."""
    file.seek(0)
    head = file.read(min(position, MARK_BYTES))
    file.seek(max(0, position - MARK_BYTES))
    return head + file.read(min(position, MARK_BYTES))
