"""Failures that are the user's to fix. Each message gives the cause and the fix in a line or two.

Any other exception is a bug in ctxtui, and is never caught to be reported as a fault in a file.
"""

from collections.abc import Iterable


class CtxtuiError(Exception):
    """Bad usage or unreadable input."""


class InputError(CtxtuiError):
    """A fault in a file. Whoever knows the place or the file's name fills it in on the way up."""

    def __init__(self, cause: str, line: int = 0, column: int = 0, file: str = "") -> None:
        super().__init__(cause)
        self.cause, self.line, self.column, self.file = cause, line, column, file

    @classmethod
    def at(cls, cause: str, text: str, position: int, first_line: int = 1) -> "InputError":
        """An error at an index of `text`, which starts on `first_line`."""
        return cls(cause, first_line + text.count("\n", 0, position), position - text.rfind("\n", 0, position))

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: {self.cause}" if place else self.cause


def suggestion(name: str, known: Iterable[str]) -> str:
    """' Did you mean a, b?' for the names nearest to `name`, or '' if none is near."""
    from difflib import get_close_matches

    near = get_close_matches(name.lower(), list(known), n=3, cutoff=0.55)
    return f" Did you mean {', '.join(near)}?" if near else ""
