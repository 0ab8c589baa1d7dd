"""From the bytes of one file, in any chunks, to a transcript. Following a file and loading it are the same code."""

import codecs
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ctxtui.errors import CtxtuiError, InputError, suggestion
from ctxtui.formats import registry
from ctxtui.formats.additions import Additions
from ctxtui.formats.documents import splitter
from ctxtui.formats.files import free_text
from ctxtui.formats.reading import Reading
from ctxtui.formats.records import Record, Records
from ctxtui.transcript import Transcript

LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(\{|\]|\[|$))')
HEAD_BYTES = 64
# A reader takes a record's shape on trust; these are how a wrong one shows.
WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Parser:
    def __init__(self, name: str, path: Path | None, additions: Additions, format: str | None = None) -> None:
        known = (*registry.JSON_FORMATS, *registry.TEXT_FORMATS)
        if format and format not in known:
            raise CtxtuiError(f"unknown format {format!r}.{suggestion(format, known)} Formats: {', '.join(known)}.")
        self.format = self._forced = format
        self._additions = additions
        self._reading = Reading(name, path, splitter(additions.split), additions.standing)
        self._unread = bytearray()
        self._decoder: codecs.IncrementalDecoder | None = None
        self._records = Records()
        self._read: Callable[[Any], None] | None = None
        self._unrecognised: list[Record] = []
        self._faults: list[InputError] = []

    def feed(self, data: bytes) -> None:
        if self._decoder is None:
            self._unread += data
            if len(self._unread) < HEAD_BYTES or not self._start_json():
                return
            data, self._unread = bytes(self._unread), bytearray()
        assert self._decoder
        self._take(self._records.feed(self._decoder.decode(data)))

    def feed_value(self, value: Any) -> None:
        """Read a request body or a list of messages that is already parsed."""
        self._take([Record(0, value)])
        self._conclude()

    def finish(self) -> None:
        """The input has ended. Raises InputError if nothing in it could be read."""
        try:
            if self._decoder is None and not self._start_json():
                self._read_text(free_text(bytes(self._unread)))
                return
            assert self._decoder
            self._take(self._records.feed(self._decoder.decode(bytes(self._unread), final=True)))
            self._take(self._records.finish())
        except InputError as error:
            error.file = self._reading.name
            raise
        self._conclude()

    def transcript(self, *, whole: bool = False) -> Transcript:
        """All that has been read so far."""
        reading = self._reading
        reading.on_snapshot()
        builders = [builder for builder in reading.threads if len(builder.blocks) > len(builder.given)]
        if not builders and self._additions.make_a_conversation:
            builders = [
                Reading(reading.name, None, splitter(self._additions.split), self._additions.standing).conversation()
            ]
        threads = [self._additions.onto(builder).thread(whole=whole) for builder in builders]
        return Transcript(reading.name, self.format or "text", threads, reading.warnings())

    def _start_json(self) -> bool:
        head = bytes(self._unread[:4096])
        encoding = json.detect_encoding(head)
        if self.format in registry.TEXT_FORMATS:
            return False
        if self.format or LOOKS_LIKE_JSON.match(head.decode(encoding, "replace").strip() or "blank"):
            self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        return self._decoder is not None

    def _read_text(self, text: str) -> None:
        if not text.strip():
            raise InputError("it is empty. Give a transcript, a request body or some text.")
        self.format = self.format or registry.recognise_text(text)
        registry.text_format(self.format).read(text, self._reading)

    def _take(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record.value, InputError):
                self._fault(record.value)
                continue
            self._unrecognised.append(record)
            if self._read is None:
                self.format = self.format or registry.recognise_json(record.value)
                if self.format is None:
                    continue
                self._read = registry.json_reader(self.format, self._reading, forced=bool(self._forced))
            for waiting in self._unrecognised:
                self._read_record(self._read, waiting)
            self._unrecognised.clear()

    def _read_record(self, read: Callable[[Any], None], record: Record) -> None:
        self._reading.line = record.line
        try:
            read(record.value)
        except InputError as error:
            self._fault(InputError(error.cause, error.line or record.line, error.column))
        except WRONG_SHAPE as error:
            detail = f"it has no {error}" if isinstance(error, KeyError) else "a field has the wrong type"
            self._fault(InputError(f"this is not valid {self.format}: {detail}.", record.line))

    def _fault(self, error: InputError) -> None:
        self._faults = self._faults or [error]
        self._reading.damaged(error.line, error.cause)

    def _conclude(self) -> None:
        self._reading.on_snapshot()
        if any(len(thread.blocks) > len(thread.given) for thread in self._reading.threads):
            return
        if self._unrecognised:
            cause = "this JSON holds no conversation in a known format. To count it as text, add --format text."
            self._faults = [InputError(cause)]
        if self._faults:
            self._faults[0].file = self._reading.name
            raise self._faults[0]
