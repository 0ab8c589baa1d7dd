"""A story's turning point: the compaction, overflow or eviction that matters most, and then what it lost."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ctxtui.analysis.inspector import Inspector
from ctxtui.draw.exhibits import ExhibitName
from ctxtui.draw.timeline import outline
from ctxtui.ledger.call_window import CallWindow, losses_at
from ctxtui.ledger.profile import Profile
from ctxtui.scenes.lists import losses
from ctxtui.transcript import Reason

WHAT_HAPPENS: dict[Reason, str] = {
    "evicted": "{left} tokens are thrown out",
    "dropped": "{left} tokens are dropped from the prompt",
    "dropped by the template": "the chat template drops {left} tokens",
    "clipped": "{left} tokens are cut off",
    "cleared": "{left} tokens of old results are cleared",
    "compacted": "{left} tokens of the conversation are compacted away",
    "rewound": "the conversation is rewound by {left} tokens",
    "stored": "{left} tokens are moved out to a store",
    "not retrieved": "{left} tokens of documents are left out",
    "minified": "minifying saves {left} tokens",
}
MOST_WEIGHED = 300
"""Of the losses of a long conversation, the story tells one of the first."""


class Moment(NamedTuple):
    call: int
    caption: str
    panel: ExhibitName
    block: int | None = None
    is_event: bool = False
    """Its call is played by itself, and slowly."""


def climax(inspector: Inspector, last: int) -> list[Moment]:
    """Empty if everything fits, up to the call `last`."""
    number = _chosen_call(inspector, last)
    if number is None:
        return []
    call = CallWindow(inspector.profile, number)
    panel: ExhibitName = "calls" if last > 1 else "sources"
    if call.compactions and not call.overflow:
        return [Moment(number, _compaction(call), panel, is_event=True), *_after_compaction(inspector, number)]
    if call.overflow or call.rejected:
        return [Moment(number, _overflow(call), panel, is_event=True)]
    if call.entry.is_cut_inferred:
        caption = "The bill shows that history was cut at call {call}. The log does not say what was lost."
        return [Moment(number, caption, panel, is_event=True)]
    return [Moment(number, _departure(call), panel, is_event=True), *_after_departure(inspector, number)]


def first_overflow(profile: Profile, last: int) -> list[Moment]:
    """Empty if there is none, up to the call `last`."""
    number = next((call.number for call in profile.calls[:last] if call.overflow or call.rejected), None)
    return [Moment(number, _overflow(CallWindow(profile, number)), "calls", is_event=True)] if number else []


def _chosen_call(inspector: Inspector, last: int) -> int | None:
    """The first of these that there is: a refusal, a compaction, a lost instruction, an overflow, a large loss."""
    profile = inspector.profile
    events = [profile.calls[number - 1] for number, _ in outline(profile)[1] if number <= last]
    # A what-if is about what its own policy or window does.
    if profile.origin == "what-if":
        events = [call for call in events if call.entry.asked or call.overflow] or events
    refusals = [call.number for call in profile.calls[:last] if call.rejected]
    compactions = [call.number for call in events if call.compactions and call.number > 1]
    if refusals or compactions:
        return (refusals or compactions)[0]
    overflows = [call.number for call in events if call.overflow]
    departures = (CallWindow(profile, call.number) for call in events[:MOST_WEIGHED] if not call.compactions)
    sizes = {call.number: size for call in departures if (size := _tokens_lost(call).total())}
    for finding in inspector.conversation_findings(["lost-instruction"], most=1) if sizes else ():
        if finding.calls[0] in sizes:
            return finding.calls[0]
    largest = max(sizes.values(), default=0)
    return next(chain(overflows, (number for number, size in sizes.items() if 2 * size >= largest)), None)


def _tokens_lost(call: CallWindow) -> Counter[Reason]:
    reasons, tokens = losses_at(call.profile, call.number), Counter[Reason]()
    for id, reason in call.departures.items():
        tokens[reason] += call.leaving[id] if reason in reasons else 0
    return +tokens


def _subject(call: CallWindow) -> str:
    return "Call {call}" if len(call.profile.calls) > 1 else "The prompt"


def _compaction(call: CallWindow) -> str:
    profile = call.profile
    first = "At call {call} the history is compacted"
    if profile.compactions > 1:
        first = f"The first of {profile.compactions:,} compactions comes at call {{call}}"
    if call.entry.asked:
        return first + ": {asked} tokens become {prompt}."
    if call.prompt < profile.calls[call.number - 2].prompt:
        return first + ": {previous} tokens become {prompt}."
    return first + ", and {left} tokens make way for a summary."


def _overflow(call: CallWindow) -> str:
    outcome = ""
    if call.rejected:
        was_refused = call.failure and call.profile.origin == "recorded"
        outcome = " The server refuses it." if was_refused else " It would be refused."
    elif call.entry.was_cut:
        outcome = " The server cuts it short."
    if call.window and call.prompt > call.window:
        return _subject(call) + " overflows the window of {window} tokens by {prompt - window}." + outcome
    if call.overflow:
        return _subject(call) + " fits, but with room for the reply it overflows by {over}." + outcome
    return _subject(call) + " is {prompt} tokens." + outcome


def _departure(call: CallWindow) -> str:
    otherwise = "the policy takes out {left} tokens" if call.entry.asked else "{left} tokens leave the prompt"
    happens = WHAT_HAPPENS.get(_tokens_lost(call).most_common(1)[0][0], otherwise)
    asked = call.prompt + call.reserve + call.entry.taken
    if call.entry.asked and call.window and asked > call.window:
        return f"{_subject(call)} does not fit, so {happens}."
    return (
        f"{happens[0].upper()}{happens[1:]} at call {{call}}."
        if len(call.profile.calls) > 1
        else f"Before it is sent, {happens}."
    )


def _after_compaction(inspector: Inspector, number: int) -> Iterator[Moment]:
    found, listed = inspector.compaction(number), losses(inspector, number)
    if not (found and listed):
        return
    lost = [loss for loss in listed if loss.fate == "lost"]
    files = sum(loss.kind == "file" for loss in lost)
    summary = "simulated summary" if found.text == "simulated" else "summary"
    if not found.is_readable:
        why = "is encrypted" if found.text == "encrypted" else "is not in the log"
        caption = f"The summary {why}, so there is no telling what it kept."
    elif not lost:
        caption = "In its place is a " + summary + " of {summary} tokens. Each request and file is still named."
    elif files > 1 and lost[0].kind != "instruction":
        caption = "{lost_files} of {files} files are gone, and not even named in the " + summary + "."
    else:
        caption = "The " + summary + " leaves out {loss}"
    yield Moment(number, caption, "losses")


def _after_departure(inspector: Inspector, number: int) -> Iterator[Moment]:
    listed = losses(inspector, number)
    if listed and listed[0].kind == "system":
        yield Moment(number, "The system prompt was among them. The model has lost its instructions.", "losses")
    elif listed and listed[0].kind == "request":
        yield Moment(number, "The model no longer sees {loss}", "losses")
