"""Where a conversation comes from, and the one way to load it."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctxtui.formats.overrides import OverrideOptions, read_overrides
from ctxtui.formats.parser import Parser
from ctxtui.source.files import CHUNK_BYTES, chunks, opened
from ctxtui.transcript import Transcript

if TYPE_CHECKING:
    from ctxtui.formats.discovery import FoundLog


class Input(NamedTuple):
    path: Path | None = None
    pipe: int | None = None
    """A file descriptor."""
    follow: bool = False
    format: str | None = None
    overrides: OverrideOptions = OverrideOptions()
    stored: Callable[[], bytes] | None = None
    """Gives the conversation, where `path` is a database of many."""
    encoding: str | None = None
    """For those of the files that are not Unicode."""

    def at(self, log: "FoundLog") -> "Input":
        """The same options, for a log that was found on disk."""
        from ctxtui.formats.discovery import exported

        return self._replace(path=log.path, pipe=None, stored=partial(exported, log) if log.session else None)

    @property
    def name(self) -> str:
        return str(self.path or ("stdin" if self.pipe is not None else "prompt"))

    def options(self) -> list[tuple[str, object]]:
        """The command line's options that shape this input, with their values."""
        overrides = self.overrides
        given = [
            ("--format", self.format),
            ("--encoding", self.encoding),
            ("--system", overrides.system),
            ("--tools", overrides.tools),
            ("--request", overrides.request),
            ("--split", overrides.split),
            *(("--doc", doc) for doc in overrides.docs),
        ]
        return [(option, value) for option, value in given if value is not None]

    def chunks(self) -> Iterator[bytes]:
        if self.stored:
            yield self.stored()
        elif self.pipe is not None:
            while data := os.read(self.pipe, CHUNK_BYTES):
                yield data
        elif self.path:
            with opened(self.path) as file:
                yield from chunks(file)


def load(source: Input, message: str | None = None) -> Transcript:
    """Read all of `source`, with `message` as the user's next. Raises CtxtuiError if it cannot be read."""
    overrides = read_overrides(source.overrides)
    parser, received = Parser(source.name, source.path, overrides, source.format), False
    for data in source.chunks():
        received = True
        parser.feed(data)
    if received or source.path or not overrides.with_message(message).make_a_conversation:
        parser.finish()
    return parser.transcript(message)
