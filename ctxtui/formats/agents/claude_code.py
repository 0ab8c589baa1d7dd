"""The log that Claude Code stores for each session."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.agents.lines import any_line, each_line
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import type_of

BOOKKEEPING = frozenset({
    "summary", "custom-title", "ai-title", "last-prompt", "permission-mode", "mode", "file-history-snapshot",
    "file-history-delta", "queue-operation", "pr-link", "tag", "agent-name", "agent-color", "agent-setting",
    "attribution-snapshot", "worktree-state", "task-summary", "content-replacement", "bridge-session",
    "speculation-accept", "saved_hook_context", "frame-link", "relocated", "atis-latch", "api-request",
    "api-request-shape", "api-request-blob", "session-owner", "tools-used", "cost-state",
})  # fmt: skip
CHAINED = ("user", "assistant", "system", "attachment", "progress")


@any_line
def recognizes(record: dict[str, Any]) -> bool:
    kind = type_of(record)
    if kind in CHAINED:
        wraps_message = isinstance(record.get("message"), dict) and type_of(record["message"], "role") == kind
        return "parentUuid" in record or wraps_message or ("sessionId" in record and "uuid" in record)
    return kind in BOOKKEEPING and any(key in record for key in ("sessionId", "leafUuid", "snapshot"))


def reader(reading: Reading) -> Callable[[Any], None]:
    from ctxtui.formats.agents.claude.stored import StoredLog

    return each_line(StoredLog(reading).read, reading)
