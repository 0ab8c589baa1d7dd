"""Sizes every block with a model's vocabulary and framing."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ctxtui.models.counter import Progress
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.models.meter import Meter
from ctxtui.transcript import Block, Request, Thread, in_order


class Sizes(NamedTuple):
    tokens: list[int]
    estimated: list[bool]
    tails: list[int]
    """For each call, the tokens that open its reply."""


def measure(thread: Thread, meter: Meter, progress: Progress | None = None) -> Sizes:
    """One layout serves each run of calls in which nothing leaves, so the work is linear."""
    blocks = thread.blocks
    meter.count.prepare((block.text for block in blocks), progress)
    sizes = Sizes([-1] * len(blocks), [not meter.exact] * len(blocks), [])
    held: set[int] = set()
    unsized, tail = False, 0
    for number, call in enumerate(thread.calls, 1):
        held.difference_update(call.removed)
        held.update(call.added)
        unsized = unsized or any(sizes.tokens[id] < 0 for id in call.added)
        if number == len(thread.calls) or thread.calls[number].removed:
            if unsized:
                tail = _size(in_order(blocks, held), call.request, meter, sizes)
            sizes.tails.extend([tail] * (number - len(sizes.tails)))
            unsized = False
    _size_unsent(thread, meter, sizes)
    return sizes


def lay_out(window: Sequence[Block], request: Request, meter: Meter) -> list[Piece]:
    """The meter's layout, with each part that was split into blocks framed whole so that its total stands."""
    parts = [list(run) for _, run in groupby(window, key=lambda block: id(block.part))]
    if len(parts) == len(window) and all(block.kind == block.part.kind for block in window):
        return meter.lay_out(window, request)
    split = {run[0].id: run for run in parts if len(run) > 1}
    whole = [run[0]._replace(text="".join(block.text for block in run), kind=run[0].part.kind) for run in parts]
    pieces: list[Piece] = []
    closing: dict[int, int] = {}
    for piece in meter.lay_out(whole, request):
        if piece.form == "content" and piece.block in split:
            run = split.pop(piece.block)
            pieces += _shared_out(piece, run, meter)
            closing[piece.block] = run[-1].id
        else:
            pieces.append(piece._replace(block=closing[piece.block]) if piece.block in closing else piece)
    return pieces


def _shared_out(piece: Piece, run: Sequence[Block], meter: Meter) -> Iterator[Piece]:
    """Tokens merge across a cut, so the stretches alone can differ from the whole. The largest takes the difference."""
    shares = [meter.count(block.text) for block in run]
    shares = apportion(piece.tokens, shares) if abs(sum(shares) - piece.tokens) > len(run) else shares
    shares[shares.index(max(shares))] += piece.tokens - sum(shares)
    for block, share in zip(run, shares, strict=True):
        yield Piece(block.id, share, block.text, "content", piece.exact)


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares of `total` in proportion to `weights`, or equal ones if those are all zero."""
    weights = weights if any(weights) else [1] * len(weights)
    whole, running, given, shares = sum(weights), 0, 0, []
    for weight in weights:
        running += weight
        shares.append(round(total * running / whole) - given)
        given += shares[-1]
    return shares


def _size(window: Sequence[Block], request: Request, meter: Meter, sizes: Sizes) -> int:
    """Size the window's new blocks, and return its tail."""
    tokens, tail = sizes.tokens, 0
    found: dict[int, int] = {}
    for block, size, _, _, exact in lay_out(window, request, meter):
        if block == TAIL:
            tail += size
        elif tokens[block] < 0:
            found[block] = found.get(block, 0) + size
            if not exact:
                sizes.estimated[block] = True
    for new in window:
        if tokens[new.id] < 0:
            # A template leaves out old thinking that the calls of its own turn did hold.
            tokens[new.id] = found.get(new.id, meter.count(new.text) if new.kind == "thinking" else 0)
    return tail


def _size_unsent(thread: Thread, meter: Meter, sizes: Sizes) -> None:
    """Blocks that no call held, such as the last reply, are laid out after the question of their turn."""
    unsent = [block for block in thread.blocks if sizes.tokens[block.id] < 0]
    if unsent:
        before = (block for block in reversed(thread.blocks[: unsent[0].id]) if block.kind == "user")
        question = [block] if (block := next(before, None)) else []
        _size([*question, *unsent], thread.calls[-1].request if thread.calls else Request(), meter, sizes)
