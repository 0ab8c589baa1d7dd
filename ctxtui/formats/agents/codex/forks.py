"""Tells the records that a fork copied from its own. The copied calls were the parent's to pay for."""

from collections.abc import Container
from typing import Any

from ctxtui.formats.agents.codex.files import started_at
from ctxtui.formats.wire.common import as_count, as_object, as_text, type_of

TURN_STARTS = ("task_started", "turn_started")
# A copy is written in one go, and a model takes longer than this to answer.
PAUSE_SECONDS = 1.0


class CopiedRecords:
    """Finds where the copy ends, by the best sign that a version of Codex gives.

    `header` is the fork's own. `parent_turns` has the ids of the parent's turns, if its log is being read too.
    """

    def __init__(self, header: dict[str, Any], parent_turns: Container[str] | None) -> None:
        self._first_own = as_count(header.get("subagent_history_start_ordinal"))
        self._forked_at = started_at(as_text(header.get("id")))
        self._parent_turns = parent_turns
        self._names_turns = False
        self._last_written: float | None = None

    def include(self, record: dict[str, Any]) -> bool:
        """Whether the next record is still a copy."""
        ordinal = as_count(record.get("ordinal"))
        if self._first_own is not None and ordinal is not None:
            return ordinal < self._first_own
        payload = as_object(record.get("payload"))
        if type_of(payload) in TURN_STARTS:
            is_copy = self._is_parents_turn(as_text(payload.get("turn_id")))
            self._names_turns = is_copy is not None
            if is_copy is not None:
                return is_copy
        return self._names_turns or self._follows_at_once(record)

    def _is_parents_turn(self, id: str) -> bool | None:
        started = started_at(id)
        if started is not None and self._forked_at is not None:
            return started < self._forked_at
        return id in self._parent_turns if id and self._parent_turns is not None else None

    def _follows_at_once(self, record: dict[str, Any]) -> bool:
        from datetime import datetime

        try:
            written = datetime.fromisoformat(as_text(record.get("timestamp"))).timestamp()
        except (ValueError, OverflowError, OSError):
            # Without times, only the parent's turns can end the copy.
            return self._parent_turns is not None
        before, self._last_written = self._last_written, written
        return before is None or abs(written - before) < PAUSE_SECONDS
