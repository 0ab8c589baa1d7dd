"""From the bytes of one file, in any chunks, to a transcript. Following a file and loading it are the same code."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ctxtui.errors import CtxtuiError, InputError, suggestion
from ctxtui.formats import registry
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.documents import splitter
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.reading import WRONG_SHAPE, Reading, as_input_error
from ctxtui.formats.sniffing import Sniffer
from ctxtui.source import limits
from ctxtui.source.archives import Unpacker
from ctxtui.source.files import BINARY, Decoder, free_text, is_binary, naming
from ctxtui.source.records import Record, Records
from ctxtui.transcript import Transcript

KEPT_UNRECOGNIZED = 64
# Broken JSON up to this size is tried as Python source too, for which its bytes have to be kept.
LARGEST_PYTHON = 8 * limits.MB
PYTHON_ONLY = r"None|True|False|'|[A-Z]\w*\("


class Parser:
    def __init__(self, name: str, path: Path | None, overrides: Overrides, format: str | None = None) -> None:
        if format and format not in registry.FORMATS:
            known = registry.FORMATS
            raise CtxtuiError(f"unknown format {format!r}.{suggestion(format, known)} Formats: {', '.join(known)}.")
        self._forced = format
        self._overrides = overrides
        self._reading = Reading(name, path, splitter(overrides.split), overrides.standing)
        self._reading.format = None if format in registry.CARRIERS else format
        self._unpacker, self._decoder, self._sniffer, self._records = Unpacker(path), Decoder(), Sniffer(), Records()
        if format:
            self._sniffer.verdict = "json" if format in registry.JSON_FORMATS else "text"
        self._bytes: list[bytes] | None = []
        """The input, for as long as it may turn out to be text."""
        self._read: Callable[[Any], None] | None = None
        self._unrecognized: deque[Record] = deque(maxlen=KEPT_UNRECOGNIZED)
        self._size = self._taken = 0
        self._fault: InputError | None = None

    @property
    def format(self) -> str | None:
        return self._reading.format

    @property
    def streaming(self) -> bool:
        """Whether the input is being read record by record. If not, `finish` may have all of it left to read."""
        return self._records.streaming

    def feed(self, data: bytes) -> None:
        with naming(self._reading.name):
            for piece in self._unpacker.feed(data):
                self._feed(piece)

    def feed_value(self, value: Any) -> None:
        """Read a request body or a list of messages that is already parsed. An SDK's objects may stand in it."""
        with naming(self._reading.name):
            if self._forced and self._forced not in registry.JSON_FORMATS:
                raise InputError(f"it is JSON, and the format {self._forced} is for text.")
            self._take([Record(0, _plain(value) if _holds_objects(value) else value)])
            self._conclude()

    def finish(self) -> None:
        """The input has ended. Raises InputError if nothing in it could be read."""
        with naming(self._reading.name):
            for piece in self._unpacker.finish():
                self._feed(piece)
            self._feed(b"", final=True)
            if self._unpacker.cut_off:
                self._reading.warn("the gzip data is cut off: what came before was read")
            if self._sniffer.verdict == "text":
                self._read_text(free_text(b"".join(self._bytes or ())))
            else:
                self._finish_json()
            self._bytes = None
            self._conclude()

    def transcript(self, message: str | None = None, *, whole: bool = False) -> Transcript:
        """All that has been read so far, with `message` as the user's next."""
        overrides = self._overrides.with_message(message)
        reading, builders = self._reading, self._conversations()
        if not builders and overrides.make_a_conversation:
            builders = [Reading(reading.name, None, reading.split, overrides.standing).conversation()]
        threads = [overrides.onto(builder).thread(whole=whole) for builder in builders]
        return Transcript(reading.name, self.format or "text", threads, reading.warnings())

    def _feed(self, data: bytes, *, final: bool = False) -> None:
        sniffer = self._sniffer
        self._size += len(data)
        if sniffer.verdict != "json":
            limits.TEXT.check(self._size)
        elif self._size > LARGEST_PYTHON:
            self._bytes = None
        if self._bytes is not None:
            self._bytes.append(data)
        if sniffer.verdict == "text":
            return
        text = self._decoder.decode(data, final=final)
        if sniffer.verdict is None:
            sniffer.feed(text)
            if final and sniffer.verdict is None:
                sniffer.finish()
            if sniffer.verdict is None:
                return
            text, sniffer.texts = "".join(sniffer.texts), []
            # Said at once, since a pipe of binary data may never end.
            if sniffer.verdict == "text" and len(text) >= 4096 and "\0" in text[:4096] and is_binary(text):
                raise InputError(BINARY)
        if sniffer.verdict == "json":
            self._take(self._records.feed(text))
            if self._decoder.legacy:
                self._reading.warn("some bytes are not UTF-8, and were read as Windows-1252")

    def _finish_json(self) -> None:
        try:
            self._take(self._records.finish())
        except InputError as error:
            if self._forced or not self._bytes or not self._read_as_python(b"".join(self._bytes), error):
                raise self._fault or error from None

    def _read_as_python(self, data: bytes, error: InputError) -> bool:
        """Python source looks like JSON up to its first None."""
        text = Decoder().decode(data, final=True)
        line = text.split("\n", error.line)[max(0, error.line - 1)]
        if not re.match(PYTHON_ONLY, line[max(0, error.column - 1) :]):
            return False
        try:
            records = registry.carrier("python").records(text, forced=True)
        except InputError:
            return False
        self._take(records)
        return bool(records)

    def _read_text(self, text: str) -> None:
        if not text.strip():
            raise InputError("it is empty. Give a transcript, a request body or some text.")
        name = self._forced or registry.recognize_text(text)
        if name in registry.CARRIERS or (name == "text" and not self._forced):
            if records := registry.carried(text, self._forced):
                self._take(records)
                return
            if self._forced:
                raise InputError(f"there is no request in it that can be read as {name}.")
        self._reading.format = name
        try:
            registry.text_format(name).read(text, self._reading)
        except WRONG_SHAPE as error:
            raise as_input_error(error, name) from None

    def _take(self, records: Iterable[Record]) -> None:
        for record in records:
            self._taken += 1
            if isinstance(record.value, InputError):
                self._skip(record.value)
                continue
            self._bytes = None
            if self._read:
                self._read_record(self._read, record)
            else:
                self._recognize(record)

    def _recognize(self, record: Record) -> None:
        reading = self._reading
        if len(self._unrecognized) == KEPT_UNRECOGNIZED:
            reading.unknown("before the conversation")
        self._unrecognized.append(record)
        reading.format = reading.format or registry.recognize_json(record.value)
        if reading.format:
            self._read = registry.json_reader(reading.format, reading, forced=reading.format == self._forced)
            while self._unrecognized:
                self._read_record(self._read, self._unrecognized.popleft())

    def _read_record(self, read: Callable[[Any], None], record: Record) -> None:
        self._reading.line = record.line
        try:
            read(record.value)
        except (InputError, *WRONG_SHAPE) as error:
            fault = as_input_error(error, self.format)
            self._skip(InputError(fault.cause, fault.line or record.line, fault.column))

    def _skip(self, error: InputError) -> None:
        self._fault = self._fault or error
        self._reading.damaged(error.line, error.cause)

    def _conversations(self) -> list[ThreadBuilder]:
        try:
            self._reading.on_snapshot()
        except (InputError, *WRONG_SHAPE) as error:
            fault = as_input_error(error, self.format)
            self._fault = self._fault or fault
            self._reading.warn(f"part of it was skipped: {fault.cause}")
        return [builder for builder in self._reading.threads if len(builder.blocks) > len(builder.given)]

    def _conclude(self) -> None:
        if self._fault and self._taken == 1:
            raise self._fault
        if self._conversations():
            return
        if self._fault:
            raise self._fault
        if self._unrecognized:
            raise InputError(
                "this JSON holds no conversation in a known format. To count it as text, add --format text."
            )


def _holds_objects(value: Any) -> bool:
    messages = (
        value.get("messages") or value.get("input") or value.get("contents") if isinstance(value, dict) else value
    )
    for message in messages if isinstance(messages, list | tuple) else ():
        inner = message.get("content") or message.get("tool_calls") if isinstance(message, dict) else [message]
        if type(inner) is list and any(hasattr(item, "model_dump") for item in inner):
            return True
    return isinstance(messages, tuple)


def _plain(value: Any) -> Any:
    def dumped(thing: Any) -> Any:
        return thing.model_dump(mode="json", exclude_none=True) if hasattr(thing, "model_dump") else str(thing)

    return json.loads(json.dumps(value, default=dumped))
