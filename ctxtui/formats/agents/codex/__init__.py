"""Codex's rollout files: Responses items, with events between them."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.agents.codex.rollout import EXEC_EVENTS, KINDS, Rollout, is_early_header
from ctxtui.formats.agents.lines import any_line, each_line
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import type_of


@any_line
def recognizes(record: dict[str, Any]) -> bool:
    if "payload" in record:
        return type_of(record) in KINDS
    return record.get("record_type") == "state" or type_of(record) in EXEC_EVENTS or is_early_header(record)


def reader(reading: Reading) -> Callable[[Any], None]:
    rollout = Rollout(reading, reading.conversation(), reading.path)
    reading.on_snapshot = rollout.catch_up
    return each_line(rollout.read, reading)
