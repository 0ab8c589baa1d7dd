"""Files that lie beside a log, such as a subagent's."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import WRONG_SHAPE, Reading
from ctxtui.formats.wire.common import as_object
from ctxtui.source import limits

UNREADABLE = (*WRONG_SHAPE, InputError)


class Sidecar:
    """A JSONL file that may still be growing. Each `catch_up` costs a stat and what was added."""

    def __init__(self, path: Path, read: Callable[[Any], None], reading: Reading) -> None:
        self.path, self._read, self._reading = path, read, reading
        self._offset = self._lines = 0

    def catch_up(self) -> None:
        try:
            if self.path.stat().st_size <= self._offset:
                return
            with self.path.open("rb") as file:
                file.seek(self._offset)
                while line := file.readline(limits.RECORD.size):
                    if not self._take(line):
                        break
        except OSError as error:
            self._reading.warn(f"{self.path.name} skipped: {(error.strerror or 'it cannot be read').lower()}.")

    def _take(self, line: bytes) -> bool:
        try:
            if line.strip():
                self._read(json.loads(line, strict=False))
        except UNREADABLE:
            if not line.endswith(b"\n"):
                return False
            self._reading.warn(f"{self.path.name}: line {self._lines + 1} skipped: it is damaged.")
        self._offset += len(line)
        self._lines += line.endswith(b"\n")
        return True


def json_file(path: Path) -> Any:
    """What an optional file holds: None if it is missing or damaged."""
    try:
        return (
            json.loads(path.read_bytes(), strict=False)
            if path.is_file() and path.stat().st_size <= limits.RECORD.size
            else None
        )
    except (OSError, ValueError, RecursionError):
        return None


def json_object(path: Path) -> dict[str, Any]:
    return as_object(json_file(path))
