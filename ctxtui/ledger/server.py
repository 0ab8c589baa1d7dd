"""What the server made of a call that really was sent: an error, or a prompt cut without a word."""

from collections.abc import Sequence

from ctxtui.ledger.budget import Budget
from ctxtui.ledger.profile import CallProfile, prompt_size
from ctxtui.transcript import Failure

# Ollama's own template can count a little differently from an exact count of ours.
TEMPLATE_SHARE, TEMPLATE_TOKENS = 0.03, 50
# Ollama cuts a prompt to its window or, in later versions, to half of it and this many of the first tokens.
SMALLEST_WINDOW, KEPT_TOKENS = 512, (2, 3)


def as_answered(calls: Sequence[CallProfile], budget: Budget) -> Sequence[CallProfile]:
    """The calls, with each that the server refused as too long, or cut, as an overflow. `calls` itself if none was."""
    changed = {}
    for call in calls:
        entry = call.entry
        if entry.call.failure:
            changed[call.number] = _failed(call, entry.call.failure, budget)
        elif entry.hidden < 0 and (window := _window_that_cut(call)):
            changed[call.number] = _cut(call, window)
    return [changed.get(call.number, call) for call in calls] if changed else calls


def _failed(call: CallProfile, failure: Failure, budget: Budget) -> CallProfile:
    if not failure.too_long:
        cause = f"HTTP {failure.status}" if failure.status else "an error"
        return call._replace(entry=call.entry._replace(note=f"the call failed with {cause}, and was not billed"))
    window, reserve = failure.window or call.window, call.reserve
    if budget.reserve is None and (failure.prompt or failure.window):
        # A server that gives figures has named all that it counted, unless they fit.
        fits = bool(failure.prompt and window and failure.prompt <= window)
        reserve = failure.reserve or ((call.request.output_cap or 0) if fits else 0)
    call = call._replace(window=window, reserve=reserve)
    size = f"{prompt_size(call)} tokens"
    if failure.window and not failure.prompt and not call.overflow:
        # The server gave only its limit, and our count falls short of that.
        call = _with_hidden(call, call.entry.hidden + failure.window + 1 - call.reserve - call.prompt)
        size = f"at least {call.prompt:,} tokens"
    note = "the server refused it as too long"
    if call.overflow:
        reserved = f" and {reserve:,} for the reply" if reserve else ""
        note += f": {size}{reserved}, in a window of {window:,}"
    return call._replace(entry=call.entry._replace(rejected=True, note=note))


def _window_that_cut(call: CallProfile) -> int | None:
    """The window, if the request holds more than that and the server reported much less than it holds."""
    body, is_ollama = call.request.body, call.request.server == "ollama"
    # An agent's own log may hold text that it never sent, and a request can ask the server to clear some.
    if not call.entry.as_reported or not body or "context_management" in body:
        return None
    sent = call.prompt - call.entry.hidden
    is_exact = is_ollama and not call.parts_estimated
    if not call.cut and not (is_exact and sent - call.prompt > TEMPLATE_TOKENS + TEMPLATE_SHARE * sent):
        return None
    windows = (call.window, _ollama_window(call.prompt) if is_ollama else None)
    return next((window for window in windows if window and call.prompt <= window < sent), None)


def _ollama_window(cut_to: int) -> int | None:
    power_of_two = 1 << (cut_to.bit_length() - 1)
    if power_of_two < SMALLEST_WINDOW:
        return None
    if cut_to - power_of_two in KEPT_TOKENS:
        return 2 * power_of_two
    return power_of_two if cut_to == power_of_two else None


def _cut(call: CallProfile, window: int) -> CallProfile:
    """Its prompt becomes what was sent, and `reported` stays what the model saw."""
    note = f"the server cut it to {call.prompt:,} tokens without saying so"
    call = _with_hidden(call, 0)
    return call._replace(window=window, entry=call.entry._replace(was_cut=True, note=note))


def _with_hidden(call: CallProfile, hidden: int) -> CallProfile:
    return call._replace(
        prompt=call.prompt - call.entry.hidden + hidden,
        quality="estimated",
        parts={**call.parts, "hidden": hidden},
        entry=call.entry._replace(hidden=hidden, as_reported=False, approximate=True),
    )
