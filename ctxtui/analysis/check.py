"""The checks of `ctxtui check`, on one conversation."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.inspector import Inspector
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.profile import CallProfile, Profile
from ctxtui.units import amount


class CheckLimits(NamedTuple):
    """What to check, besides overflow."""

    tokens: int | None = None
    percent: float | None = None
    """The budget, as one or the other."""
    keep: Sequence[str] = ()
    rules: Collection[str] = ()


class CheckFailure(NamedTuple):
    check: str
    """"overflow", "budget", "keep" or a rule's name."""
    calls: Sequence[int]
    message: str


def failures(
    inspector: Inspector, calls: Sequence[CallProfile], limits: CheckLimits, excused: Collection[str] = ()
) -> list[CheckFailure]:
    """One for each check that any of these calls fails. The `excused` phrases need not be in this thread."""
    profile = inspector.profile
    if (
        profile.model.window is None
        and limits == CheckLimits()
        and not any(call.reported or call.rejected for call in calls)
    ):
        raise _no_window(profile, "nothing can be checked")
    return [
        *_overflow(calls),
        *_budget(profile, calls, limits),
        *(failure for phrase in limits.keep if phrase not in excused for failure in _keep(inspector, calls, phrase)),
        *_rules(inspector, calls, limits.rules),
    ]


def _prompt_size(call: CallProfile) -> str:
    return amount(call.prompt, call.quality == "estimated")


def _no_window(profile: Profile, outcome: str) -> CtxtuiError:
    cause = f"the window of {profile.model.name} is unknown, so {outcome}"
    return CtxtuiError(f"{profile.source.name}: {cause}. Give --window, or --budget in tokens.")


def _overflow(calls: Sequence[CallProfile]) -> Iterator[CheckFailure]:
    if over := [call for call in calls if call.overflow or call.rejected]:
        worst = max(over, key=lambda call: call.overflow)
        reserve = f" and a reserve of {worst.reserve:,}" if worst.reserve else ""
        message = (
            f"call {worst.number} is {amount(worst.overflow, worst.quality == 'estimated')} over the window of "
            f"{worst.window or 0:,}, with a prompt of {_prompt_size(worst)}{reserve}"
        )
        if not worst.overflow:
            message = f"call {worst.number} is rejected"
        if worst.entry.was_cut:
            message += f": {worst.entry.note}"
        elif worst.rejected and worst.failure and worst.entry.note:
            message = f"call {worst.number}: {worst.entry.note}"
        yield CheckFailure("overflow", [call.number for call in over], message)


def _budget(profile: Profile, calls: Sequence[CallProfile], limits: CheckLimits) -> Iterator[CheckFailure]:
    budget, window, derived = limits.tokens, profile.model.window, ""
    if limits.percent is not None:
        if window is None:
            raise _no_window(profile, "a share of it is too")
        # Rounded first, since 0.29 × 100 is not 29 to a float.
        budget, derived = int(round(limits.percent * window / 100, 6)), f" ({limits.percent:g}% of {window:,})"
    if budget is not None and (over := [call for call in calls if call.prompt > budget]):
        worst = max(over, key=lambda call: call.prompt)
        message = f"call {worst.number} has a prompt of {_prompt_size(worst)}, above the budget of {budget:,}{derived}"
        yield CheckFailure("budget", [call.number for call in over], message)


def _keep(inspector: Inspector, calls: Sequence[CallProfile], phrase: str) -> Iterator[CheckFailure]:
    """A call has lost a phrase if none of its blocks holds it, though it had been said by then."""
    profile, matches, phrase = inspector.profile, inspector.blocks_holding(phrase), inspector.quote(phrase)
    if not matches:
        yield CheckFailure("keep", [], f"“{phrase}” is nowhere in the conversation")
        return
    holding, why, lost = 0, "", {}
    for call in profile.calls[: calls[-1].number]:
        entry = call.entry
        holding += len(matches.intersection(entry.added)) - len(matches.intersection(entry.removed))
        for reasons in (entry.removed, entry.turned_away):
            if gone := matches.intersection(reasons):
                why = f"left at call {call.number}: block {min(gone)} was {reasons[min(gone)]}"
        if why and not holding and call.number >= calls[0].number:
            lost[call.number] = why
    if lost:
        yield CheckFailure("keep", list(lost), f"“{phrase}” {lost[min(lost)]}")


def _rules(inspector: Inspector, calls: Sequence[CallProfile], rules: Collection[str]) -> Iterator[CheckFailure]:
    """On the last call, and on the fullest: a compaction would otherwise hide what led to it."""
    failed: set[str] = set()
    fullest = max(reversed(calls), key=lambda call: call.prompt)
    for number in dict.fromkeys((calls[-1].number, fullest.number)) if rules else ():
        found = inspector.findings(number, set(rules) - failed)
        failed.update(finding.rule for finding in found)
        for finding in found:
            yield CheckFailure(finding.rule, [number], f"call {number}: {finding.message} Fix: {finding.fix}")
