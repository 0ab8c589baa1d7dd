"""Finds retrieved text that was pasted into a message."""

from ctxtui.formats.builder import Splitter


def splitter(pattern: str | None) -> Splitter:
    return lambda message, part: [(part.kind, part.text, part.name)]
