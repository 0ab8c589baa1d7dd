"""Sidecars: files that lie beside a log and belong to it, such as a subagent's. They are followed with the log."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import Reading, refusing_deep_nesting
from ctxtui.formats.wire.common import as_object
from ctxtui.source import limits
from ctxtui.source.archives import Unpacker
from ctxtui.source.decoding import Decoder
from ctxtui.source.files import chunks, opened
from ctxtui.source.follow import follow_sidecar
from ctxtui.source.records import Record, RecordSplitter


class Sidecar:
    """A JSONL file, packed or still growing. Each `catch_up` gives `read` the records that it has gained."""

    def __init__(self, path: Path, read: Callable[[Any], None], reading: Reading) -> None:
        self.path, self._read, self._reading = path, refusing_deep_nesting(read), reading
        self._position = 0
        self._unpacker, self._decoder = Unpacker(), Decoder()
        self._splitter = RecordSplitter(self._decoder, is_log=True)

    def catch_up(self) -> None:
        follow_sidecar(self.path)
        if self._is_up_to_date():
            return
        try:
            with opened(self.path) as file:
                file.seek(self._position)
                for data in chunks(file):
                    self._position += len(data)
                    for piece in self._unpacker.feed(data):
                        self._take(self._splitter.feed(self._decoder.decode(piece)))
            self._take(self._splitter.flush())
            if self._unpacker.cut_off:
                self._reading.warn(f"{self.path.name} is cut off: what came before was read")
        except InputError as error:
            self._reading.warn(f"{self.path.name} skipped: {error.cause}")

    def _is_up_to_date(self) -> bool:
        try:
            return self.path.stat().st_size <= self._position
        except OSError:
            return False

    def _take(self, records: Iterable[Record]) -> None:
        for line, value in records:
            try:
                if isinstance(value, InputError):
                    raise value
                self._read(value)
            except InputError:
                self._reading.warn(f"{self.path.name}: line {line} skipped: it is damaged.")


def json_file(path: Path) -> Any:
    """What an optional JSON file holds: None if it is missing or damaged."""
    follow_sidecar(path)
    try:
        if path.is_file() and path.stat().st_size <= limits.RECORD.size:
            return json.loads(path.read_bytes(), strict=False)
    except (OSError, ValueError, RecursionError):
        pass
    return None


def json_object(path: Path) -> dict[str, Any]:
    return as_object(json_file(path))
