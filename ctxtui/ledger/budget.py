"""The window, and how much of it each call sets aside for its reply."""

from typing import NamedTuple

from ctxtui.ledger.stream import Entry


class Budget(NamedTuple):
    window: int | None
    reserve: int | None = None
    """The user's own figure, which never shrinks."""
    reserve_counts: bool = True
    as_recorded: bool = True
    """The model and window are the ones that the calls were made with."""

    def wanted_reserve(self, entry: Entry, largest_reply: int) -> int:
        if self.reserve is not None:
            return self.reserve
        return entry.call.request.output_cap or entry.reply or largest_reply

    def yields(self, entry: Entry) -> bool:
        """A default reserve gives way to the prompt where the call was accepted, or the system does not count it."""
        return self.reserve is None and (not self.reserve_counts or (self.as_recorded and entry.call.sent))

    def reserve_for(self, entry: Entry, largest_reply: int, prompt: int) -> int:
        wanted = self.wanted_reserve(entry, largest_reply)
        if self.window is None or not self.yields(entry):
            return wanted
        return min(wanted, max(0, self.window - prompt))
