"""A policy made ready to run: its presets and files read, and its parameters checked."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.errors import CtxtuiError, InputError, suggestion
from ctxtui.policies.parameters import READERS, flag, number
from ctxtui.policies.policy import Policy, PolicyStep, parse_step
from ctxtui.policies.step import Step
from ctxtui.policies.steps import STEPS

PRESETS = Path(__file__).parent / "presets"
SETTINGS: dict[str, Callable[[Any], Any]] = {
    "description": str, "approximate": str, "window": number, "reserve": number, "reserve_counts": flag,
}  # fmt: skip


class Pin(NamedTuple):
    """Blocks that no step removes: by id, or all that hold a phrase."""

    blocks: Collection[int] = ()
    matching: str | None = None


class PlannedStep(NamedTuple):
    """A step's function with its parameters. Each call makes a fresh step, since one may remember earlier calls."""

    name: str
    parameters: Mapping[str, Any]

    def __call__(self) -> Step:
        return STEPS[self.name](**self.parameters)


class Plan(NamedTuple):
    """What `replay` runs, with the settings that a preset or a policy file brings."""

    steps: Sequence[PlannedStep] = ()
    names: Sequence[str] = ()
    """For each step, its name, or that of the preset that it is part of."""
    pins: Sequence[Pin] = ()
    block_ids: frozenset[int] = frozenset()
    """Every block id that it mentions."""
    description: str = ""
    approximate: str = ""
    window: int | None = None
    reserve: int | None = None
    reserve_counts: bool | None = None
    """Whether the system counts the output cap against the window. None leaves that to the model."""

    def then(self, other: "Plan") -> "Plan":
        settings = {name: getattr(other, name) for name in SETTINGS if getattr(other, name) not in (None, "")}
        joined = self._replace(steps=(*self.steps, *other.steps), pins=(*self.pins, *other.pins))
        return joined._replace(
            names=(*self.names, *other.names), block_ids=self.block_ids | other.block_ids, **settings
        )

    @property
    def has_preset(self) -> bool:
        return not set(self.names).isdisjoint(preset_names())


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


@cache
def policy_choices() -> dict[str, str]:
    """Every step and preset, with a line about it."""
    steps = {name: make.__doc__ or "" for name, make in STEPS.items()}
    return steps | {name: _read(PRESETS / f"{name}.toml").description for name in preset_names()}


def plan_for(policy: Policy) -> Plan:
    """Raises CtxtuiError for an unknown step, a bad parameter or a file that cannot be read."""
    plan = Plan()
    for step in policy.steps:
        if step.is_file:
            plan = plan.then(_read(Path(step.text)))
        elif step.text not in STEPS and step.text in preset_names():
            preset = _read(PRESETS / f"{step.text}.toml")
            plan = plan.then(preset._replace(names=[step.text] * len(preset.steps)))
        else:
            plan = plan.then(_written_step(step))
    return plan


def _written_step(step: PolicyStep) -> Plan:
    return _step(step.name, dict(step.arguments))


def _step(name: str, given: Mapping[str, Any]) -> Plan:
    make: Callable[..., Pin | Step] | None = Pin if name == "pin" else STEPS.get(name)
    if make is None:
        steps, presets = [*STEPS, "pin"], preset_names()
        near = suggestion(name, [*steps, *presets])
        raise CtxtuiError(f"unknown policy {name!r}.{near} Steps: {', '.join(steps)}. Presets: {', '.join(presets)}.")
    known = [parameter for parameter in make.__annotations__ if parameter != "return"]
    values = {}
    try:
        for key, value in given.items():
            key = key.replace("-", "_") or (known[0] if known else str(value))
            if key not in known:
                raise CtxtuiError(f"it has no parameter {key!r}. It takes {', '.join(known) or 'none'}")
            values[key] = READERS[key](value)
        made = make(**values)
    except CtxtuiError as error:
        raise CtxtuiError(f"step {name}: {str(error).removesuffix('.')}.") from None
    block_ids = frozenset(values.get("blocks", ()))
    if isinstance(made, Pin):
        return Plan(pins=[made], block_ids=block_ids)
    return Plan(steps=[PlannedStep(name, values)], names=[name], block_ids=block_ids)


def _read(path: Path) -> Plan:
    from ctxtui.source.files import read_text

    text = read_text(path)
    lines = [text.count("\n", 0, match.end()) + 1 for match in re.finditer(r"(?m)^[ \t]*\[\[\s*steps", text)]
    line = 0
    try:
        table = tomllib.loads(text)
        steps = table.pop("steps", None)
        if (key := next((key for key in table if key not in SETTINGS), None)) is not None:
            line = next((n for n, row in enumerate(text.split("\n"), 1) if row.strip("[ \t").startswith(key)), 0)
            raise CtxtuiError(f"unknown key {key!r}. A policy has steps, {', '.join(SETTINGS)}.")
        plan = Plan(**{key: SETTINGS[key](value) for key, value in table.items()})
        if not isinstance(steps, list) or not steps:
            raise CtxtuiError('it has no steps. Add [[steps]], then a line such as step = "drop-oldest".')
        for index, step in enumerate(steps):
            line = lines[index] if index < len(lines) else 0
            if isinstance(step, str):
                plan = plan.then(_written_step(parse_step(step)))
            elif isinstance(step, dict) and isinstance(step.get("step"), str):
                plan = plan.then(_step(step.pop("step"), step))
            else:
                raise CtxtuiError('a step needs its name, as in step = "drop-oldest".')
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"broken TOML: {error}.", file=str(path)) from None
    except CtxtuiError as error:
        raise InputError(str(error), line, file=str(path)) from None
    return plan
