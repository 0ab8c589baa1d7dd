"""Steps that put a shorter text in a block's place."""

import re
from collections import deque
from collections.abc import Collection, Mapping

from ctxtui.errors import CtxtuiError
from ctxtui.policies.cutting import shortened
from ctxtui.policies.parameters import Level
from ctxtui.policies.window import PolicyWindow, Step
from ctxtui.transcript import Reason

# A tool call is JSON and thinking is signed: an API refuses either once it is altered.
TEXTS = ("user", "assistant", "system", "tool_result", "document", "summary")
CLEARED = "[tool result cleared]"


def clip(
    tokens: int | None = None, characters: int | None = None, kind: Collection[str] = TEXTS, earlier: bool = False
) -> Step:
    """Keep only the start of each long block."""
    tokens = 500 if tokens is None and characters is None else tokens

    def step(window: PolicyWindow) -> None:
        for id in window.due(earlier):
            block = window.block(id)
            if block.kind in kind and block.kind in TEXTS and not block.part.opaque:
                text = block.text[:characters]
                if tokens is not None:
                    text = shortened(text, int(tokens / window.sizing(id)[1]), window.counter.count, keep_end=False)
                _put(window, id, text, "clipped")

    return step


def replace(
    pattern: re.Pattern[str] | None = None, text: str = "", kind: Collection[str] = (), earlier: bool = False
) -> Step:
    """Put a text in place of a pattern, or of each block of a kind."""
    if pattern is None and not kind:
        raise CtxtuiError("it needs a pattern or a kind, as in replace:kind=image:text=[photo]")

    def step(window: PolicyWindow) -> None:
        for id in window.due(earlier):
            block = window.block(id)
            if block.kind in (kind or TEXTS) and block.kind in (*TEXTS, "image"):
                _put(window, id, pattern.sub(lambda _: text, block.text) if pattern else text, "replaced")

    return step


def clear_tool_results(keep: int = 3, above: Level | None = None, text: str = CLEARED) -> Step:
    """Put a placeholder where each tool result was, but for the newest few."""
    results: deque[int] = deque()

    def step(window: PolicyWindow) -> None:
        window.queue(results, "tool_result")
        if above is not None and not above.reached(window):
            return
        while len(results) > keep:
            if window.holds(id := results.popleft()):
                attached = [
                    other for other in window.with_partners(id) if window.blocks[other].kind in ("image", "document")
                ]
                window.evict(attached, "cleared")
                if window.block(id).part.opaque or window.counter.count(window.block(id).text) > window.counter.count(
                    text
                ):
                    window.rewrite(id, text, "cleared")

    return step


def edit(texts: Mapping[int, str]) -> Step:
    """The user's own copies of blocks."""

    def step(window: PolicyWindow) -> None:
        for id in window.arrivals():
            if id in texts:
                window.rewrite(id, texts[id], "edited")

    return step


def _put(window: PolicyWindow, id: int, text: str, reason: Reason) -> None:
    """An empty message is no valid one, so it goes. A tool result must stay to answer its call."""
    block = window.block(id)
    if text == block.text and reason == "clipped":
        return
    if text.strip() or block.kind == "tool_result":
        window.rewrite(id, text, reason)
    elif block.text.strip() or block.kind == "image":
        window.evict([id], reason)
