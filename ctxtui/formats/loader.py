"""Where a conversation comes from."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctxtui.formats.overrides import OverrideOptions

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
            ("--system", overrides.system),
            ("--tools", overrides.tools),
            ("--request", overrides.request),
            ("--split", overrides.split),
            *(("--doc", doc) for doc in overrides.docs),
        ]
        return [(option, value) for option, value in given if value is not None]
