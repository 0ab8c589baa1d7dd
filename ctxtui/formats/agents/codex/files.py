"""Finds the rollouts that another one names: a subagent's, or the one that it continues."""

import re
from pathlib import Path

DAY_SECONDS = 86_400
TIMED_ID = r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-.*"
SUFFIXES = (".jsonl", ".jsonl.zst", ".jsonl.gz")


def started_at(id: str) -> float | None:
    """The time in a thread's or a turn's id, in seconds, if the id is a version 7 UUID."""
    match = re.fullmatch(TIMED_ID, id)
    return int(match[1] + match[2], 16) / 1000 if match else None


def find_rollout(id: str, beside: Path) -> Path | None:
    """The file whose name ends in `id`: beside the log, in the folder of the day that the id tells, or archived."""
    for folder in _folders(id, beside.absolute().parent):
        for suffix in SUFFIXES:
            if path := next(folder.glob(f"rollout-*{id}{suffix}"), None):
                return path
    return None


def _folders(id: str, own: Path) -> list[Path]:
    from time import gmtime, strftime

    if own.name == "archived_sessions":
        sessions = own.with_name("sessions")
    elif own.name.isdigit():
        sessions = own.parent.parent.parent
    else:
        return [own]
    seconds = started_at(id)
    if seconds is None or seconds > 1e10:
        return [own, sessions.parent / "archived_sessions"]
    # The id is in UTC and the folders are in local time.
    days = [strftime("%Y/%m/%d", gmtime(max(0, seconds + shift))) for shift in (0, -DAY_SECONDS, DAY_SECONDS)]
    return [own, *(sessions / day for day in days), sessions.parent / "archived_sessions"]
