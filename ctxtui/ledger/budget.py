"""The window, and how much of it each call sets aside for its reply."""

from typing import NamedTuple

from ctxtui.ledger.sized_thread import Entry


class Budget(NamedTuple):
    """A scenario's window, and the rules for its reserve."""

    window: int | None
    reserve: int | None = None
    """A stated figure, which never shrinks."""
    reserve_counts: bool = True
    """Whether the provider counts a request's output cap against the window."""
    as_recorded: bool = True
    """The model and window are the ones that the calls were made with."""
    input_cap: int | None = None
    by_the_server: bool = False
    """A preset imitates a server, which sees only the request and not the size of the reply to come."""

    def demand(self, entry: Entry, largest_reply: int) -> int:
        """The room that a policy must leave for the reply."""
        if self.by_the_server:
            return self._wanted(entry, 0) if self.reserve_counts and self._is_stated(entry) else 0
        wanted = self._wanted(entry, largest_reply)
        if self._gives_way(entry) and wanted * 4 > (self.window or 0):
            # Ignore a large output cap that is not enforced, and leave room only for the reply itself.
            return min(wanted, entry.reply or largest_reply)
        return wanted

    def reserve_for(self, entry: Entry, largest_reply: int, prompt: int) -> int:
        """The reserve to show for a call."""
        wanted = self._wanted(entry, largest_reply)
        if self.window is None:
            return wanted
        if entry.rejected and not self.by_the_server:
            return self.demand(entry, largest_reply)
        if self.input_cap and self.input_cap < min(prompt, self.window) and not entry.as_reported:
            # Such a model sets the rest of its window aside however short the reply.
            return max(wanted, self.window - self.input_cap)
        return min(wanted, max(0, self.window - prompt)) if self._gives_way(entry) else wanted

    def _is_stated(self, entry: Entry) -> bool:
        return self.reserve is not None or bool(entry.call.request.output_cap)

    def _wanted(self, entry: Entry, largest_reply: int) -> int:
        if self.reserve is not None:
            return self.reserve
        return entry.call.request.output_cap or entry.reply or largest_reply

    def _gives_way(self, entry: Entry) -> bool:
        """A default reserve gives way to the prompt where the call was accepted, or the system does not count it."""
        if self.reserve is not None:
            return False
        if self.by_the_server:
            return not (self.reserve_counts and self._is_stated(entry))
        failure = entry.call.failure
        return not self.reserve_counts or (self.as_recorded and entry.call.sent and not (failure and failure.too_long))
