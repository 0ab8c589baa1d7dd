"""Writes a capture on a thread of its own, so that a slow or full disk costs the recording and never the call."""

import errno
import json
import os
import re
import secrets
import stat
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Condition, Thread
from typing import TYPE_CHECKING

from ctxtui.errors import CtxtuiError
from ctxtui.source.captures import SIGNATURE, SUFFIX, VERSION, Header, captures_folder
from ctxtui.source.limits import MB

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

if TYPE_CHECKING:
    from ctxtui.capturing.exchange import Exchange

# A window of 32 MB, in which a request finds the one before it even with many agents' calls between them.
PACKING = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.window_log: 25,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
}
MOST_WAITING_BYTES = 512 * MB
LAST_REPLY_SECONDS, CLOSING_SECONDS = 1, 10
OWNER_ONLY = 0o600


class Writer:
    """`warn` is told of each kind of loss once. Only a file that the user named, and that is no use, is an error."""

    def __init__(self, output: Path | None, program: str, warn: Callable[[str], None]) -> None:
        self.path = (output or captures_folder() / _new_name(program)).absolute()
        self.calls = 0
        self.losses: list[str] = []
        self._is_named, self._warn = output is not None, warn
        self._packer = zstd.ZstdCompressor(options=dict(PACKING.items())) if self.path.suffix == ".zst" else None
        self._size = self._waiting_bytes = self._running = 0
        self._numbers: dict[Exchange, int] = {}
        self._jobs: SimpleQueue[tuple[Callable[[Exchange], None], Exchange, int, Future[None]] | None] = SimpleQueue()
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
        self._write(json.dumps(header, separators=(",", ":")).encode() + b"\n")
        self._thread = Thread(target=self._work, name="ctxtui writer", daemon=True)
        self._thread.start()

    def sent(self, exchange: "Exchange") -> None:
        with self._lock:
            self._running += 1
        self._submit(self._write_sent, exchange)

    def received(self, exchange: "Exchange") -> Future[None]:
        """The future is done once the call is in the file, or never will be."""
        done = self._submit(self._write_received, exchange)
        with self._lock:
            self._running -= 1
            self._lock.notify()
        return done

    def close(self) -> None:
        # A client may be done with a stream a moment before the proxy is.
        with self._lock:
            self._lock.wait_for(lambda: not self._running, LAST_REPLY_SECONDS)
        self._jobs.put(None)
        self._thread.join(CLOSING_SECONDS)
        if self._thread.is_alive():
            self._stop("the disk does not keep up")
        elif not self.calls and not self._is_named:
            with suppress(OSError):
                self.path.unlink()

    def _open(self) -> int:
        if not self._is_named:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif self.path.is_file() and self.path.stat().st_size and not _is_capture(self.path):
            raise CtxtuiError(f"{self.path}: it is not a capture, so it is not replaced. Name another file.")
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
        file = os.open(self.path, flags, OWNER_ONLY)
        if stat.S_ISREG(os.fstat(file).st_mode):
            self.path.chmod(OWNER_ONLY)
        return file

    def _submit(self, write: Callable[["Exchange"], None], exchange: "Exchange") -> Future[None]:
        done: Future[None] = Future()
        if self._waiting_bytes > MOST_WAITING_BYTES:
            self._stop("the disk does not keep up")
        if self._has_stopped:
            done.set_result(None)
            return done
        # A running future cannot be cancelled by one who tires of waiting.
        done.set_running_or_notify_cancel()
        with self._lock:
            self._waiting_bytes += exchange.size
        self._jobs.put((write, exchange, exchange.size, done))
        return done

    def _work(self) -> None:
        while job := self._jobs.get():
            write, exchange, size, done = job
            try:
                write(exchange)
            except Exception as error:
                # Its message may quote the conversation.
                self._stop(f"a bug in ctxtui, {type(error).__name__}")
            with self._lock:
                self._waiting_bytes -= size
            done.set_result(None)
        self._write(b"", is_last=True)
        if self._file is not None:
            with suppress(OSError):
                os.close(self._file)

    def _write_sent(self, exchange: "Exchange") -> None:
        from ctxtui.capturing.exchange import UnreadableBody

        try:
            line = exchange.sent_line(self.calls + 1)
        except UnreadableBody:
            self._lose("a body could not be read, so it was passed on and not recorded.")
            return
        if line and self._write(line):
            self.calls += 1
            self._numbers[exchange] = self.calls

    def _write_received(self, exchange: "Exchange") -> None:
        if number := self._numbers.pop(exchange, None):
            line, is_whole = exchange.received_line(number)
            self._write(line)
            if not is_whole:
                self._lose("a body could not be read, so it was passed on and not recorded.")

    def _write(self, line: bytes, *, is_last: bool = False) -> bool:
        if self._file is None or self._has_stopped:
            return False
        if self._packer:
            line = self._packer.compress(line, self._packer.FLUSH_FRAME if is_last else self._packer.FLUSH_BLOCK)
        rest = memoryview(line)
        try:
            while rest:
                rest = rest[os.write(self._file, rest) :]
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._file, self._size)
            self._stop(_cause(error))
            return False
        self._size += len(line)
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
    words = (time.strftime("%Y%m%d-%H%M%S"), re.sub(r"\W", "", program)[:30], secrets.token_hex(3))
    return "-".join(filter(None, words)) + SUFFIX


def _is_capture(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    with suppress(zstd.ZstdError):
        start = zstd.ZstdDecompressor().decompress(start, len(SIGNATURE))
    return start.startswith(SIGNATURE)


def _cause(error: OSError) -> str:
    return (error.strerror or "it cannot be written").lower()
