"""Runs the proxy on a thread, for `ctxtui run` and for `ctxtui.capture()`."""

import os
import secrets
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Thread

from ctxtui.capturing.clients import Launch
from ctxtui.capturing.routes import LOOPBACK, Routes, upstream_at
from ctxtui.capturing.writer import Writer
from ctxtui.errors import CtxtuiError


class Recorder:
    """Takes connections from when it is made, and answers them from `start`, so a child need not wait for imports."""

    def __init__(self, port: int = 0, *, has_prefix: bool = True) -> None:
        try:
            self._listener = socket.create_server((LOOPBACK, port), backlog=socket.SOMAXCONN)
        except OSError as error:
            raise CtxtuiError(f"port {port}: {os.strerror(error.errno or 0).lower()}. Choose another.") from None
        self.routes = Routes(self._listener.getsockname()[1], f"/{secrets.token_hex(12)}" if has_prefix else "")
        self.writers: list[Writer] = []

    def start(self) -> None:
        """Serve until the process ends."""
        import asyncio

        from ctxtui.capturing.proxy import ClientSide

        # Not the kind of loop that the app around `capture` may have chosen.
        loop = asyncio.SelectorEventLoop()
        # The terminal is the child's, and asyncio's reports can quote an address.
        loop.set_exception_handler(lambda *_: None)
        Thread(target=loop.run_forever, name="ctxtui proxy", daemon=True).start()
        serving = loop.create_server(
            lambda: ClientSide(self.routes, self.writers), sock=self._listener, backlog=socket.SOMAXCONN
        )
        asyncio.run_coroutine_threadsafe(serving, loop).result()


class Capture(os.PathLike[str]):
    """The calls of a `capture` block. It stands for their file, so `load` and `check` take it."""

    def __init__(self, writer: Writer, notes: list[str]) -> None:
        self._writer, self._notes = writer, notes
        self.path = writer.path

    def __len__(self) -> int:
        """How many requests have been recorded."""
        return self._writer.calls

    def __fspath__(self) -> str:
        if not self._writer.calls:
            advice = self._writer.losses or self._notes or ["Make the client inside the block, with no base_url."]
            raise CtxtuiError(f"no call was recorded. {' '.join(advice)}")
        return str(self.path)


@contextmanager
def capture(output: str | os.PathLike[str] | None = None, *, upstream: str | None = None) -> Iterator[Capture]:
    """Record the model calls of the clients that are made, and of the programs that are started, inside the block.

    `output` and `upstream` are the command's -o and --upstream. The environment is changed until the block ends.
    """
    if upstream:
        check_upstream(upstream)
    recorder = _recorder_of(os.getpid())
    launch = Launch(recorder.routes, [sys.executable, *sys.argv[:1]], os.environ, upstream)
    writer = Writer(Path(output) if output else None, Path(sys.argv[0]).stem, lambda _: None)
    before = {name: os.environ.get(name) for name in launch.changes}
    recorder.writers.append(writer)
    os.environ.update(launch.changes)
    try:
        yield Capture(writer, launch.notes)
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        recorder.writers.remove(writer)
        writer.close()
    for loss in writer.losses:
        warnings.warn(f"ctxtui: {loss}", stacklevel=3)


def check_upstream(url: str) -> None:
    try:
        upstream_at(url)
    except CtxtuiError as error:
        raise CtxtuiError(f"the upstream {error}.") from None


@cache
def _recorder_of(process: int) -> Recorder:
    """It runs until the process ends, since a client that was made inside a block may be used after it."""
    recorder = Recorder()
    recorder.start()
    return recorder
