"""What `claude -p --output-format stream-json` and the Claude Agent SDK print."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.agents.lines import any_line, each_line
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import type_of

KINDS = frozenset({
    "system", "user", "assistant", "result", "stream_event", "rate_limit_event", "tool_progress", "tool_use_summary",
    "auth_status", "prompt_suggestion", "control_request", "control_response", "control_cancel_request", "keep_alive",
})  # fmt: skip


@any_line
def recognizes(record: dict[str, Any]) -> bool:
    marked = "parent_tool_use_id" in record or "subtype" in record or "uuid" in record or "message" in record
    return type_of(record) in KINDS and "session_id" in record and "parentUuid" not in record and marked


def reader(reading: Reading) -> Callable[[Any], None]:
    from ctxtui.formats.agents.claude.streamed import StreamedLog

    return each_line(StreamedLog(reading).read, reading)
