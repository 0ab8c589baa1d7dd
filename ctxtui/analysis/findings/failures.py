"""Tool calls that fail for one cause again and again, and the model calls that their retries take.

A test or a build that fails is how work gets done, and a refusal is the user's choice. Neither is a fault.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.findings.failure_advice import ADVICE, SHORT_CHARACTERS, Attempt, Failures
from ctxtui.analysis.findings.finding import Conversation, Effect, Fault, entered, size
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.priority import giving_way
from ctxtui.subjects.sources import Sources
from ctxtui.subjects.subject import Outcome
from ctxtui.subjects.words import opening
from ctxtui.units import counted

FEWEST_FAILURES = 2
# Looking for a file that is not there is often how one learns that.
FEWEST_WRONG_PATHS = 4
# An error of the surroundings is short. A longer output that mentions one is a program's own.
ERROR_CHARACTERS = 600
LOOKED_BACK = 5
PROBES = ("ls", "stat", "test", "rm", "dir")

CANCELLED = r"Sibling tool call errored|Cancelled: parallel tool call"
NO_COMMAND = (
    r"command not found: ([\w.+-]+)|([\w.+-]+): command not found(?!: )|sh: \d+: ([\w.+-]+): not found"
    r"|'([\w.+-]+)' is not recognized as|python[\d.]*: No module named ([\w.]+)|Missing script: \\?\"([\w:-]+)"
)
# Codex has said "failed in sandbox" of any command that failed there, so those words are no sign.
SANDBOX = r"Sandbox\(?Denied|[Oo]peration not permitted"
NO_PATH = r"(?i)(?:file|path|directory) (?:does not exist|not found)|no such file or directory(?!, \w*spawn)"
# For a tool that is not a shell, the first of these to match names the cause.
TOOL_ERRORS = {
    "arguments": r"(?i)validation ?error|invalid (?:arguments?|parameters?|input)|failed to parse function arguments",
    "unread": r"(?i)not been read|must (?:first )?read|modified since",
    "syntax": r"(?i)introduced new syntax error",
    "malformed": r"(?i)invalid (?:hunk|patch)",
    "too large": r"(?i)exceeds (?:the )?maximum allowed|file is too large",
    "no path": NO_PATH,
}
NO_MATCH = r"(?i)not found|not find|\bmatch|occurrences|verification failed|unique|did not appear"


class Cause(NamedTuple):
    kind: str
    """A key of ADVICE."""
    name: str = ""
    """What tells it from other causes of its kind: a command, a tool or an error."""


def failed_calls(conversation: Conversation) -> Iterator[Fault]:
    attempts = _attempts(conversation)
    if sum(attempt.has_failed for attempt in attempts) < FEWEST_FAILURES:
        return
    causes: dict[Cause, list[int]] = defaultdict(list)
    found: set[str] = set()
    for index, attempt in enumerate(attempts):
        if not attempt.outcome:
            found.update(attempt.sources.files(attempt.result.id))
        cause = _cause(attempt, attempts[max(0, index - LOOKED_BACK) : index]) if attempt.has_failed else None
        # A file that was there before has gone, and was no guess.
        if cause and (cause.kind != "no path" or found.isdisjoint(attempt.names)):
            causes[cause].append(index)
    # By the call that read them. One that was cancelled along with a failure would have been made again anyway.
    results = Counter(each.read_at for each in attempts if not (each.has_failed and re.search(CANCELLED, each.error)))
    for cause, indexes in causes.items():
        failures = Failures(cause.name, [attempts[index] for index in indexes], attempts, indexes)
        are_guesses = cause.kind == "no path" and len({each.call.text for each in failures.failed}) >= len(indexes)
        # Calls made side by side are one mistake, but each time-out is a wait.
        mistakes = len(indexes) if cause.kind == "timeout" else len({each.read_at for each in failures.failed})
        # Where an agent's own tool fails for a cause that is not known, there is nothing to tell it.
        is_obscure = cause.kind == "error" and conversation.profile.agent and failures.failed[0].subject.kind != "mcp"
        if mistakes >= (FEWEST_WRONG_PATHS if are_guesses else FEWEST_FAILURES) and not is_obscure:
            yield _fault(conversation, cause.kind, failures, _retries(conversation.profile, failures.failed, results))


def _attempts(conversation: Conversation) -> list[Attempt]:
    """One for each tool call that was answered, in order."""
    profile, attempts = conversation.profile, {}
    for result in giving_way(conversation.of_kind["tool_result"]):
        call = profile.sources.call_of(result.id)
        if call is not None and call not in attempts:
            attempts[call] = Attempt(profile.blocks[call], result, profile.sources, _outcome(profile.sources, result))
    return sorted(attempts.values(), key=lambda attempt: attempt.read_at)


def _outcome(sources: Sources, result: BlockProfile) -> Outcome:
    text = result.text
    # In a pipeline, a command that does not exist leaves the exit code 0.
    is_masked = len(text) < SHORT_CHARACTERS and "command not found" in text and sources.action(result.id) == "run"
    return sources.outcome(result.id) or ("failed" if is_masked else "")


def _cause(attempt: Attempt, before: Sequence[Attempt]) -> Cause | None:
    text, subject = attempt.result.text, attempt.subject
    start = text[:ERROR_CHARACTERS]
    if re.search(CANCELLED, start):
        return None
    if attempt.outcome == "timed out":
        return Cause("timeout")
    if not attempt.is_command:
        kind = next((kind for kind, pattern in TOOL_ERRORS.items() if re.search(pattern, start[:200])), "")
        if kind:
            return Cause(kind, attempt.tool if kind == "arguments" else "")
        if attempt.action == "edit" and re.search(NO_MATCH, start):
            return Cause("no match")
        return Cause(
            "error", re.sub(r"\S*[\d/]\S*", "", attempt.error) + (subject.name if subject.kind == "url" else "")
        )
    if missing := re.search(NO_COMMAND, start):
        return Cause("no command", missing[missing.lastindex or 0])
    # A shell's start-up file can print the same complaint before every command, even one that works.
    noise = {line for each in before if not each.outcome for line in each.result.text[:ERROR_CHARACTERS].split("\n")}
    if any(re.search(SANDBOX, line) for line in {*(text if "andbox" in text else start).split("\n")} - noise):
        return Cause("sandbox")
    if len(text) < ERROR_CHARACTERS and re.search(NO_PATH, text):
        return None if subject.name in PROBES else Cause("no path")
    if any(_is_same_failure(attempt, earlier) for earlier in before[-1:]):
        return Cause("same again", subject.name)
    return None


def _is_same_failure(attempt: Attempt, earlier: Attempt) -> bool:
    if not earlier.has_failed or (earlier.label, earlier.result.block.turn) != (
        attempt.label,
        attempt.result.block.turn,
    ):
        return False
    return re.sub(r"\S*\d\S*", "", earlier.result.text) == re.sub(r"\S*\d\S*", "", attempt.result.text)


def _retries(profile: Profile, failed: Sequence[Attempt], results: Counter[int]) -> list[int]:
    """The calls that had nothing to read but these failures, and then called a tool again."""
    retries = []
    for number, count in Counter(attempt.read_at for attempt in failed).items():
        call = profile.calls[number - 1]
        is_same_turn = number > 1 and call.turn == profile.calls[number - 2].turn
        tries_again = any(profile.sources.call_of(id) is not None for id in call.reply_blocks)
        if count == results[number] and is_same_turn and tries_again:
            retries.append(number)
    return retries


def _fault(conversation: Conversation, kind: str, failures: Failures, retries: Sequence[int]) -> Fault:
    advice = ADVICE[kind](failures)
    results = [attempt.result for attempt in failures.failed]
    sizes = conversation.without(results)
    carried = [block for id in sorted(sizes) if (block := conversation.profile.blocks[id]).stays]
    retried = f" {counted(len(retries), 'model call')} did nothing but recover." if retries else ""
    return Fault(
        title=advice.title,
        message=f"{advice.title}{advice.detail}.{retried}",
        fix=conversation.controls.fix(app=advice.app, memory=advice.memory),
        blocks=[block.id for block in results],
        calls=entered(results),
        effect=Effect(sizes, skipped=retries),
        # No policy takes a call away.
        steps=() if retries else [conversation.step_on("off", results)],
        is_major=kind == "timeout",
        evidence=[
            f"The first said “{opening(failures.failed[0].error, 120)}”",
            f"The failed calls and their results take {size(carried)}.",
        ],
    )
