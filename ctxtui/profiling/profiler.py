"""Profiles a thread under a scenario, keeping the token counts from one scenario to the next."""

from collections.abc import Sequence
from functools import cache, partial
from threading import Lock
from typing import TYPE_CHECKING

from ctxtui.agents import CodingAgent, agent_of
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.ledger import Ledger
from ctxtui.ledger.profile import CallProfile, Profile, Source
from ctxtui.ledger.seen import GrowingAsSeen, as_seen
from ctxtui.ledger.server import as_answered
from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.ledger.sizes import recount
from ctxtui.ledger.thinking import first_rule
from ctxtui.ledger.totals import Totals
from ctxtui.models.catalogue.entries import with_ollamas_default
from ctxtui.models.catalogue.lookup import chosen_model, logged_model, shape_of
from ctxtui.models.model import Model, WindowLimit
from ctxtui.models.token_counter import TokenCounter, token_counter_for
from ctxtui.policies.policy import NO_POLICY, parse_policy
from ctxtui.profiling.limits import recorded_limits, what_if_limits
from ctxtui.profiling.prefill import ends_on_prefill, prefill_tokens
from ctxtui.profiling.scenario import Scenario
from ctxtui.profiling.usage_faults import with_possible_usage
from ctxtui.transcript import DOCUMENT_FORMATS, Note, Request, Thread, Transcript
from ctxtui.units import amount

if TYPE_CHECKING:
    from ctxtui.policies.plan import Plan
    from ctxtui.policies.replay import Terms
    from ctxtui.policies.resuming import Replayer

DEFAULT_POLICY = parse_policy("drop-oldest")

CounterKey = tuple[str, str, str, str, str | None, bool]
"""The model's name and server, its framing and vocabulary, which can follow from a request's shape, then the chosen
tokenizer and whether the text is bare."""


class Profiler:
    """Makes profiles, and caches what they share: token counts and the ledgers.

    Threads can share one. A thread waits only for another that is loading or counting for the same model.
    """

    def __init__(self) -> None:
        self._counters: dict[CounterKey, TokenCounter] = {}
        self._loading: dict[CounterKey, Lock] = {}
        self._ledgers: dict[tuple[int, bool], Ledger] = {}
        self._resumable = {has_policy: (GrowingAsSeen(), Totals()) for has_policy in (False, True)}
        self._replayer: Replayer | None = None

    def profile(self, transcript: Transcript, thread: Thread, scenario: Scenario, *, growing: bool = False) -> Profile:
        """Raises CtxtuiError if the scenario cannot be applied, as with an unknown model or step.

        With `growing`, a replay is kept so that it can be resumed. Only one of the threads that share this may say so.
        """
        return self._profile(transcript, thread, scenario, None, growing=growing)

    def _profile(
        self, transcript: Transcript, thread: Thread, scenario: Scenario, sizes: SizedThread | None, *, growing: bool
    ) -> Profile:
        """`sizes` are the thread's before any policy, if they are known."""
        # Choose the policy, the model and the window.
        plan, under_policy = _plan(scenario), partial(self._under_policy, transcript, thread, scenario)
        logged = _logged_model(thread, scenario)
        count = partial(self._count, logged, thread, Scenario(offline=scenario.offline))
        thread, usage_faults = with_possible_usage(thread, thread.window or logged.window, count)
        agent = agent_of(transcript.format, thread)
        if not (plan and plan.window):
            thread = _with_agents_window(thread, agent, logged)
        chosen = chosen_model(scenario.model, scenario.offline, scenario.server or "") if scenario.model else logged
        model = _model(thread, chosen, logged, scenario)
        same_model = thread.model is None or model.name == logged.name
        window = _window(scenario, thread, model, plan)
        as_recorded = same_model and model.window in (None, window)
        budget = _budget(model, window, scenario, plan, as_recorded=as_recorded)

        # Size the blocks. The log's usage holds only for the model that reported it.
        counter = self._counter(model, thread, scenario)
        if sizes is None:
            sizes = self._sized(thread, model, counter, use_usage=same_model)
            if not same_model and sizes.has_usage:
                logged_counter = self._counter(logged, thread, Scenario(offline=scenario.offline))
                sizes = _with_hidden(sizes, self._sized(thread, logged, logged_counter, use_usage=True))
        sized, inferred_cuts = sizes, _inferred_cuts(sizes)
        prefill = prefill_tokens(sized, counter) if not plan and ends_on_prefill(thread, transcript.format) else None

        # Apply the policy, and total each call.
        if plan:
            from ctxtui.policies.replay import Terms

            if transcript.format in DOCUMENT_FORMATS and plan.has_preset:
                # A real system gets the files as one message, and cannot choose among them.
                sized = sized._replace(blocks=[block._replace(turn=min(1, block.turn)) for block in sized.blocks])
            sized = self._replayed(sized, Terms(plan, dict(scenario.edits), budget, counter, thread.bare), growing)
        else:
            sized = recount(sized, counter)
        seen, totals = self._resumable[bool(plan)] if growing else (as_seen, Totals())
        sized = seen(sized)
        calls = totals.calls(sized, budget)
        if not plan and as_recorded and (answered := as_answered(calls, budget)) is not calls:
            calls, sized = answered, sized._replace(entries=[call.entry for call in answered])

        if same_model and not plan:
            model_of = cache(partial(_model_of_call, thread, chosen, scenario))
            limits = recorded_limits(calls, sized, agent, model_of, scenario.window)
        else:
            limits = what_if_limits(window, model, agent, plan)

        return Profile(
            source=Source(transcript.name, transcript.format, len(transcript.conversations), transcript.left_out),
            thread=thread,
            model=model._replace(window=window),
            own_window=model.window,
            counter=counter,
            sized=sized,
            calls=calls,
            origin="recorded" if as_recorded and not plan else "what-if",
            policy=scenario.policy.text if scenario.policy and scenario.policy.steps else None,
            chosen=[name for name in ("model", "server", "tokenizer") if getattr(scenario, name)],
            remarks=[
                *_warnings(transcript, model, budget, calls),
                *(Note("warning", text) for text in usage_faults),
                *inferred_cuts,
                *_assumptions(thread, model, budget, plan),
                *_refusals(calls),
                *([] if prefill is None else [_prefill_note(calls[-1], prefill)]),
            ],
            agent=agent,
            limits=limits,
            under_policy=partial(under_policy, sizes),
        )

    def showing(self, transcript: Transcript, thread: Thread, scenario: Scenario, *, growing: bool = False) -> Profile:
        """The app's profile: with no policy chosen, a conversation that overflows is replayed under drop-oldest."""
        profile = self.profile(transcript, thread, scenario, growing=growing)
        really_happened = profile.origin == "recorded" and any(call.reported or call.failure for call in profile.calls)
        # Of files, the question is how far over they are.
        stays_whole = really_happened or profile.source.is_files
        if scenario.policy is None and not stays_whole and any(call.overflow for call in profile.calls):
            return self.profile(transcript, thread, scenario._replace(policy=DEFAULT_POLICY), growing=growing)
        return profile

    def _replayed(self, sized: SizedThread, terms: "Terms", growing: bool) -> SizedThread:
        from ctxtui.policies.replay import replay

        if not growing:
            return replay(sized, terms)
        from ctxtui.policies.resuming import Replayer

        self._replayer = self._replayer or Replayer()
        return self._replayer.replay(sized, terms)

    def _under_policy(
        self, transcript: Transcript, thread: Thread, scenario: Scenario, sizes: SizedThread, policy: str
    ) -> Profile:
        """It leaves the ledger alone, which may have gone on with a growing log."""
        return self._profile(transcript, thread, scenario._replace(policy=parse_policy(policy)), sizes, growing=False)

    def _counter(self, model: Model, thread: Thread, scenario: Scenario) -> TokenCounter:
        bare = scenario.bare or thread.bare
        key = (model.name, model.server, model.framing, model.tokenizer, scenario.tokenizer, bare)
        with self._loading.setdefault(key, Lock()):
            if key not in self._counters:
                counter = token_counter_for(model, scenario.tokenizer, bare=bare, offline=scenario.offline)
                # Models with one vocabulary share their counts.
                for other in list(self._counters.values()):
                    if other.count.tokenizer is counter.count.tokenizer:
                        counter = counter._replace(count=other.count)
                self._counters[key] = counter
        return self._counters[key]

    def _count(self, model: Model, thread: Thread, scenario: Scenario, text: str) -> int:
        return self._counter(model, thread, scenario).count(text)

    def _sized(self, thread: Thread, model: Model, counter: TokenCounter, *, use_usage: bool) -> SizedThread:
        ledger = Ledger(counter, thinking_rule=first_rule(model), use_usage=use_usage)
        return self._ledgers.setdefault((id(counter), use_usage), ledger).sized(thread)


def _logged_model(thread: Thread, scenario: Scenario) -> Model:
    request = thread.calls[-1].request if thread.calls else Request()
    return logged_model(thread.model, shape_of(request), scenario.server or request.server)


def _model(thread: Thread, model: Model, logged: Model, scenario: Scenario) -> Model:
    """The model to profile for, with the window that the file gives it."""
    server = scenario.server or (thread.calls[-1].request.server if thread.calls else "")
    if thread.model is None or model.name == logged.name:
        model = model._replace(server=model.server or logged.server)
        if server == "ollama" and not thread.window:
            model = with_ollamas_default(model)
        return _with_recorded_window(model, thread)
    # Ollama gives any model the window that the request asks for.
    return _with_recorded_window(model, thread) if server == "ollama" and thread.window else model


def _model_of_call(thread: Thread, model: Model, scenario: Scenario, name: str | None) -> Model:
    """The model that a call was sent to, with the window that it has where no log says more."""
    if name not in (None, thread.model):
        model = _logged_model(thread._replace(model=name), scenario)
    return with_ollamas_default(model) if (scenario.server or thread.calls[-1].request.server) == "ollama" else model


def _with_agents_window(thread: Thread, agent: CodingAgent | None, model: Model) -> Thread:
    """Where the agent could be working to either of two windows, the smaller holds until a prompt passes it."""
    window = agent.window_for(model.name, model.window) if agent and not thread.window else None
    if agent is None or window is None or window == model.window:
        return thread
    if any(call.usage and call.usage.prompt > window for call in thread.calls):
        return thread
    note = f"{agent.title} can give this model a window of {window:,}, which is assumed until a prompt passes it."
    return thread._replace(window=window, notes=(*thread.notes, note))


def _plan(scenario: Scenario) -> "Plan | None":
    """None if there is nothing to replay. The steps are then not imported, which keeps start-up short."""
    policy = scenario.policy or NO_POLICY
    if not policy.steps and not scenario.edits:
        return None
    from ctxtui.policies.plan import plan_for

    return plan_for(policy)


def _window(scenario: Scenario, thread: Thread, model: Model, plan: "Plan | None") -> int | None:
    """The window comes from the first of these that states one:

    1. The scenario.
    2. The file, unless the policy brings both a window and a reserve, which go together.
    3. The policy. Where the file states none, this is at most the window of a model that was named.
    4. The model.
    """
    if scenario.window is not None:
        return scenario.window
    if plan is None or not plan.window:
        # This is already the file's, where it states one for this model.
        return model.window
    if thread.window:
        return plan.window if plan.reserve else model.window
    if model.window and (scenario.model or thread.model):
        return min(plan.window, model.window)
    return plan.window


def _budget(model: Model, window: int | None, scenario: Scenario, plan: "Plan | None", *, as_recorded: bool) -> Budget:
    reserve = plan.reserve if plan and scenario.reserve is None else scenario.reserve
    if window == 0:
        raise CtxtuiError("a window of 0 holds nothing. Give a size such as 8k.")
    if reserve is not None and window is not None and reserve > window:
        raise CtxtuiError(
            f"the reserve of {reserve:,} is larger than the window of {window:,}. "
            "Lower the reserve or widen the window."
        )
    budget = Budget(
        window, reserve, reserve_counts=model.reserve_counts, as_recorded=as_recorded, input_cap=model.input_cap
    )
    if plan and plan.reserve_counts is not None:
        return budget._replace(reserve_counts=plan.reserve_counts, by_the_server=True)
    return budget


def _warnings(transcript: Transcript, model: Model, budget: Budget, calls: Sequence[CallProfile]) -> list[Note]:
    # With no window to measure against, what was assumed about the model is a warning.
    doubts = model.notes if budget.window is None else ()
    return [*transcript.warnings, *(Note("warning", text) for text in (*doubts, *_cuts(calls)))]


def _assumptions(thread: Thread, model: Model, budget: Budget, plan: "Plan | None") -> list[Note]:
    notes = [Note("assumption", text) for text in thread.notes]
    if budget.window is not None:
        notes += [Note("assumption", text) for text in model.notes]
        notes += [Note("limits", text) for text in _limits(model, budget.window)]
    if not thread.notes and any(call.request.is_partial and not call.usage for call in thread.calls[-1:]):
        stored = "The request continues a prompt that the server has stored, which is not counted."
        notes.append(Note("assumption", stored))
    if plan and plan.approximate:
        notes.append(Note("assumption", f"Approximate: {plan.approximate}"))
    return notes


def _with_recorded_window(model: Model, thread: Thread) -> Model:
    """The model, with the file's window if it states one. A window that the usage exceeds is replaced."""
    window = thread.window or model.window
    if thread.window and model.window and thread.window != model.window:
        own = model.limits or (WindowLimit("the model", model.window),)
        is_servers = any(call.failure and call.failure.window == thread.window for call in thread.calls)
        model = model._replace(limits=(WindowLimit("the server" if is_servers else "the app", thread.window), *own))
    peak = max((call.usage.prompt for call in thread.calls if call.usage), default=0)
    if window is None or peak <= window:
        return model._replace(window=window)
    larger = min((size for size in (model.window, model.long_window) if size and size >= peak), default=None)
    outcome = f"{larger:,} is assumed" if larger else "the true one is unknown"
    note = f"A prompt of {peak:,} was accepted, more than the usual window of {window:,}: {outcome}."
    taken_by = next(call.model for call in thread.calls if call.usage and call.usage.prompt == peak)
    if taken_by and thread.model and logged_model(taken_by).name != logged_model(thread.model).name:
        outcome = outcome if larger else "no window is shown"
        note = f"A prompt of {peak:,} went to {taken_by}, and is over {model.name}'s {window:,}: {outcome}."
    return model._replace(window=larger, window_is_assumed=True, notes=(*model.notes, note))


def _limits(model: Model, window: int) -> list[str]:
    limits = [f"{limit.source} {limit.tokens:,}" for limit in model.limits]
    if model.input_cap and model.input_cap < window:
        limits.append(f"the prompt alone {model.input_cap:,}")
    return [f"Limits: {', '.join(limits)}."] if limits else []


def _cuts(calls: Sequence[CallProfile]) -> list[str]:
    cut = next((call for call in calls if call.entry.was_cut or (call.entry.hidden < 0 and call.cut)), None)
    if cut is None:
        return []
    if cut.entry.was_cut:
        return [f"call {cut.number} had about {cut.prompt:,} tokens, and {cut.entry.note}"]
    sizes = f"call {cut.number} was billed {cut.prompt:,} tokens for about {cut.prompt + cut.cut:,} of text"
    return [f"{sizes}: the server or the app probably cut the prompt"]


def _inferred_cuts(sized: SizedThread) -> list[Note]:
    numbers = [number for number, entry in enumerate(sized.entries, 1) if entry.is_cut_inferred]
    if not numbers:
        return []
    where = f"call {numbers[0]}" + (f" and {len(numbers) - 1:,} more" if len(numbers) > 1 else "")
    cause = f"the bill shows that history was cut at {where}, and the log does not say what"
    return [Note("warning", f"{cause}: the cut is inferred, and the oldest blocks are shown as dropped")]


def _prefill_note(call: CallProfile, tokens: int) -> Note:
    size = amount(call.prompt + tokens, call.quality == "estimated")
    return Note("limits", f"The last message is shown as the reply. With it, the request is {size} tokens.")


def _refusals(calls: Sequence[CallProfile]) -> list[Note]:
    """So that a report on the last call shows an earlier one that the server refused."""
    refused = [call for call in calls[:-1] if call.entry.rejected and call.failure and call.entry.note]
    if not refused:
        return []
    more = f" It refused {len(refused) - 1:,} more after that." if len(refused) > 1 else ""
    return [Note("limits", f"Call {refused[0].number}: {refused[0].entry.note}.{more}")]


def _with_hidden(sized: SizedThread, recorded: SizedThread) -> SizedThread:
    """Another model would be sent the unlogged text too. Its size under the recorded model is the best guess."""
    entries = [
        entry._replace(hidden=max(0, original.hidden), approximate=original.hidden > 0)
        for entry, original in zip(sized.entries, recorded.entries, strict=True)
    ]
    return sized._replace(entries=entries)
