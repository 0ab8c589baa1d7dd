"""The Python interface."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from ctxtui.errors import CtxtuiError
from ctxtui.formats import loader
from ctxtui.formats.override_files import OverrideOptions, read_overrides
from ctxtui.formats.parser import Parser
from ctxtui.ledger.profile import CallProfile, Profile
from ctxtui.models.catalogue.lookup import chosen_model
from ctxtui.models.model import Model
from ctxtui.models.quantizations import parse_quantization
from ctxtui.policies.policy import parse_policy
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.servers import parse_server
from ctxtui.transcript import Transcript
from ctxtui.units import parse_tokens

if TYPE_CHECKING:
    from ctxtui.analysis.check import Verdict
    from ctxtui.analysis.cost.gpu import GpuLoad
    from ctxtui.analysis.cost.money import Spend
    from ctxtui.analysis.density import ToolFields
    from ctxtui.analysis.files import FileSize, Room
    from ctxtui.analysis.find import Match
    from ctxtui.analysis.findings import Finding
    from ctxtui.analysis.several.overview import Overview
    from ctxtui.analysis.summary import Summary

File = str | PathLike[str]
CallChoice = int | Literal["peak"] | None
"""A call's number, from 1; the call with the largest prompt; or, as None, the last."""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A long conversation is millions of objects, and scanning them as they are made takes a quarter of the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


class Report(Profile):
    """A profile, and what can be worked out from it."""

    def __init__(self, profile: Profile, transcript: Transcript, scenario: Scenario, profiler: Profiler) -> None:
        vars(self).update(vars(profile))
        self._transcript, self._scenario, self._profiler = transcript, scenario, profiler

    @cached_property
    @_collector_paused()
    def summary(self) -> "Summary":
        """The whole conversation: its `peak`, `usd`, `sources`, `findings` and so on."""
        from ctxtui.analysis.inspector import Inspector

        return Inspector(self).summary()

    @cached_property
    @_collector_paused()
    def findings(self) -> list["Finding"]:
        """Those that bear on the last call, the worst first."""
        from ctxtui.analysis.findings import findings

        return findings(self, len(self.calls))

    @cached_property
    def cost(self) -> "Spend | None":
        """Its `usd`, whether that is `estimated`, and what it `lacks` and `assumes`. None if there is no price."""
        from ctxtui.analysis.cost.money import spend

        return spend(self)

    @property
    def files(self) -> list["FileSize"]:
        """Each file in the prompt, the largest first, with its `path`, its `tokens` and as many as are `kept`."""
        from ctxtui.analysis.files import file_sizes

        return file_sizes(self)

    @property
    def room(self) -> "Room":
        """Whether the last call `fits`, and the tokens that are `spare` or `over`."""
        from ctxtui.analysis.files import room_of

        return room_of(self)

    def find(self, phrase: str) -> list["Match"]:
        """Each block that holds the phrase, with when it entered the window and when it left."""
        from ctxtui.analysis.find import find

        return find(self, phrase, self.sized.blocks)

    def on_gpu(self, gpu: str | float, call: CallChoice = None, **options: Any) -> "GpuLoad":
        """Whether the model fits this GPU with a call's prompt, by default the last. The options are `on_gpu`'s."""
        return on_gpu(self.model, gpu, pick_call(self, call).prompt, **options)

    def fit(self, call: CallChoice = None) -> dict[str, Any]:
        """A call, by default the last, as a request body.

        Raises CtxtuiError if it does not fit, or if its API would refuse what is left of it.
        """
        from ctxtui.export.fitting import fit_call

        return fit_call(self, pick_call(self, call), self._scenario, self._profiler).body


def check(
    source: File | Mapping[str, Any] | Sequence[Any],
    *choices: Any,
    budget: int | str | None = None,
    keep: str | Sequence[str] = (),
    fail_on: str | Sequence[str] = (),
    conversation: int | None = None,
    call: CallChoice = None,
    redact: bool = False,
    **options: Any,
) -> "Verdict":
    """The gate of `ctxtui check`, on every call of every conversation and subagent. The other arguments are `load`'s.

    Raises CtxtuiError where the command exits 2, as when there is no call to check.
    """
    from ctxtui.analysis.check import Verdict, check_transcript, parse_limits

    keep, fail_on = ([given] if isinstance(given, str) else list(given) for given in (keep, fail_on))
    limits = parse_limits(None if budget is None else str(budget), keep, fail_on)
    report = load(source, *choices, conversation=1 if conversation is None else conversation, **options)
    warnings: list[str] = []
    results = check_transcript(
        report._transcript,
        report._scenario._replace(redact=redact),
        limits,
        report._profiler,
        conversation=conversation,
        pick=None if call is None else partial(pick_call, number=call),
        warn=lambda profile: warnings.extend(profile.warnings),
    )
    return Verdict(list(results), warnings)


def fit(
    source: File | Mapping[str, Any] | Sequence[Any], *, policy: str = "drop-oldest", **options: Any
) -> dict[str, Any]:
    """The last call as the policy leaves it, as a request body. The options are those of `load`."""
    return load(source, policy=policy, **options).fit()


def on_gpu(
    model: File | Model,
    gpu: str | float,
    tokens: int | str | None = None,
    *,
    weights: str | None = None,
    cache_type: str = "f16",
    slots: int = 1,
    offline: bool = False,
) -> "GpuLoad":
    """What `ctxtui cost --gpu` says: whether the model `fits`, its `longest_context`, and the `remedies` if not.

    Raises CtxtuiError if its layers or the size of its weights are not known.
    """
    from ctxtui.analysis.cost.gpu import gpu_load, parse_gpu, why_unknown
    from ctxtui.analysis.cost.memory import BYTES_PER_VALUE, Serving

    if cache_type not in BYTES_PER_VALUE:
        raise CtxtuiError(f"{cache_type!r} is not a cache type. Choose from {', '.join(BYTES_PER_VALUE)}.")
    if type(slots) is not int or slots < 1:
        raise CtxtuiError(f"{slots!r} is not a number of slots. Give a whole number from 1.")
    found = model if isinstance(model, Model) else chosen_model(fspath(model), offline)
    length = None if tokens is None else parse_tokens(tokens)
    quantization = "" if weights is None else parse_quantization(weights)
    loaded = gpu_load(parse_gpu(str(gpu)), found, length, Serving(cache_type, slots), quantization)
    if loaded is None:
        raise CtxtuiError(why_unknown(found))
    return loaded


@_collector_paused()
def learn_fields(
    *sources: File | Mapping[str, Any] | Sequence[Any], conversation: int | None = None, **options: Any
) -> list["ToolFields"]:
    """What `ctxtui fields` shows: for each tool with JSON results, the fields that these conversations use.

    The options are those of `load`.
    """
    from ctxtui.analysis.density import fields_of_all, profiles_with_json

    profiles = []
    for source in sources:
        report = load(source, conversation=conversation or 1, **options)
        profiles += profiles_with_json(report._transcript, report._scenario, report._profiler, conversation)
    return fields_of_all(profiles)


@_collector_paused()
def load(
    source: File | Mapping[str, Any] | Sequence[Any],
    model: str | None = None,
    window: int | str | None = None,
    reserve: int | str | None = None,
    policy: str | None = None,
    *,
    server: str | None = None,
    tokenizer: str | None = None,
    system: File | None = None,
    tools: File | None = None,
    request: File | None = None,
    docs: Sequence[File] = (),
    message: str | None = None,
    split: str | None = None,
    conversation: int = 1,
    format: str | None = None,
    encoding: str | None = None,
    bare: bool = False,
    offline: bool = False,
) -> Report:
    """Profile a file, a folder, a list of paths, a request body or a list of messages, with the command's options.

    Raises CtxtuiError, with the cause and the fix, for input that cannot be read. Any other exception is a bug.
    """
    given = _input(system, tools, request, docs, split, format, encoding)
    if paths := _paths_in(source):
        transcript = loader.load(given.of(paths, loader.conversation_files(paths, format, encoding)), message)
    else:
        parser = Parser("request", None, read_overrides(given.overrides, encoding), format, encoding)
        parser.feed_value(dict(source) if isinstance(source, Mapping) else list(cast(Sequence[Any], source)))
        transcript = parser.transcript(message)
    scenario = Scenario(model=model, tokenizer=tokenizer, message=message, bare=bare, offline=offline)
    scenario = _with_parsed(scenario, server, window, reserve, policy)
    profiler = Profiler()
    profile = profiler.profile(transcript, transcript.conversation(conversation), scenario)
    return Report(profile, transcript, scenario, profiler)


def load_all(
    source: File | Sequence[File],
    model: str | None = None,
    window: int | str | None = None,
    reserve: int | str | None = None,
    policy: str | None = None,
    *,
    server: str | None = None,
    tokenizer: str | None = None,
    system: File | None = None,
    tools: File | None = None,
    request: File | None = None,
    docs: Sequence[File] = (),
    message: str | None = None,
    split: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    bare: bool = False,
    offline: bool = False,
) -> "Overview":
    """Every conversation in a file, a folder or a list of paths: its `conversations`, and their `summary`.

    A file that cannot be read is in `unreadable`. Raises CtxtuiError if none can be.
    """
    from ctxtui.analysis.several.overview import overview

    files = loader.conversation_files(_paths_in(source), format, encoding)
    if not files:
        raise CtxtuiError("these are not conversations on disk. For documents or a request body, use load.")
    given = _input(system, tools, request, docs, split, format, encoding)
    scenario = Scenario(model=model, tokenizer=tokenizer, message=message, bare=bare, offline=offline)
    scenario = _with_parsed(scenario, server, window, reserve, policy)
    return overview([given._replace(path=file) for file in files], scenario)


def _input(
    system: File | None,
    tools: File | None,
    request: File | None,
    docs: Sequence[File],
    split: str | None,
    format: str | None,
    encoding: str | None,
) -> loader.Input:
    system, tools, request = (Path(file) if file else None for file in (system, tools, request))
    overrides = OverrideOptions(system=system, tools=tools, request=request, docs=tuple(map(Path, docs)), split=split)
    return loader.Input(format=format, overrides=overrides, encoding=encoding)


def _with_parsed(
    scenario: Scenario, server: str | None, window: int | str | None, reserve: int | str | None, policy: str | None
) -> Scenario:
    return scenario._replace(
        server=None if server is None else parse_server(server),
        window=None if window is None else parse_tokens(window),
        reserve=None if reserve is None else parse_tokens(reserve),
        policy=None if policy is None else parse_policy(policy),
    )


def _paths_in(source: object) -> list[Path]:
    """None of a request body or a list of messages."""
    items: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    return list(map(Path, items)) if all(isinstance(item, str | PathLike) for item in items) else []


def pick_call(profile: Profile, number: CallChoice) -> CallProfile:
    if not profile.calls:
        raise CtxtuiError(f"{profile.source.name}: there are no messages in it.")
    if number == "peak":
        return profile.peak
    if number is not None and not 1 <= number <= len(profile.calls):
        raise CtxtuiError(f"{profile.source.name}: there is no call {number}. Choose from 1 to {len(profile.calls)}.")
    return profile.calls[-1 if number is None else number - 1]
