"""Finds usage that cannot be true, as gateways and loggers write it, and corrects it before anything rests on it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from ctxtui.formats.wire.detect import HISTORY_KEYS
from ctxtui.transcript import Call, Thread, Usage
from ctxtui.units import counted

Count = Callable[[str], int]
Usages = dict[int, Usage]
"""By each call's index."""

# A correction must explain at least this many tokens, and leave at most this share of what did not fit the text.
LEAST_MISFIT = 1_000
SHARE_LEFT = 0.25


def with_possible_usage(thread: Thread, window: int | None, count: Count) -> tuple[Thread, list[str]]:
    """The thread with such usage corrected and marked as an estimate, and a warning for each kind of fault."""
    logged = usages = {index: call.usage for index, call in enumerate(thread.calls) if call.usage}
    warnings, is_doubled = [], False
    for correct, fault in CORRECTIONS:
        if usages and (corrected := correct(thread, usages, window, count)):
            first = min(corrected) + 1
            where = f"call {first}" + (f" and {counted(len(corrected) - 1, 'other')}" if len(corrected) > 1 else "")
            warnings.append(f"the usage of {where} cannot be true: {fault}. It was corrected, and is an estimate")
            usages, is_doubled = usages | corrected, is_doubled or correct is _cached_twice
    if usages is logged:
        return thread, []
    thread = _with_usages(thread, {index: usage for index, usage in usages.items() if usage is not logged[index]})
    return (_children_cached_once(thread) if is_doubled else thread), warnings


def _cached_beyond_prompt(thread: Thread, usages: Usages, window: int | None, count: Count) -> Usages:
    """Either the prompt's figure leaves out cached tokens, or a cache's figure has them twice."""
    corrected = {}
    for index, usage in usages.items():
        prompt, read, written = usage.prompt, usage.cache_read, usage.cache_write
        if read + written <= prompt:
            continue
        whole = prompt + written + (read if read > prompt else 0)
        is_repeat = read == written <= prompt or (prompt < read <= 2 * prompt and not written)
        if is_repeat or (window and whole > window):
            read = min(read, prompt)
            corrected[index] = usage._replace(cache_read=read, cache_write=min(written, prompt - read))
        else:
            corrected[index] = usage._replace(prompt=whole)
    return corrected


def _cached_twice(thread: Thread, usages: Usages, window: int | None, count: Count) -> Usages:
    """A gateway can put cached tokens into the input's figure, where the format has them beside it."""
    once = _cached_once(usages)
    if not once:
        return {}
    as_logged, if_once = _misfits(thread, usages, usages | once, count)
    if max(as_logged, if_once) >= LEAST_MISFIT and min(as_logged, if_once) <= SHARE_LEFT * max(as_logged, if_once):
        return once if if_once < as_logged else {}
    # The text does not tell. Then only a prompt that fits once and not twice does, if much of it is cached.
    index = max(usages, key=lambda index: usages[index].prompt)
    fits_only_once = window and index in once and once[index].prompt <= window < usages[index].prompt
    return once if fits_only_once and once[index].prompt <= 2 * _cached(once[index]) else {}


def _running_totals(thread: Thread, usages: Usages, window: int | None, count: Count) -> Usages:
    """A logger can write the conversation's usage so far as each call's."""
    own, last = {}, next(iter(usages.values())).prompt
    for (_, before), (index, usage) in pairwise(usages.items()):
        prompt, read = usage.prompt - before.prompt, usage.cache_read - before.cache_read
        output, written = (usage.output or 0) - (before.output or 0), usage.cache_write - before.cache_write
        if min(output - 1, read, written) < 0 or prompt <= max(read + written, last):
            return {}
        last = prompt
        own[index] = Usage(prompt, output, cache_read=read, cache_write=written, tier=usage.tier)
    if len(own) < 2:
        return {}
    as_logged, if_own = _misfits(thread, usages, usages | own, count)
    return own if as_logged >= LEAST_MISFIT and if_own <= SHARE_LEFT * as_logged else {}


def _summed_passes(thread: Thread, usages: Usages, window: int | None, count: Count) -> Usages:
    """A server that runs tools can report the sum of its passes. The sum is billed, but no window held it."""
    corrected: Usages = {}
    for index, usage in usages.items():
        if window is None or usage.prompt <= window:
            continue
        after = usages.get(index + 1) if index + 1 < len(thread.calls) and _only_grew(thread, index + 1) else None
        before = corrected.get(index - 1) or usages.get(index - 1) or Usage(0)
        if after and max(before.prompt, after.prompt) <= min(window, usage.prompt * 3 // 4):
            corrected[index] = usage.narrowed(max(1, after.prompt - _growth(thread, index + 1, count)), "iteration")
        elif "web_search" in usage.units and not usage.passes:
            guess = min(window, before.prompt + _growth(thread, index, count))
            corrected[index] = usage.narrowed(max(1, guess), "iteration")
    return corrected


CORRECTIONS = (
    (_cached_beyond_prompt, "it has more cached tokens than prompt tokens"),
    (_cached_twice, "it gives the cached tokens twice"),
    (_running_totals, "it is the conversation's running total"),
    (_summed_passes, "it exceeds the window, and adds up several passes"),
)


def _cached(usage: Usage) -> int:
    return usage.cache_read + usage.cache_write


def _cached_once(usages: Usages) -> Usages:
    """Empty unless every prompt is large enough to hold its cached tokens twice."""
    if any(usage.prompt <= 2 * _cached(usage) for usage in usages.values()):
        return {}
    return {index: each._replace(prompt=each.prompt - _cached(each)) for index, each in usages.items() if _cached(each)}


def _children_cached_once(thread: Thread) -> Thread:
    """Subagents and side calls go through the same gateway."""

    def corrected(child: Thread) -> Thread:
        usages = {index: call.usage for index, call in enumerate(child.calls) if call.usage}
        return _children_cached_once(_with_usages(child, _cached_once(usages)))

    return thread._replace(
        subagents=[each._replace(thread=corrected(each.thread)) for each in thread.subagents],
        side_calls=[each._replace(thread=corrected(each.thread)) for each in thread.side_calls],
    )


def _with_usages(thread: Thread, corrected: Usages) -> Thread:
    calls = list(thread.calls)
    for index, usage in corrected.items():
        calls[index] = calls[index]._replace(usage=usage._replace(rounded=True))
    return thread._replace(calls=tuple(calls))


def _misfits(thread: Thread, logged: Usages, corrected: Usages, count: Count) -> Sequence[int]:
    """For both readings of the usage, by how many tokens the prompts' growth differs from the text that was added."""
    steps = [(index, _growth(thread, index, count)) for index in _measurable(thread, logged)]
    return [
        sum(abs(usages[index].prompt - (usages[index - 1].prompt if index else 0) - growth) for index, growth in steps)
        for usages in (logged, corrected)
    ]


def _measurable(thread: Thread, usages: Usages) -> Iterator[int]:
    """The calls whose growth the log shows whole. A first one's it shows only where it has the request's body."""
    for index in usages:
        call = thread.calls[index]
        has_start = index - 1 in usages if index else _has_body(call)
        if has_start and _only_grew(thread, index) and not any(thread.blocks[id].part.opaque for id in call.added):
            yield index


def _has_body(call: Call) -> bool:
    return any(key in call.request.body for key in HISTORY_KEYS) and not call.request.is_partial


def _only_grew(thread: Thread, index: int) -> bool:
    call = thread.calls[index]
    return not call.removed and not call.compactions and call.model == thread.calls[max(0, index - 1)].model


def _growth(thread: Thread, index: int, count: Count) -> int:
    return sum(count(thread.blocks[id].text) for id in thread.calls[index].added)
