"""The checks of `ctxtui check` and `ctxtui.check`, on each conversation of an input and its subagents."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.findings import RULES
from ctxtui.analysis.inspector import Inspector
from ctxtui.errors import CtxtuiError, suggestion
from ctxtui.ledger.profile import CallProfile, Profile, prompt_size
from ctxtui.policies.plan import plan_for
from ctxtui.policies.policy import policy_of
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.transcript import Thread, Transcript
from ctxtui.units import amount, parse_tokens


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


class CheckResult(NamedTuple):
    """The outcome of one conversation or subagent. The fields are those of the JSON."""

    file: str
    conversation: int
    subagent: str | None
    calls: int
    largest_prompt: int
    quality: str
    window: int | None
    origin: str
    failures: Sequence[CheckFailure]


class Verdict(NamedTuple):
    """What `ctxtui.check` gives. It is true if it is `ok`, and prints as its failures, which a failed test shows."""

    results: Sequence[CheckResult]
    warnings: Sequence[str]

    @property
    def failures(self) -> list[CheckFailure]:
        return [failure for result in self.results for failure in result.failures]

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "<ok>" if self.ok else f"<failed {[f'{check}: {message}' for check, _, message in self.failures]}>"


def parse_limits(budget: str | None, keep: Sequence[str], fail_on: Sequence[str]) -> CheckLimits:
    """From the options as they are typed."""
    if any(not phrase.strip() for phrase in keep):
        raise CtxtuiError("a phrase to keep is empty. Give some words to look for.")
    rules = [name.strip() for names in fail_on for name in names.split(",")]
    for name in rules:
        if name != "all" and name not in RULES:
            raise CtxtuiError(f"unknown rule {name!r}.{suggestion(name, RULES)} Rules: {', '.join(RULES)}.")
    limits = CheckLimits(keep=tuple(keep), rules=tuple(RULES if "all" in rules else rules))
    if budget is None:
        return limits
    if "%" not in budget:
        return limits._replace(tokens=parse_tokens(budget))
    match = re.fullmatch(r"\s*(\d{1,3}(?:\.\d*)?|\.\d+)\s*%\s*", budget)
    if match is None or float(match[1]) > 100:
        raise CtxtuiError(f"{budget!r} is not a share of the window. Write it like 80%, from 0 to 100.")
    return limits._replace(percent=float(match[1]))


def with_calls(transcript: Transcript) -> list[int]:
    """The numbers of the conversations that there is something to check in."""
    return [number for number, thread in enumerate(transcript.conversations, 1) if thread.calls] or [1]


def check_transcript(
    transcript: Transcript,
    scenario: Scenario,
    limits: CheckLimits,
    profiler: Profiler,
    *,
    conversation: int | None,
    pick: Callable[[Profile], CallProfile] | None,
    warn: Callable[[Profile], object],
) -> Iterator[CheckResult]:
    """Check one conversation or all. With `pick`, check only the call that it chooses, and no subagent.

    `warn` is given the first profile, whose warnings include those of the whole input.
    """
    numbers = with_calls(transcript) if conversation is None else [conversation]
    for number in numbers:
        thread = transcript.conversation(number)
        profiles: list[tuple[str | None, Profile]] = [(None, profiler.profile(transcript, thread, scenario))]
        if pick is None:
            others = _other_threads(thread, redact=scenario.redact)
            profiles += [(name, profiler.profile(transcript, its, _for_subagents(scenario))) for name, its in others]
        inspectors = [(name, Inspector(profile, redact=scenario.redact)) for name, profile in profiles]
        if number == numbers[0]:
            warn(inspectors[0][1].profile)
        # A phrase must stay wherever it was said. One that is nowhere fails the conversation itself.
        said = {phrase for phrase in limits.keep if any(each.blocks_holding(phrase) for _, each in inspectors)}
        for name, inspector in inspectors:
            excused = [phrase for phrase in (limits.keep if name else said) if not inspector.blocks_holding(phrase)]
            profile = inspector.profile
            calls = [pick(profile)] if pick else profile.calls
            if not calls:
                raise CtxtuiError(f"{profile.source.name}: there are no messages in it.")
            largest = max(calls, key=lambda call: call.prompt)
            yield CheckResult(
                file=profile.source.name,
                conversation=number,
                subagent=name,
                calls=len(calls),
                largest_prompt=largest.prompt,
                quality=largest.quality,
                window=largest.window,
                origin=profile.origin,
                failures=failures(inspector, calls, limits, excused),
            )


def _other_threads(thread: Thread, *, redact: bool) -> Iterator[tuple[str, Thread]]:
    """Its subagents at any depth, and any side call that the server refused as too long, each with a name."""
    refused = [
        side for side in thread.side_calls if any(call.failure and call.failure.too_long for call in side.thread.calls)
    ]
    for number, (given, its, _) in enumerate([*thread.subagents, *refused], 1):
        name = f"#{number}" if redact or not given else given
        its = its._replace(model=its.model or thread.model)
        yield name, its
        yield from ((f"{name} > {inner}", each) for inner, each in _other_threads(its, redact=redact))


def _for_subagents(scenario: Scenario) -> Scenario:
    """Without the steps that name blocks by id, since those ids are the conversation's own."""
    if not scenario.policy:
        return scenario
    steps = [step for step in scenario.policy.steps if not plan_for(policy_of([step])).block_ids]
    return scenario._replace(policy=policy_of(steps))


def failures(
    inspector: Inspector, calls: Sequence[CallProfile], limits: CheckLimits, excused: Collection[str]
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


def _no_window(profile: Profile, outcome: str) -> CtxtuiError:
    cause = f"the window of {profile.model.name} is unknown, so {outcome}"
    return CtxtuiError(f"{profile.source.name}: {cause}. Give --window, or --budget in tokens.")


def _overflow(calls: Sequence[CallProfile]) -> Iterator[CheckFailure]:
    if over := [call for call in calls if call.overflow or call.rejected]:
        worst = max(over, key=lambda call: call.overflow)
        reserve = f" and a reserve of {worst.reserve:,}" if worst.reserve else ""
        message = (
            f"call {worst.number} is {amount(worst.overflow, worst.quality == 'estimated')} over the window of "
            f"{worst.window or 0:,}, with a prompt of {prompt_size(worst)}{reserve}"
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
        message = f"call {worst.number} has a prompt of {prompt_size(worst)}, above the budget of {budget:,}{derived}"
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
