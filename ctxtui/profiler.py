"""Profiles a thread under a scenario, keeping the token counts from one scenario to the next."""

from typing import NamedTuple

from ctxtui.errors import CtxtuiError
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.profile import Profile, Source
from ctxtui.ledger.reconcile import reconcile
from ctxtui.ledger.recount import recount
from ctxtui.ledger.sizes import measure
from ctxtui.ledger.stream import Stream
from ctxtui.ledger.tally import tally
from ctxtui.models.catalogue import chosen_model, logged_model
from ctxtui.models.counter import Progress
from ctxtui.models.meter import Meter, meter_for
from ctxtui.models.model import Model
from ctxtui.policies.replay import parse_policy, replay
from ctxtui.transcript import Thread, Transcript

NO_POLICY = "none"


class Scenario(NamedTuple):
    """The user's choices. None leaves a thing as the file has it."""

    model: str | None = None
    tokenizer: str | None = None
    window: int | None = None
    reserve: int | None = None
    policy: str | None = None
    bare: bool = False
    offline: bool = False


class Profiler:
    def __init__(self) -> None:
        self._meters: dict[tuple[str, str | None, bool], Meter] = {}
        self._streams: dict[tuple[int, bool], tuple[Thread, Stream]] = {}

    def profile(
        self, transcript: Transcript, thread: Thread, scenario: Scenario, progress: Progress | None = None
    ) -> Profile:
        steps = parse_policy(scenario.policy) if scenario.policy and scenario.policy != NO_POLICY else []
        logged = logged_model(thread.model, thread.calls[-1].request.api if thread.calls else "")
        model = chosen_model(scenario.model, scenario.offline) if scenario.model else logged
        same_model = thread.model is None or model.name == logged.name
        if same_model:
            model = _with_recorded_window(model, thread)
        as_recorded = same_model and (model.window is None or scenario.window in (None, model.window))
        own_window, model = model.window, model._replace(window=scenario.window or model.window)
        _check(scenario, model)

        meter = self._meter(model, thread, scenario)
        stream = self._stream(thread, model, meter, same_model, progress)
        if not same_model and any(call.usage for call in thread.calls):
            recorded = self._meter(logged, thread, Scenario(offline=scenario.offline))
            stream = _with_hidden(stream, self._stream(thread, logged, recorded, True, progress))
        budget = Budget(model.window, scenario.reserve, model.reserve_counts, as_recorded)
        if steps:
            stream = replay(stream, steps, budget, meter)
        stream = recount(stream, meter)
        return Profile(
            Source(transcript.name, transcript.format, len(transcript.conversations)),
            thread,
            model,
            own_window,
            meter,
            stream,
            tally(stream, budget),
            "recorded" if as_recorded and not steps else "what-if",
            scenario.policy if steps else None,
            transcript.warnings,
            (*thread.notes, *model.notes),
        )

    def showing(
        self, transcript: Transcript, thread: Thread, scenario: Scenario, progress: Progress | None = None
    ) -> Profile:
        """The profile to watch: with no policy chosen, a conversation that overflows is replayed under drop-oldest."""
        profile = self.profile(transcript, thread, scenario, progress)
        really_happened = profile.origin == "recorded" and any(call.reported for call in profile.calls)
        if scenario.policy is None and not really_happened and any(call.overflow for call in profile.calls):
            return self.profile(transcript, thread, scenario._replace(policy="drop-oldest"))
        return profile

    def _meter(self, model: Model, thread: Thread, scenario: Scenario) -> Meter:
        bare = scenario.bare or thread.bare
        key = (model.name, scenario.tokenizer, bare)
        if key not in self._meters:
            characters = sum(len(block.text) for block in thread.blocks)
            self._meters[key] = meter_for(
                model, scenario.tokenizer, bare=bare, offline=scenario.offline, characters=characters
            )
        return self._meters[key]

    def _stream(self, thread: Thread, model: Model, meter: Meter, use_usage: bool, progress: Progress | None) -> Stream:
        key = (id(meter), use_usage)
        if key not in self._streams or self._streams[key][0] is not thread:
            sizes = measure(thread, meter, progress)
            self._streams[key] = thread, reconcile(thread, sizes, model.keeps_thinking, use_usage=use_usage)
        return self._streams[key][1]


def _with_recorded_window(model: Model, thread: Thread) -> Model:
    """The file's own window wins, and one that its usage exceeds cannot have been the window."""
    window = thread.window or model.window
    peak = max((call.usage.prompt for call in thread.calls if call.usage), default=0)
    if window is None or peak <= window:
        return model._replace(window=window)
    larger = model.long_window if model.long_window and model.long_window >= peak else None
    outcome = f"{larger:,} is assumed" if larger else "the true one is unknown"
    note = f"A prompt of {peak:,} was accepted, more than the usual window of {window:,}: {outcome}."
    return model._replace(window=larger, notes=(*model.notes, note))


def _with_hidden(stream: Stream, recorded: Stream) -> Stream:
    """Another model would be sent the unlogged text too. Its size under the recorded model is the best guess."""
    entries = [
        entry._replace(hidden=max(0, original.hidden), approximate=original.hidden > 0)
        for entry, original in zip(stream.entries, recorded.entries, strict=True)
    ]
    return stream._replace(entries=entries)


def _check(scenario: Scenario, model: Model) -> None:
    if scenario.window == 0:
        raise CtxtuiError("a window of 0 holds nothing. Give a size such as 8k.")
    if scenario.reserve is not None and model.window is not None and scenario.reserve > model.window:
        raise CtxtuiError(
            f"the reserve of {scenario.reserve:,} is larger than the window of {model.window:,}. "
            "Lower the reserve or widen the window."
        )
