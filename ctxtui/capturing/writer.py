"""Writes a capture. Whatever goes wrong here costs the recording, and never the call."""

import errno
import json
import os
import re
import secrets
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Condition

from ctxtui.capturing.exchange import Exchange, Line, UnreadableBody
from ctxtui.errors import CtxtuiError
from ctxtui.source.captures import SIGNATURE, SUFFIX, VERSION, Header, captures_folder
from ctxtui.source.zstd import zstd

# A window of 32 MB, in which a request finds the one before it even with many agents' calls between them. A large
# hash table finds it as well as long-distance matching does, in an eighth of the time.
PACKING = {
    zstd.CompressionParameter.window_log: 25,
    zstd.CompressionParameter.hash_log: 20,
}
LAST_REPLY_SECONDS = 1
OWNER_ONLY = 0o600


class Writer:
    """Each line is written before the proxy goes on, so a kill loses no finished call.

    `warn` is told of each kind of loss once. Only a file that the user named, and that is no use, is an error.
    """

    def __init__(self, output: Path | None, program: str, warn: Callable[[str], None]) -> None:
        self.path = (output or captures_folder() / _new_name(program)).absolute()
        self.calls = 0
        self.losses: list[str] = []
        self._is_named, self._warn = output is not None, warn
        self._packer = zstd.ZstdCompressor(options=dict(PACKING.items())) if self.path.suffix == ".zst" else None
        self._size = 0
        self._running: dict[Exchange, int] = {}
        """The number of each call that has no reply yet."""
        self._lock = Condition()
        self._file: int | None = None
        self._has_stopped = False
        header = Header(ctxtui_capture=VERSION, time=round(time.time(), 4), program=program, folder=str(Path.cwd()))
        try:
            self._file = self._open()
        except OSError as error:
            if self._is_named and error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise CtxtuiError(f"{output}: {_cause(error)}.") from None
            self._stop(_cause(error))
        self._write([json.dumps(header, separators=(",", ":")).encode(), b"\n"])

    def sent(self, exchange: Exchange) -> None:
        with self._recording():
            line = exchange.sent_line(self.calls + 1)
            if line and self._write(line):
                self.calls += 1
                self._running[exchange] = self.calls

    def received(self, exchange: Exchange) -> None:
        with self._recording():
            if number := self._running.pop(exchange, None):
                line, has_body = exchange.received_line(number)
                self._write(line)
                if not has_body:
                    raise UnreadableBody

    def close(self) -> None:
        with self._lock:
            # A client may be done with a stream a moment before the proxy is.
            self._lock.wait_for(lambda: not self._running, LAST_REPLY_SECONDS)
            self._write([], is_last=True)
            self._has_stopped = True
        with suppress(OSError):
            if self._file is not None:
                os.close(self._file)
            if not self.calls and not self._is_named:
                self.path.unlink()

    @contextmanager
    def _recording(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except UnreadableBody:
                self._lose("a body could not be read, so it was passed on and not recorded.")
            except Exception as error:
                # Its message may quote the conversation.
                self._stop(f"a bug in ctxtui, {type(error).__name__}")
            self._lock.notify()

    def _open(self) -> int:
        if not self._is_named:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif self.path.is_fifo():
            raise CtxtuiError(f"{self.path}: it is a pipe, whose reader could hold up the calls. Name a file.")
        elif self.path.is_file() and self.path.stat().st_size and not _is_capture(self.path):
            raise CtxtuiError(f"{self.path}: it is not a capture, so it is not replaced. Name another file.")
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
        file = os.open(self.path, flags, OWNER_ONLY)
        if stat.S_ISREG(os.fstat(file).st_mode):
            self.path.chmod(OWNER_ONLY)
        return file

    def _write(self, line: Line, *, is_last: bool = False) -> bool:
        if self._file is None or self._has_stopped:
            return False
        if packer := self._packer:
            line = [*map(packer.compress, line), packer.flush(packer.FLUSH_FRAME if is_last else packer.FLUSH_BLOCK)]
        rest = memoryview(b"".join(line))
        try:
            while rest:
                rest = rest[os.write(self._file, rest) :]
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._file, self._size)
            self._stop(_cause(error))
            return False
        self._size += sum(map(len, line))
        return True

    def _stop(self, cause: str) -> None:
        if not self._has_stopped:
            self._has_stopped = True
            self._lose(f"{self.path}: {cause}. Calls still go through, and are no longer recorded.")

    def _lose(self, message: str) -> None:
        if message not in self.losses:
            self.losses.append(message)
            self._warn(message)


def _new_name(program: str) -> str:
    """The program comes first, since a narrow title bar cuts the end."""
    words = (re.sub(r"\W", "", program)[:30], time.strftime("%Y%m%d-%H%M%S"), secrets.token_hex(3))
    return "-".join(filter(None, words)) + SUFFIX


def _is_capture(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    with suppress(zstd.ZstdError):
        start = zstd.ZstdDecompressor().decompress(start, len(SIGNATURE))
    return start.startswith(SIGNATURE)


def _cause(error: OSError) -> str:
    return (error.strerror or "it cannot be written").lower()
