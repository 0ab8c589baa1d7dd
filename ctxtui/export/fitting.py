"""Fits a call to its window, and proves it on the body that comes out."""

from typing import NamedTuple

from ctxtui.errors import CtxtuiError
from ctxtui.export.dialects import API_WRITERS
from ctxtui.export.outgoing import Json
from ctxtui.export.request import api_of, request_body
from ctxtui.export.settings import capped
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.ledger.profile import CallProfile, Profile
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.transcript import Transcript

DEFAULT_CAP = 1_024
MOST_ROUNDS = 6


class Fitted(NamedTuple):
    body: Json
    notes: list[str]
    """How the body differs from what the user would expect of the call."""


def fit_call(profile: Profile, call: CallProfile, scenario: Scenario, profiler: Profiler) -> Fitted:
    """The call as a body that its API accepts and that counts within the window, or CtxtuiError with the cause.

    A body can count more than its call did, as when it is rebuilt in another shape. The policy then runs again, in a
    window that is narrower by as much.
    """
    under = f"call {call.number} does not fit under {profile.policy or 'no policy'}"
    if call.overflow or call.rejected:
        raise CtxtuiError(f"{under}: {call.entry.note if call.rejected else f'it is {call.overflow:,} over'}.")
    transcript = Transcript(profile.source.name, profile.source.format, [profile.thread])
    window, narrowed, left = call.window, profile, call
    for attempt in range(MOST_ROUNDS):
        body, notes = request_body(narrowed, left)
        size = _size(body, scenario, profiler)
        if window is None:
            break
        excess = size - min(window - (scenario.reserve or 0), profile.model.input_cap or window)
        if excess <= 0:
            break
        # A policy that removes whole turns may have left room to spare, which has to go too.
        smaller = min(left.window or window, left.prompt + left.reserve) - excess * 2**attempt
        if profile.policy and attempt + 1 < MOST_ROUNDS and smaller > left.reserve:
            narrowed = profiler.profile(transcript, profile.thread, scenario._replace(window=smaller))
            left = narrowed.calls[call.number - 1]
            if not (left.overflow or left.rejected):
                continue
        raise CtxtuiError(f"{under}: as a request it counts {size:,}, which is {excess:,} over.")
    if size != call.prompt:
        why = "it was mended" if notes else _why_sizes_differ(profile, call)
        notes.append(f"this body counts {size:,} where the call has {call.prompt:,}: {why}.")
    return _with_cap(Fitted(body, notes), profile, call, max(size, left.prompt))


def _with_cap(fitted: Fitted, profile: Profile, call: CallProfile, prompt: int) -> Fitted:
    """Lower an output cap that the API would refuse, and give Anthropic the one that it requires."""
    body, notes = fitted
    api, cap = api_of(call.request), call.request.output_cap or 0
    room = max(call.reserve, DEFAULT_CAP) if call.window is None else call.window - prompt
    if api == "anthropic" and not call.request.body:
        body = {**body, "max_tokens": max(1, min(max(call.reserve, DEFAULT_CAP), room))}
    elif call.window is not None and profile.model.reserve_counts and cap > room:
        body = capped(body, API_WRITERS[api], room)
        notes = [f"the output cap is lowered from {cap:,} to the {room:,} left.", *notes]
    return Fitted(body, notes)


def _size(body: Json, scenario: Scenario, profiler: Profiler) -> int:
    """The prompt of `body` when it is read back and counted."""
    parser = Parser("the fitted request", None, Overrides())
    parser.feed_value(body)
    transcript = parser.transcript(whole=True)
    if not transcript.conversations:
        return 0
    counting = Scenario(
        model=scenario.model, tokenizer=scenario.tokenizer, bare=scenario.bare, offline=scenario.offline
    )
    return profiler.profile(transcript, transcript.conversations[0], counting).calls[-1].prompt


def _why_sizes_differ(profile: Profile, call: CallProfile) -> str:
    if call.parts["hidden"] > 0:
        return f"{call.parts['hidden']:,} tokens of it are not in the log"
    if "cut from" in call.entry.note:
        return "the server's cut falls inside the framing, which a request cannot express"
    if profile.thread.bare:
        return "a request adds framing to bare text"
    if any(other.reported for other in profile.calls):
        return "the call's sizes were fitted to the usage in the log"
    if call.request.body:
        return "the API needs what is left to be framed otherwise"
    return "it was rebuilt from another shape, without the thinking and media that the API cannot take as they were"
