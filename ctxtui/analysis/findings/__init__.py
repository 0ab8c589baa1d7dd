"""What is wrong with a call's prompt, and what to do about it. A new rule is one function and one entry here."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ctxtui.analysis.findings import cache, encodings, instructions, pairs, position, repeats, room, tools
from ctxtui.analysis.findings.finding import Evidence, Finding
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import Profile
from ctxtui.policies.policy import parse_policy
from ctxtui.profiling.redact import public_policy
from ctxtui.units import counted

__all__ = ["RULES", "Finding", "findings", "without_words"]


class Rule(NamedTuple):
    looks_for: str
    check: Callable[[Evidence], Iterable[Finding]]
    fix: str
    """General advice, for a redacted profile."""


# Findings that save the same come in this order.
RULES = {
    "unpaired-tool": Rule("unpaired tools", pairs.unpaired_tool, "Keep each call with its result."),
    "lost-instruction": Rule("lost instructions", instructions.lost_instruction, "Move it to the system prompt."),
    "reply-room": Rule("room for the reply", room.reply_room, "Shorten the prompt."),
    "repeated-content": Rule("repeats", repeats.repeated_content, "Keep one copy."),
    "unused-tools": Rule("unused tools", tools.unused_tools, "Send only the tools needed."),
    "oversized-result": Rule("oversized results", tools.oversized_result, "Clip or page it."),
    "stale-results": Rule("stale results", tools.stale_results, "Clear old results."),
    "wasteful-encoding": Rule("encodings", encodings.wasteful_encoding, "Send it compact."),
    "broken-cache": Rule("the cache prefix", cache.broken_cache, "Keep the prefix unchanged."),
    "buried-instruction": Rule("buried instructions", position.buried_instruction, "Move it to an edge."),
    "buried-passage": Rule("buried passages", position.buried_passage, "Move it to an edge."),
}


def findings(profile: Profile, call_number: int, rules: Collection[str] = RULES.keys()) -> list[Finding]:
    """The findings on one call, largest saving first. Each saving stands alone: two fixes can free the same tokens."""
    evidence = Evidence(CallWindow(profile, call_number))
    found = [finding for name, rule in RULES.items() if name in rules for finding in rule.check(evidence)]
    return sorted(found, key=lambda finding: -finding.saves)


def without_words(finding: Finding) -> Finding:
    """A finding for a redacted profile: its rule's general words replace those that quote the text."""
    rule = RULES[finding.rule]
    message = f"{rule.looks_for.capitalize()}: {counted(len(finding.blocks), 'block')}."
    policy = finding.policy and public_policy(parse_policy(finding.policy))
    return finding._replace(
        message=message, fix=rule.fix, evidence=(), policy=policy if policy == finding.policy else None
    )
