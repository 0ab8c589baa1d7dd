"""Profiles a thread under a scenario, keeping the token counts from one scenario to the next."""

from collections.abc import Sequence
from threading import RLock
from typing import TYPE_CHECKING

from ctxtui.errors import CtxtuiError
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.ledger import Ledger
from ctxtui.ledger.profile import CallProfile, Profile, Source
from ctxtui.ledger.recount import recount
from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.ledger.totals import Totals
from ctxtui.models.catalogue.entries import as_served
from ctxtui.models.catalogue.lookup import chosen_model, logged_model, shape_of
from ctxtui.models.model import Model, WindowLimit
from ctxtui.models.token_counter import TokenCounter, characters_to_count, token_counter_for
from ctxtui.policies.policy import NO_POLICY, parse_policy
from ctxtui.profiling.scenario import Scenario
from ctxtui.transcript import Note, Thread, Transcript

if TYPE_CHECKING:
    from ctxtui.policies.plan import Plan

DEFAULT_POLICY = parse_policy("drop-oldest")


class Profiler:
    def __init__(self) -> None:
        self._counters: dict[tuple[str, str | None, bool], TokenCounter] = {}
        self._ledgers: dict[tuple[int, bool], Ledger] = {}
        self._totals = Totals()
        self._lock = RLock()

    def profile(self, transcript: Transcript, thread: Thread, scenario: Scenario) -> Profile:
        policy = _policy(scenario)
        logged = logged_model(thread.model, shape_of(thread.calls[-1].request) if thread.calls else "")
        model = chosen_model(scenario.model, scenario.offline) if scenario.model else logged
        same_model = thread.model is None or model.name == logged.name
        model = _with_recorded_window(as_served(model, thread), thread) if same_model else model
        own_window, window = model.window, scenario.window
        if window is None and policy and policy.window and (not thread.window or policy.reserve):
            named = scenario.model or thread.model
            window = min(policy.window, own_window) if named and own_window and not thread.window else policy.window
        as_recorded = same_model and (own_window is None or window in (None, own_window))
        budget = _budget(model._replace(window=own_window if window is None else window), scenario, policy, as_recorded)

        with self._lock:
            counter = self._counter(model, thread, scenario)
            sized = self._sized(thread, model, counter, same_model)
            if not same_model and any(call.usage for call in thread.calls):
                recorded = self._counter(logged, thread, Scenario(offline=scenario.offline))
                sized = _with_hidden(sized, self._sized(thread, logged, recorded, True))
            if policy:
                from ctxtui.policies.replay import replay

                sized = replay(sized, policy, dict(scenario.edits), budget, counter, bare=thread.bare)
            else:
                sized = recount(sized, counter)
            calls = self._totals.calls(sized, budget)
        return Profile(
            source=Source(transcript.name, transcript.format, len(transcript.conversations)),
            thread=thread,
            model=model._replace(window=budget.window),
            own_window=own_window,
            counter=counter,
            sized=sized,
            calls=calls,
            origin="recorded" if as_recorded and not policy else "what-if",
            policy=scenario.policy.text if scenario.policy and scenario.policy.steps else None,
            remarks=[*_warnings(transcript, model, budget, calls), *_assumptions(thread, model, budget, policy)],
        )

    def showing(self, transcript: Transcript, thread: Thread, scenario: Scenario) -> Profile:
        """The profile to watch: with no policy chosen, a conversation that overflows is replayed under drop-oldest."""
        profile = self.profile(transcript, thread, scenario)
        really_happened = profile.origin == "recorded" and any(call.reported for call in profile.calls)
        if scenario.policy is None and not really_happened and any(call.overflow for call in profile.calls):
            return self.profile(transcript, thread, scenario._replace(policy=DEFAULT_POLICY))
        return profile

    def _counter(self, model: Model, thread: Thread, scenario: Scenario) -> TokenCounter:
        bare = scenario.bare or thread.bare
        key = (model.name, scenario.tokenizer, bare)
        if key not in self._counters:
            characters = characters_to_count(thread)
            counter = token_counter_for(
                model, scenario.tokenizer, bare=bare, offline=scenario.offline, characters=characters
            )
            # Models with one vocabulary share their counts.
            counters = (
                other.count for other in self._counters.values() if other.count.tokenizer is counter.count.tokenizer
            )
            self._counters[key] = counter._replace(count=next(counters, counter.count))
        return self._counters[key]

    def _sized(self, thread: Thread, model: Model, counter: TokenCounter, use_usage: bool) -> SizedThread:
        key = (id(counter), use_usage)
        if key not in self._ledgers:
            self._ledgers[key] = Ledger(counter, model.keeps_thinking, use_usage)
        return self._ledgers[key].sized(thread)


def _policy(scenario: Scenario) -> "Plan | None":
    policy = scenario.policy or NO_POLICY
    if not policy.steps and not scenario.edits:
        return None
    from ctxtui.policies.plan import plan_for

    return plan_for(policy)


def _warnings(transcript: Transcript, model: Model, budget: Budget, calls: Sequence[CallProfile]) -> list[Note]:
    # With no window to measure against, what was assumed about the model is a warning.
    doubts = model.notes if budget.window is None else ()
    return [Note("warning", text) for text in (*transcript.warnings, *doubts, *_cuts(calls))]


def _assumptions(thread: Thread, model: Model, budget: Budget, plan: "Plan | None") -> list[Note]:
    assumed = [*thread.notes, *(model.notes if budget.window is not None else ())]
    notes = [Note("assumption", text) for text in assumed] + [Note("limits", text) for text in _limits(model, budget)]
    if not thread.notes and any(call.request.is_partial and not call.usage for call in thread.calls[-1:]):
        notes.append(
            Note("assumption", "The request continues a prompt that the server has stored, which is not counted.")
        )
    if plan and plan.approximate:
        notes.append(Note("assumption", f"Approximate: {plan.approximate}"))
    return notes


def _budget(model: Model, scenario: Scenario, policy: "Plan | None", as_recorded: bool) -> Budget:
    reserve = policy.reserve if policy and scenario.reserve is None else scenario.reserve
    if model.window == 0:
        raise CtxtuiError("a window of 0 holds nothing. Give a size such as 8k.")
    if reserve is not None and model.window is not None and reserve > model.window:
        raise CtxtuiError(
            f"the reserve of {reserve:,} is larger than the window of {model.window:,}. "
            "Lower the reserve or widen the window."
        )
    if policy and policy.reserve_counts is not None:
        return Budget(model.window, reserve, policy.reserve_counts, as_recorded, model.input_cap, by_the_server=True)
    return Budget(model.window, reserve, model.reserve_counts, as_recorded, model.input_cap)


def _with_recorded_window(model: Model, thread: Thread) -> Model:
    """The file's own window wins, and one that its usage exceeds cannot have been the window."""
    window = thread.window or model.window
    if thread.window and model.window and thread.window != model.window:
        own = model.limits or (WindowLimit("the model", model.window),)
        model = model._replace(limits=(WindowLimit("the app", thread.window), *own))
    peak = max((call.usage.prompt for call in thread.calls if call.usage), default=0)
    if window is None or peak <= window:
        return model._replace(window=window)
    larger = min((size for size in (model.window, model.long_window) if size and size >= peak), default=None)
    outcome = f"{larger:,} is assumed" if larger else "the true one is unknown"
    note = f"A prompt of {peak:,} was accepted, more than the usual window of {window:,}: {outcome}."
    return model._replace(window=larger, notes=(*model.notes, note))


def _limits(model: Model, budget: Budget) -> list[str]:
    if budget.window is None:
        return []
    limits = [f"{limit.source} {limit.tokens:,}" for limit in model.limits]
    if model.input_cap and model.input_cap < budget.window:
        limits.append(f"the prompt alone {model.input_cap:,}")
    return [f"Limits: {', '.join(limits)}."] if limits else []


def _cuts(calls: Sequence[CallProfile]) -> list[str]:
    cut = next((call for call in calls if call.entry.hidden < 0 and call.cut), None)
    if cut is None:
        return []
    sizes = f"call {cut.call} was billed {cut.prompt:,} tokens for about {cut.prompt + cut.cut:,} of text"
    return [f"{sizes}: the server or the app probably cut the prompt"]


def _with_hidden(sized: SizedThread, recorded: SizedThread) -> SizedThread:
    """Another model would be sent the unlogged text too. Its size under the recorded model is the best guess."""
    entries = [
        entry._replace(hidden=max(0, original.hidden), approximate=original.hidden > 0)
        for entry, original in zip(sized.entries, recorded.entries, strict=True)
    ]
    return sized._replace(entries=entries)
