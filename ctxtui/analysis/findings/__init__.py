"""What is wrong with a call's window, and what to do about it. A new rule is one function and one entry here."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ctxtui.analysis.findings import cache, encodings, instructions, position, repeats, room, tools
from ctxtui.analysis.findings.finding import Finding, Subject
from ctxtui.ledger.profile import Profile

__all__ = ["RULES", "Finding", "findings"]


class Rule(NamedTuple):
    looks_for: str
    check: Callable[[Subject], Iterable[Finding]]


# Findings that save the same come in this order.
RULES = {
    "lost-instruction": Rule("lost instructions", instructions.lost_instruction),
    "reply-room": Rule("room for the reply", room.reply_room),
    "repeated-content": Rule("repeats", repeats.repeated_content),
    "unused-tools": Rule("unused tools", tools.unused_tools),
    "oversized-result": Rule("oversized results", tools.oversized_result),
    "stale-results": Rule("stale results", tools.stale_results),
    "wasteful-encoding": Rule("encodings", encodings.wasteful_encoding),
    "broken-cache": Rule("the cache prefix", cache.broken_cache),
    "buried-instruction": Rule("buried instructions", position.buried_instruction),
    "buried-passage": Rule("buried passages", position.buried_passage),
}


def findings(profile: Profile, call_number: int, rules: Collection[str] = RULES.keys()) -> list[Finding]:
    """The findings on one call, largest saving first. Each saving stands alone: two fixes can free the same tokens."""
    subject = Subject(profile, call_number)
    found = [finding for name, rule in RULES.items() if name in rules for finding in rule.check(subject)]
    return sorted(found, key=lambda finding: -finding.saves)
