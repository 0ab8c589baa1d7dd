"""A policy as it is written: steps, presets and TOML files, joined by commas. It is parsed only here."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

QUOTED = r"""(?<=[=:])"[^"]*"|(?<=[=:])'[^']*'"""
ARGUMENT = r"""(?s)(?:([\w-]+)=)?(?:"(.*)"|'(.*)'|(.*))"""


class PolicyStep(NamedTuple):
    """One item of a policy, such as `clip:kind=tool_result:tokens=2k`, `ollama` or `mine.toml`."""

    text: str
    name: str
    """Of a step or a preset. Empty for a file, whose path is `text`."""
    arguments: tuple[tuple[str, str], ...] = ()
    """Names and values. A value with no name is for the step's first parameter."""

    @property
    def is_file(self) -> bool:
        return not self.name

    @property
    def block_ids(self) -> set[int]:
        """The ids in a step such as `pin:3+7`. Empty for a step of any other form."""
        if len(self.arguments) != 1 or self.arguments[0][0] not in ("", "blocks"):
            return set()
        ids = self.arguments[0][1].split("+")
        return set(map(int, ids)) if all(id.isdecimal() for id in ids) else set()


class Policy(NamedTuple):
    """Steps that run in order at every call. `text` is what `-p` takes."""

    text: str
    steps: tuple[PolicyStep, ...]

    def then(self, other: "Policy") -> "Policy":
        """These steps, then those of `other` that are not among them."""
        return policy_of([*self.steps, *(step for step in other.steps if step not in self.steps)])

    def without_last(self) -> "Policy":
        return policy_of(self.steps[:-1])

    def toggle_block(self, name: str, block: int) -> "Policy":
        """Add a block to the step `pin` or `off`, or take it out if it is there."""
        marks = [step for step in self.steps if step.name == name and step.block_ids]
        ids = {id for step in marks for id in step.block_ids} ^ {block}
        others = policy_of(step for step in self.steps if step not in marks)
        if not ids:
            return others
        return policy_of([block_step(name, ids), *others.steps])


NO_POLICY = Policy("none", ())


def parse_policy(text: str) -> Policy:
    """Split a policy into its steps. Whether they exist is checked when it is applied."""
    if text == NO_POLICY.text:
        return NO_POLICY
    if text.endswith(".toml") and Path(text).is_file():
        return Policy(text, (PolicyStep(text, ""),))
    items = [item.strip() for item in re.findall(f"(?:{QUOTED}|[^,])+", text)]
    return Policy(text, tuple(_file_or_step(item) for item in items if item))


def policy_of(steps: Iterable[PolicyStep]) -> Policy:
    steps = tuple(steps)
    return Policy(",".join(step.text for step in steps), steps) if steps else NO_POLICY


def parse_step(text: str) -> PolicyStep:
    name, *written = re.findall(f"(?:{QUOTED}|[^:])+", text) or [text]
    arguments = []
    for argument in written:
        match = re.fullmatch(ARGUMENT, argument)
        assert match
        arguments.append((match[1] or "", next(value for value in match.groups()[1:] if value is not None)))
    return PolicyStep(text, name, tuple(arguments))


def make_step(name: str, **arguments: object) -> PolicyStep:
    """A step from its parameters. Their values must need no quotes."""
    return parse_step(":".join([name, *(f"{key}={value}" for key, value in arguments.items())]))


def block_step(name: str, ids: Iterable[int]) -> PolicyStep:
    """A step such as `pin:3+7`."""
    return parse_step(f"{name}:{'+'.join(map(str, sorted(ids)))}")


def _file_or_step(text: str) -> PolicyStep:
    is_file = text.endswith(".toml") and ("=" not in text or Path(text).is_file())
    return PolicyStep(text, "") if is_file else parse_step(text)
