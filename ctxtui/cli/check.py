"""For CI: exit 1 if any call overflows the window, has a prompt above the budget, or has lost a phrase.

Every call of every conversation and of its subagents is checked, unless --conversation or --call picks one.
A file that cannot be read makes the exit status 2, and the others are still checked.
"""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.check import CheckFailure, CheckLimits, failures
from ctxtui.analysis.findings import RULES
from ctxtui.analysis.inspector import Inspector
from ctxtui.api import pick_call
from ctxtui.cli.options import add_conversation_options, command_input, error_message, print_warnings, scenario_of
from ctxtui.draw.format import runs
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError, suggestion
from ctxtui.formats.loader import load
from ctxtui.ledger.profile import Profile
from ctxtui.policies.plan import plan_for
from ctxtui.policies.policy import policy_of
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.report.json import SCHEMA
from ctxtui.transcript import Thread
from ctxtui.units import amount, counted, parse_tokens

USAGE = "[FILE]... [--budget N|N%%] [--keep PHRASE]... [--fail-on RULE]... [--json] [options]"


class Result(NamedTuple):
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


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="transcripts, or - for a pipe (the default)")
    add("--budget", metavar="N|N%", help="the largest prompt allowed: tokens, or a share of the window")
    add("--keep", metavar="PHRASE", action="append", default=[], help="text that must stay in the window; repeatable")
    add("--fail-on", metavar="RULE", action="append", default=[], help=f"repeatable: all, {', '.join(RULES)}")
    add("--json", action="store_true", help="print the results as JSON")
    add_conversation_options(parser, file=False)


def run(options: Namespace) -> int:
    limits = _limits(options)
    results: list[Result] = []
    errors: list[str] = []
    for file in dict.fromkeys(options.files) or [None]:
        options.file = file
        try:
            for result, several in _check_file(options, limits):
                results.append(result)
                if not options.json:
                    print("\n".join(map(plain, _lines(result, several))), flush=True)
        except CtxtuiError as error:
            # A fault in the options is the same for every file.
            if (message := error_message(error, options)) not in errors:
                errors.append(message)
                print(f"ctxtui: {message}", file=sys.stderr)
    failed = sum(bool(result.failures) for result in results)
    if options.json:
        listed = [{**each._asdict(), "failures": [one._asdict() for one in each.failures]} for each in results]
        print(json.dumps({"schema": SCHEMA, "ok": not (failed or errors), "results": listed, "errors": errors}))
    elif len(results) > 1:
        unchecked = f", {counted(len(errors), 'error')}" if errors else ""
        print(f"{len(results) - failed:,} passed, {failed:,} failed{unchecked}")
    if errors:
        return 2
    return 1 if failed else 0


def _limits(options: Namespace) -> CheckLimits:
    if any(not phrase.strip() for phrase in options.keep):
        raise CtxtuiError("a phrase to keep is empty. Give some words to look for.")
    rules = [name.strip() for names in options.fail_on for name in names.split(",")]
    for name in rules:
        if name != "all" and name not in RULES:
            raise CtxtuiError(f"unknown rule {name!r}.{suggestion(name, RULES)} Rules: {', '.join(RULES)}.")
    limits = CheckLimits(keep=tuple(options.keep), rules=tuple(RULES if "all" in rules else rules))
    if options.budget is None:
        return limits
    if "%" not in options.budget:
        return limits._replace(tokens=parse_tokens(options.budget))
    match = re.fullmatch(r"\s*(\d{1,3}(?:\.\d*)?|\.\d+)\s*%\s*", options.budget)
    if match is None or float(match[1]) > 100:
        raise CtxtuiError(f"{options.budget!r} is not a share of the window. Write it like 80%, from 0 to 100.")
    return limits._replace(percent=float(match[1]))


def _check_file(options: Namespace, limits: CheckLimits) -> Iterator[tuple[Result, bool]]:
    """Each conversation's result, and whether the file has others."""
    transcript, profiler = load(command_input(options), options.message), Profiler()
    with_calls = [number for number, thread in enumerate(transcript.conversations, 1) if thread.calls] or [1]
    numbers = with_calls if options.conversation is None else [options.conversation]
    scenario = scenario_of(options)
    for number in numbers:
        thread = transcript.conversation(number)
        profiles: list[tuple[str | None, Profile]] = [(None, profiler.profile(transcript, thread, scenario))]
        if options.call is None:
            others = _other_threads(thread, redact=options.redact)
            profiles += [(name, profiler.profile(transcript, its, _for_subagents(scenario))) for name, its in others]
        inspectors = [(name, Inspector(profile, redact=options.redact)) for name, profile in profiles]
        if number == numbers[0]:
            print_warnings(inspectors[0][1].profile)
        # A phrase must stay wherever it was said. One that is nowhere fails the conversation itself.
        said = {phrase for phrase in limits.keep if any(each.blocks_holding(phrase) for _, each in inspectors)}
        for name, inspector in inspectors:
            excused = [phrase for phrase in (limits.keep if name else said) if not inspector.blocks_holding(phrase)]
            profile = inspector.profile
            chosen = pick_call(profile, options.call)
            calls = profile.calls if options.call is None else [chosen]
            largest = max(calls, key=lambda call: call.prompt)
            result = Result(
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
            yield result, len(with_calls) > 1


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


def _lines(result: Result, several: bool) -> Iterator[str]:
    name = f"{result.file}, conversation {result.conversation}" if several else result.file
    if result.subagent:
        name += f", subagent {result.subagent}"
    if result.origin == "what-if":
        name += " (what-if)"
    if not result.failures:
        window = "an unknown window" if result.window is None else f"{result.window:,}"
        largest = amount(result.largest_prompt, result.quality == "estimated")
        yield f"ok    {name}: {counted(result.calls, 'call')}, largest prompt {largest} of {window}"
    for check, calls, message in result.failures:
        which = f" (calls {runs(list(calls))} fail)" if len(calls) > 1 else ""
        yield f"FAIL  {name}: {check}: {message}{which}"
