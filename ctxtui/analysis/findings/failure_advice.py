"""What to say of each cause of failed tool calls, from the log's own facts: the time limit, and what then worked."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.findings.wording import PATH_CHARACTERS, commonest, times
from ctxtui.ledger.profile import BlockProfile
from ctxtui.subjects.sources import Sources
from ctxtui.subjects.subject import Outcome, Subject
from ctxtui.subjects.tools import arguments_of
from ctxtui.subjects.words import opening, shortened

# What follows a failure this closely is taken to be the way round it.
NEXT_ATTEMPTS = 4
LISTED = 6
SHORT_CHARACTERS = 250
QUOTED_CHARACTERS = 80
# What a harness writes before a tool's own words.
HEADING = (
    r"(?s)(?:.{0,300}?\nOutput:\n|(?:Error: )?Exit code:? \d+|\s|</?(?:tool_use_error|error|output)>"
    r"|\[\w+(?: for [^\n]*?)?\] Result:|Error:\n"
    r"|<returncode>\d+</returncode>|\{.{0,300}?\"(?:error|message|output)\":\s*\")*"
)
TIME_LIMIT = r"(?i)(?:after|timeout(?: of)?|more than) (\d[\d.,]* ?(?:ms|m|s|(?:milli)?seconds?|minutes?)\b(?: \d+s)?)"
PATIENCE = ("timeout", "background")


class Attempt(NamedTuple):
    """A tool call and its result."""

    call: BlockProfile
    result: BlockProfile
    sources: Sources
    outcome: Outcome

    @property
    def read_at(self) -> int:
        return self.result.stays[0].first

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("failed", "timed out")

    @property
    def subject(self) -> Subject:
        return self.sources.of(self.result.id)

    @property
    def names(self) -> list[str]:
        """The files that it failed on, or else what it is about."""
        files = self.sources.files(self.result.id)
        return [file for file in files if file in self.error] or list(files) or [self.subject.name]

    @property
    def action(self) -> str:
        return self.sources.action(self.result.id)

    @property
    def tool(self) -> str:
        return self.sources.tool(self.result.id)

    @property
    def label(self) -> str:
        return self.sources.label(self.result.id)

    @property
    def command(self) -> str:
        """As it was typed, with any `uv run` or the like before it. Empty if that is too long to quote."""
        arguments = arguments_of(self.call.text)
        typed = arguments.get("command") or arguments.get("cmd")
        line = re.sub(r"^cd \S+ && ", "", typed) if isinstance(typed, str) else self.label
        return "" if len(line) >= QUOTED_CHARACTERS or "\n" in line else line

    @property
    def is_command(self) -> bool:
        return self.subject.kind == "command" or self.action in ("run", "poll")

    @property
    def error(self) -> str:
        """The first line of the tool's own words."""
        text = re.sub(HEADING, "", self.result.text[:1_000], count=1)
        return opening(re.split(r'\n|\\n|</\w+>|"\s*\}|",\s*"', text, maxsplit=1)[0], 200)

    @property
    def patience(self) -> str:
        """Its arguments that say how long to wait, as in `timeout=600000`."""
        arguments = re.findall(r'"(\w+)":\s*(\d+|true)\b', self.call.text)
        return " and ".join(f"{name}={value}" for name, value in arguments if any(map(name.lower().count, PATIENCE)))


class Failures(NamedTuple):
    """Those of one cause."""

    name: str
    failed: Sequence[Attempt]
    attempts: Sequence[Attempt]
    """All of the conversation's."""
    indexes: Sequence[int]
    """Of `failed` among them."""

    @property
    def times(self) -> str:
        return times(len(self.failed))

    @property
    def names(self) -> list[str]:
        return [name for attempt in self.failed for name in attempt.names]

    @property
    def listed(self) -> str:
        """The commonest names, for a line in a memory file."""
        return ", ".join(f"`{name}`" for name, _ in Counter(self.names).most_common(LISTED))

    def then_worked(self, outcomes: Collection[str] = ("",)) -> Iterator[tuple[Attempt, Attempt]]:
        """Each failure, with each call soon after it that went well, or ended in one of these ways."""
        for index in self.indexes:
            following = self.attempts[index + 1 : index + 1 + NEXT_ATTEMPTS]
            yield from ((self.attempts[index], each) for each in following if each.outcome in outcomes)


class Advice(NamedTuple):
    title: str
    detail: str
    """What the message adds to the title."""
    app: str
    memory: str


def _timeout(failures: Failures) -> Advice:
    names = [each.subject.name if each.subject.kind == "command" else each.tool for each in failures.failed]
    name = Counter(names).most_common(1)[0][0]
    first = failures.failed[names.index(name)]
    stated = re.search(TIME_LIMIT, f"{first.result.text[:1_000]} {first.result.text[-1_000:]}")
    limit = stated[1] if stated else ""
    remedy = (
        "Give it a longer timeout, or run it in the background." if first.is_command else "Ask it for less at once."
    )
    if first.action == "search":
        remedy = "Search only the folders that matter."
    # Tests that run to their end have beaten the time limit, even if they fail.
    for failed, worked in failures.then_worked(("", "failed")) if first.action != "search" else ():
        if failed.subject != first.subject or worked.subject != first.subject or not worked.is_command:
            continue
        if worked.patience not in ("", failed.patience):
            remedy = f"Run it with {worked.patience}."
            break
        if not worked.outcome and worked.command not in ("", failed.command):
            remedy = f"Run it as in `{worked.command}`, which finishes."
            break
    after = f" after {limit}" if limit else ""
    title, detail, line = f"{name} timed out {failures.times}", after and f",{after}", f"`{name}` times out{after}."
    if others := commonest(f"`{other}`" for other in names if other != name):
        title, detail = f"{len(names):,} calls timed out", f": {commonest(names, with_counts=True)}"
        remedy += f" Take the same care with {others}."
    app = "Raise the tool's time limit, or state it in the tool's description and ask for less work at once."
    return Advice(title, detail, app, f"{line} {remedy}")


def _no_command(failures: Failures) -> Advice:
    name, line = failures.name, f"`{failures.name}` is not on the path here. Do not run it."
    for failed, worked in failures.then_worked():
        wanted, words = set(failed.label.split()) - {name}, worked.label.split()
        is_same_job = 2 * len(wanted.intersection(words)) > len(wanted) or worked.subject.name.startswith(name)
        if worked.is_command and is_same_job and worked.command not in ("", failed.command):
            line = f"`{name}` is not on the path here. Do as in `{worked.command}`."
            break
    return Advice(f"{name} was not found {failures.times}", "", f"Install it, or tell the model: “{line}”", line)


def _sandbox(failures: Failures) -> Advice:
    return Advice(
        f"{len(failures.failed):,} commands were blocked",
        f" by the sandbox: {commonest(failures.names)}",
        "Allow what they need, or say in the tool's description what is blocked.",
        f"The sandbox has blocked {failures.listed}. Ask to run those outside it at the first try.",
    )


def _same_again(failures: Failures) -> Advice:
    line = f"When `{failures.name}` fails, change something or ask before running it again."
    detail = ", each time with the same failure"
    return Advice(f"{failures.name} was retried unchanged {failures.times}", detail, f"Tell the model: “{line}”", line)


def _arguments(failures: Failures) -> Advice:
    error = opening(re.sub(HEADING, "", failures.failed[0].result.text[:1_000], count=1), SHORT_CHARACTERS)
    return Advice(
        f"{failures.name} got wrong arguments {failures.times}",
        "",
        "Make its schema strict, and give an example in its description.",
        f"Check the parameters of {failures.name}. It has refused a call with ‘{error.partition('</')[0]}’",
    )


def _error(failures: Failures) -> Advice:
    tools, error = commonest(attempt.tool for attempt in failures.failed), opening(failures.failed[0].error, 80)
    return Advice(
        f"{tools} failed {failures.times}",
        f" with “{error.rstrip('.')}”",
        "Have your code retry before the model sees the error, or say in the error what to do instead.",
        f"If {tools} fails with ‘{error.rstrip('.')}’, tell me, and do not try again.",
    )


def _habit(what: str, line: str) -> Callable[[Failures], Advice]:
    """For a habit of the model's, which an instruction mends."""

    def advice(failures: Failures) -> Advice:
        subjects = commonest((shortened(name, PATH_CHARACTERS) for name in failures.names), with_counts=True)
        return Advice(f"{len(failures.failed):,} {what}", f": {subjects}", f"Tell the model: “{line}”", line)

    return advice


ADVICE: dict[str, Callable[[Failures], Advice]] = {
    "timeout": _timeout,
    "no command": _no_command,
    "sandbox": _sandbox,
    "no match": _habit(
        "edits did not match", "Read the lines just before you edit them, and quote them exactly and uniquely."
    ),
    "unread": _habit(
        "edits needed a read", "Use the read tool on a file before you edit it, and after a command changes it."
    ),
    "syntax": _habit(
        "edits broke the syntax", "An edit must leave the file valid: check its indentation and its range of lines."
    ),
    "malformed": _habit("patches were malformed", "In a patch, start every line of a change with +, - or a space."),
    "too large": _habit(
        "reads were too large", "Check a file's size before you read it. Search a large one, then read a range."
    ),
    "no path": _habit(
        "calls had a wrong path", "Give paths from the project's root, do not cd, and list a folder before guessing."
    ),
    "same again": _same_again,
    "arguments": _arguments,
    "error": _error,
}
