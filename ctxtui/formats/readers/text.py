"""Plain text."""

from ctxtui.formats.reading import Reading
from ctxtui.transcript import Message, Part


def recognizes(text: str) -> bool:
    return True


def read(text: str, reading: Reading) -> None:
    thread = reading.conversation()
    thread.bare = True
    thread.add(Message("user", [Part("user", text)]))
