"""Runs the user's command as if nothing stood between it and the shell.

The child stays in our process group, so it has the terminal, and gets Ctrl-C and any signal to the group by itself.
Only a signal that was sent to us alone is passed on, since to an agent a second Ctrl-C means "quit". A signal does not
say which kind it is, so a third process in the group is the witness.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM")
# Dying of any other would dump our memory, with the keys in it.
DIED_OF_TOO = ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")
DELIVERY_SECONDS = 0.005


class Child:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Raises OSError if the command cannot be started."""
        if sys.platform == "win32":
            # The console tells each of its processes of Ctrl-C, and npm's programs are batch files.
            signal.signal(signal.SIGINT, lambda *_: None)
            self._process = subprocess.Popen([shutil.which(command[0]) or command[0], *command[1:]], env=environment)
            return
        # One that is ignored, as under nohup, stays ignored in the child.
        numbers = [signal.Signals[name] for name in PASSED_ON]
        signals = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        reading, self._to_witness = os.pipe()
        for number in signals:
            signal.signal(number, self._tell_witness)
        self._process = subprocess.Popen(command, env=environment, close_fds=False)
        # Ctrl-Z is the child's to handle. If it stops, so do we.
        self._on_ctrl_z = signal.signal(signal.SIGTSTP, signal.SIG_IGN)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        self._witness = os.fork()
        if self._witness == 0:
            _be_witness(reading, self._process.pid)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.close(reading)

    def wait(self) -> int:
        """The child's exit status, or minus the signal that killed it."""
        if sys.platform == "win32":
            return self._process.wait()
        status = self._next_status()
        while os.WIFSTOPPED(status) or os.WIFCONTINUED(status):
            # We may have been stopped and continued with it, and then the news is old.
            has_changed, newer = os.waitpid(self._process.pid, os.WNOHANG | os.WCONTINUED)
            if not has_changed and os.WIFSTOPPED(status) and _has_terminal():
                os.kill(os.getpid(), signal.SIGSTOP)
            status = newer if has_changed else self._next_status()
        signal.signal(signal.SIGTSTP, self._on_ctrl_z)
        os.kill(self._witness, signal.SIGKILL)
        os.waitpid(self._witness, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        return self._process.returncode

    def _next_status(self) -> int:
        return os.waitpid(self._process.pid, os.WUNTRACED)[1]

    def _tell_witness(self, number: int, _: object) -> None:
        with suppress(OSError):
            os.write(self._to_witness, bytes([number]))


def _be_witness(pipe: int, child: int) -> NoReturn:
    """Idle in our process group, with signals blocked. Pass on each one that we got, unless it is pending here too."""
    try:
        # Hold open no terminal, port or file.
        os.dup2(pipe, 0)
        os.closerange(1, 1024)
        while number := os.read(0, 1):
            time.sleep(DELIVERY_SECONDS)
            if number[0] in signal.sigpending():
                signal.sigwait(number)
            else:
                os.kill(child, number[0])
    finally:
        os._exit(0)


def die_of(number: int) -> NoReturn:
    """End as the child did. A shell stops its loop or script only if the command itself died of Ctrl-C."""
    if number in [signal.Signals[name] for name in DIED_OF_TOO]:
        with suppress(OSError):
            signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
    sys.exit(128 + number)


def _has_terminal() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
