"""What a log says about a request beside its messages: when it was sent, whose it is, and what it is for."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ctxtui.formats.wire.common import as_name, as_object, parsed, seconds

# The time at which a request was sent is better than that of its record, or of its response.
TIME_KEYS = (
    "startedDateTime", "start_time", "startTime", "started_at", "request_time", "timestamp", "@timestamp", "time", "ts",
    "created_at", "createdAt", "created",
)  # fmt: skip
HOLDER_KEYS = ("metadata", "client_metadata", "headers", "request_headers", "extra_headers")
# Field and header names, by how they end. A client puts its own name in front, as in x-codex-parent-thread-id.
LABEL_NAMES = {
    "parent": r"parent.?(thread|session|agent).?id$",
    "thread": r"thread.?id$|-agent-id$",
    "session": r"(session|conversation|chat).?id$",
}
# By a header and a pattern for its value, what a call is for: a subagent's turn, or the name of a side call.
PURPOSES = (
    ("x-codex-turn-metadata", r'"request_kind": ?"compaction"', "summary"),
    ("x-codex-turn-metadata", r'"request_kind": ?"memory"', "memory"),
    ("x-codex-turn-metadata", r'"thread_source": ?"thread_title"', "title"),
    ("x-interaction-type", "^conversation-compaction$", "summary"),
    ("x-interaction-type", "^conversation-subagent$", "subagent"),
    ("x-openai-subagent", "^compact$", "summary"),
    ("x-openai-subagent", ".", "subagent"),
    ("x-claude-code-agent-id", ".", "subagent"),
    ("x-parent-session-id", ".", "subagent"),
)
# Claude Code sends these with the conversation's own history, tools and headers, so only their first words tell them.
OPENINGS = {
    "[SUGGESTION MODE": "suggestion",
    "<system-reminder>This is a side question from the user": "side question",
    "The user stepped away and is coming back": "recap",
    "CRITICAL: Respond with TEXT ONLY": "summary",
}


class Labels(NamedTuple):
    time: float | None = None
    """Seconds since 1970."""
    session: str = ""
    """Shared by a conversation, its subagents and its side calls."""
    thread: str = ""
    """One agent's own."""
    parent: str = ""
    """The thread or session that started this one."""
    purpose: str = ""
    """One of `PURPOSES`. Empty for a turn of the conversation, or where no header says."""

    def excludes(self, other: "Labels") -> bool:
        """Whether the two requests are labelled as those of different agents."""
        if self.thread == other.thread:
            return self.parent != other.parent
        return bool(self.thread and other.thread) or self.shares_session(other)

    def shares_session(self, other: "Labels") -> bool:
        return bool(self.session) and self.session == other.session


def labels_of(body: Mapping[str, Any], beside: Any = None) -> Labels:
    """`beside` is the rest of the request's record."""
    record = as_object(beside)
    found: dict[str, str] = {}
    for holder in (body, record):
        _collect(holder, found)
        for key in HOLDER_KEYS:
            if fields := as_object(holder.get(key)):
                _collect(fields, found)
                # Anthropic's metadata has only this field, so clients pack their ids into it.
                user = fields.get("user_id")
                _collect(as_object(parsed(user)), found)
                if isinstance(user, str) and "_session_" in user:
                    found.setdefault("session", user.rpartition("_session_")[2])
    response = as_object(record.get("response"))
    holders = (record, body, response, as_object(response.get("body")))
    times = (seconds(holder[key]) for holder in holders for key in TIME_KEYS if key in holder)
    headers = {str(name).lower(): str(value) for name, value in as_object(record.get("headers")).items()}
    purposes = (purpose for name, value, purpose in PURPOSES if name in headers and re.search(value, headers[name]))
    found["purpose"] = next(purposes, "")
    return Labels(next((time for time in times if time is not None), None), **found)


def _collect(fields: Mapping[str, Any], found: dict[str, str]) -> None:
    for name, value in fields.items():
        if (label := _label_named(name)) and as_name(value):
            found.setdefault(label, value)


@lru_cache(maxsize=1024)
def _label_named(name: object) -> str | None:
    return next((label for label, ending in LABEL_NAMES.items() if re.search(ending, str(name).lower())), None)
