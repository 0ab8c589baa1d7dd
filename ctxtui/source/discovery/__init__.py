"""Finds the logs that agents keep on disk. No log is read here."""

from pathlib import Path
from typing import NamedTuple


class FoundLog(NamedTuple):
    """What is known of a log before it is opened."""

    path: Path
    format: str
    """Empty where the path does not tell."""
    mtime: float
    size: int
    project: str = ""
    """The project's path, or the name that the agent made of it."""
    session: str = ""
    """Set if `path` is a database of many sessions. Read `exported(log)` then, not the file."""
