"""A system prompt or a list of tools that a log states again whenever it changes."""

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.transcript import Message

# Before all history, and after what the command line gives.
SYSTEM_PLACE, TOOLS_PLACE = -2000, -1000


class StandingMessage:
    """Keeps the latest version of one message at a fixed place in a thread's window."""

    def __init__(self, thread: ThreadBuilder, place: float) -> None:
        self._thread, self._place = thread, place
        self._texts: list[str] = []
        self._ids: list[int] = []

    def set(self, message: Message) -> None:
        texts = [part.text for part in message.parts]
        if texts != self._texts:
            self._thread.remove(self._ids, "replaced")
            self._texts, self._ids = texts, self._thread.add(message, place=self._place)
