"""What a log tells of its window. One model can run with either of two, and the log does not name it."""

from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.wire.common import as_count

USUAL = 200_000
# With the usual window, versions of Claude Code have compacted from about 155,000 on.
EARLIEST_COMPACTION = 140_000


class Window:
    def __init__(self, thread: ThreadBuilder) -> None:
        self._thread = thread
        self._outgrown: set[str | None] = set()
        """The models that were sent more than the usual window."""
        self._told_of: str | None = None

    def compacted(self, details: dict[str, Any]) -> None:
        thread, model = self._thread, self._thread.model or ""
        size = as_count(details.get("preTokens") or details.get("pre_tokens")) or 0
        telling = details.get("trigger") == "auto" and EARLIEST_COMPACTION <= size <= USUAL
        if telling and "claude" in model and model not in self._outgrown and not thread.window:
            self._told_of, thread.window = model, USUAL
            thread.notes = [f"Claude Code compacted by itself at {size:,}, so a window of {USUAL:,} is assumed."]

    def called(self, prompt: int) -> None:
        if prompt > USUAL:
            self._outgrown.add(self._thread.model)
        if self._told_of and (prompt > USUAL or self._thread.model != self._told_of):
            self.state(None)

    def state(self, window: int | None) -> None:
        self._told_of, self._thread.window, self._thread.notes = None, window, []
