"""What real servers and libraries do, harm included. The presets are made of these."""

from collections.abc import Collection
from itertools import chain, groupby

from ctxtui.policies.cutting import shortened
from ctxtui.policies.turns import Unit
from ctxtui.policies.window import PolicyWindow, Step


def drop_messages(spare: Collection[str] = ("system", "last"), middle: bool = False) -> Step:
    """Drop single messages until the rest fit, whether or not that parts a tool call from its result."""

    def step(window: PolicyWindow) -> None:
        window.careless = True
        if window.excess > 0 and "system" not in spare:
            standing = [window.blocks[id] for id in window.kept if window.blocks[id].standing]
            window.evict(block.id for block in standing if not block.part.data)
        units = window.turns.units
        if window.excess <= 0 or not units:
            return
        spared = _messages(window, units[-1])[-1:] * ("last" in spare) + _messages(window, units[0])[:1] * (
            "first" in spare
        )
        while window.excess > 0:
            start = len(units) // 2 * middle
            nearest = (units[at] for at in chain(range(start, len(units)), reversed(range(start))))
            loose = next((ids for unit in nearest for ids in _messages(window, unit) if ids not in spared), None)
            if loose is None:
                return
            window.evict(loose)

    return step


def cut_tokens(keep: int = 4, no_bos: Collection[str] = ()) -> Step:
    """Cut a full prompt to its first few tokens and the last half-window, whatever they belong to."""

    def step(window: PolicyWindow) -> None:
        window.careless = True
        if window.prompt < window.size:
            return
        order = window.ordered()
        if any(window.blocks[id].kind == "image" for id in order):
            return
        head = keep + (window.counter.count.tokenizer.name not in no_bos)
        before, target = window.prompt, window.size - (window.size - head) // 2
        start, end = head, head + before - target
        position = window.hidden
        window.cut_hidden(max(0, min(end, position) - start))
        # The server cuts each request afresh, so what it cut from this one is back in the next.
        window.lasting = False
        for id in order:
            size = window.tokens_of([id])
            kept_first, kept_last = min(size, max(0, start - position)), min(size, max(0, position + size - end))
            position += size
            if kept_first + kept_last == 0 and size:
                window.evict([id])
            elif kept_first + kept_last < size:
                window.rewrite(id, _ends(window, id, kept_first, kept_last), "clipped", kept_first + kept_last)
        window.lasting, window.cut_in_framing = True, True
        window.note = f"cut from {before:,} to {window.prompt:,} tokens"

    return step


def _messages(window: PolicyWindow, unit: Unit) -> list[list[int]]:
    order = window.ordered(window.turns.blocks(unit))
    return [list(run) for _, run in groupby(order, lambda block: id(window.blocks[block].message))]


def _ends(window: PolicyWindow, id: int, first: int, last: int) -> str:
    text, count = window.block(id).text, window.counter.count
    opening = max(0, first - window.sizing(id)[0])
    return shortened(text, opening, count, keep_end=False) + shortened(text, last, count, keep_end=True)
