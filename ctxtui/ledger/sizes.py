"""Sizes every block with a model's vocabulary and framing."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import compress, groupby, islice, pairwise

from ctxtui.ledger.rendering import Rendering, rendering_of
from ctxtui.ledger.sized_thread import CHECKPOINT_CALLS, Entry, SizedThread
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.models.token_counter import TokenCounter
from ctxtui.priority import giving_way
from ctxtui.progress import Progress, report_progress
from ctxtui.transcript import Block, Call, Request, Thread, in_order

UNSIZED = -1
# New blocks are laid out behind the standing ones and at most this many others, which is as far as framing looks.
CONTEXT_BLOCKS = 32
# Nor does it look further back than the turn before. An open model's can treat a layout's first turn apart.
HOSTED_CONTEXT_TURNS, OPEN_CONTEXT_TURNS = 1, 2
# A template holds several copies of what it renders, so a prompt longer than this is only sized in runs.
RENDERED_TOKENS = 2_000_000
# A provider's framing is the same wherever a run ends, so its runs can be longer, and lay the tools out less often.
HOSTED_CHECKPOINTS = 8
# `recount` lays out this many tokens at most. A block takes it about as long as BLOCK_TOKENS tokens do.
RECOUNTED_TOKENS = 500_000
BLOCK_TOKENS = 50


class Sizer:
    """Counts each block once. One layout serves a run of calls in which nothing leaves, so the work is linear."""

    def __init__(self, counter: TokenCounter) -> None:
        self.counter = counter
        self.tokens: list[int] = []
        self.estimated: list[bool] = []
        self.tails: list[int] = []
        """For each call, the tokens that belong to no block."""
        self.renderings: list[Rendering] = []
        self.sized_blocks = 0
        """Blocks from this id on have not been sized."""
        self._standing: dict[int, None] = {}
        self._history: dict[int, None] = {}

    def copy(self) -> "Sizer":
        other = copy(self)
        other.tokens, other.estimated, other.tails = self.tokens.copy(), self.estimated.copy(), self.tails.copy()
        other._standing, other._history = self._standing.copy(), self._history.copy()
        other.renderings = self.renderings.copy()
        return other

    def measure(self, thread: Thread, end: int) -> None:
        """Size what the calls up to `end` hold."""
        blocks, calls, standing, history = thread.blocks, thread.calls, self._standing, self._history
        self.tokens[self.sized_blocks :] = [UNSIZED] * (len(blocks) - self.sized_blocks)
        self.estimated[self.sized_blocks :] = [not self.counter.exact] * (len(blocks) - self.sized_blocks)
        entered, longest_run = 0, CHECKPOINT_CALLS * (HOSTED_CHECKPOINTS if self.counter.hosted else 1)
        for number in range(len(self.tails) + 1, end + 1):
            call = calls[number - 1]
            for id in call.removed:
                del (standing if id in standing else history)[id]
            for id in call.added:
                is_standing = blocks[id].standing and not self._is_among_history(blocks[id], blocks)
                (standing if is_standing else history)[id] = None
            entered += len(call.added)
            # A template may hide the tools from a later call, so they take their sizes from the first.
            stands_alone = number == 1 and not self.counter.framing.additive
            ends_run = number == end or number % longest_run == 0 or stands_alone
            if ends_run or _breaks_the_run(call, calls[number], blocks):
                recent = self._recent(blocks, entered)
                last = self.renderings[-1] if self.renderings else Rendering()
                laid_out = in_order(blocks, {*standing, *recent, *(id for id in last.causes if id in history)})
                pieces = lay_out(laid_out, call.request, self.counter)
                self.renderings += [self._rendering(laid_out, pieces, last)] * (number - len(self.tails))
                self.tails += [self._size(laid_out, pieces)] * (number - len(self.tails))
                entered = 0
                if number % longest_run == 0:
                    report_progress(Progress("counting", self.sized_blocks, len(blocks)))

    def measure_unsent(self, thread: Thread) -> None:
        """Blocks that no call held, such as the last reply, are laid out after a question."""
        unsent = list(compress(thread.blocks, map(UNSIZED.__eq__, self.tokens)))
        if unsent:
            before = (thread.blocks[id] for id in range(unsent[0].id - 1, -1, -1) if thread.blocks[id].kind == "user")
            blocks, request = [*islice(before, 1), *unsent], thread.calls[-1].request if thread.calls else Request()
            self._size(blocks, lay_out(blocks, request, self.counter))

    def _is_among_history(self, block: Block, blocks: Sequence[Block]) -> bool:
        """Some apps add a system message at every turn. It is framed where it stands, like any other message."""
        first = next(iter(self._history), None)
        return (
            first is not None and block.kind == "system" and not block.part.data and block.place > blocks[first].place
        )

    def _recent(self, blocks: Sequence[Block], entered: int) -> list[int]:
        """The newest blocks of the history, with those before them that their framing can depend on."""
        newest_first = reversed(self._history)
        new = list(islice(newest_first, entered))
        before: Iterable[int] = islice(newest_first, CONTEXT_BLOCKS)
        if self.counter.framing.additive and new:
            turns = HOSTED_CONTEXT_TURNS if self.counter.hosted else OPEN_CONTEXT_TURNS
            before = _back_to(min(blocks[id].turn for id in new) - turns, before, blocks)
        return [*new, *before]

    def _rendering(self, blocks: Sequence[Block], pieces: Sequence[Piece], last: Rendering) -> Rendering:
        """Of a run of calls, from a layout of their newest blocks. The older ones fare as they last did."""
        rendering = rendering_of(blocks, pieces)
        if not (rendering.dropped or last.dropped):
            return rendering
        laid_out, with_a_piece = {block.id for block in blocks}, {piece.block for piece in pieces}
        # A template leaves out old thinking that the calls of its own turn did hold.
        old_thinking = {block.id for block in blocks if block.kind == "thinking" and block.id not in with_a_piece}
        dropped = {id: rest for id, rest in last.dropped.items() if id in self._history and id not in laid_out}
        dropped |= {id: rest for id, rest in rendering.dropped.items() if id not in old_thinking}
        return rendering._replace(dropped=last.dropped if dropped == last.dropped else dropped)

    def _size(self, blocks: Sequence[Block], pieces: Sequence[Piece]) -> int:
        """Size the new blocks of a layout. Returns the tokens that belong to no block."""
        tokens, found = self.tokens, dict[int, int]()
        for cause, size, _, _, exact, addition, _ in pieces:
            block = TAIL if addition else cause
            found[block] = found.get(block, 0) + size
            if not exact and block != TAIL and tokens[block] == UNSIZED:
                self.estimated[block] = True
        tail = found.get(TAIL, 0)
        for held in blocks:
            if tokens[held.id] == UNSIZED:
                # A template leaves out old thinking that the calls of its own turn did hold.
                tokens[held.id] = found.get(held.id, 0 if held.kind != "thinking" else self.counter.count(held.text))
                if held.id >= self.sized_blocks:
                    self.sized_blocks = held.id + 1
            elif held.id in self._standing:
                # The framing around the tools moves when one is added, and a block's size cannot.
                tail += found.get(held.id, 0) - tokens[held.id]
        return tail


def _back_to(turn: int, newest_first: Iterable[int], blocks: Sequence[Block]) -> Iterator[int]:
    """As far as the question of this turn or, if that is not held, of the one before it."""
    for id in newest_first:
        yield id
        if blocks[id].turn <= turn and blocks[id].kind == "user":
            return


def _breaks_the_run(before: Call, call: Call, blocks: Sequence[Block]) -> bool:
    if call.removed:
        return True
    for id in call.added:
        if blocks[id].standing:
            return True
    request = call.request
    return request is not before.request and request.body.get("tool_choice") != before.request.body.get("tool_choice")


def lay_out(blocks: Sequence[Block], request: Request, counter: TokenCounter) -> list[Piece]:
    """A prompt's pieces. A message's part that was split into blocks is framed whole, so that its total stands."""
    if len({id(block.part) for block in blocks if block.kind == block.part.kind}) == len(blocks):
        return counter.lay_out(blocks, request)
    parts = [list(run) for _, run in groupby(blocks, key=lambda block: id(block.part))]
    split = {run[0].id: run for run in parts if len(run) > 1}
    whole = [run[0]._replace(text="".join(block.text for block in run), kind=run[0].part.kind) for run in parts]
    pieces: list[Piece] = []
    closing: dict[int, int] = {}
    for piece in counter.lay_out(whole, request):
        if piece.form == "content" and piece.text and piece.block in split:
            run = split.pop(piece.block)
            pieces += _shared_out(piece, run, counter)
            closing[piece.block] = run[-1].id
        else:
            pieces.append(piece._replace(block=closing[piece.block]) if piece.block in closing else piece)
    return pieces


def _shared_out(piece: Piece, run: Sequence[Block], counter: TokenCounter) -> Iterator[Piece]:
    """Share a part's tokens among its blocks. Tokens merge across a cut, and the largest takes that difference."""
    shares = [counter.count(block.text) for block in run]
    if abs(sum(shares) - piece.tokens) > len(run):
        shares = apportion(piece.tokens, shares)
    shares[shares.index(max(shares))] += piece.tokens - sum(shares)
    for block, share in zip(run, shares, strict=True):
        yield Piece(block.id, share, block.text, "content", piece.exact)


def recount(sized: SizedThread, counter: TokenCounter) -> SizedThread:
    """Lay out each call on its own, since a chat template can rewrite earlier turns and so change their sizes.

    It starts from the last call and stops when that takes too long. The calls before become estimates. Under additive
    framing only the last is laid out, so that its figure does not depend on how the thread was sized in runs.
    """
    additive = counter.framing.additive
    if sized.has_usage or (additive and _runs_add_up(sized, counter)):
        return sized
    held: set[int] = set()
    for entry in sized.entries:
        held.difference_update(entry.removed)
        held.update(entry.added)
    entries, renderings, spent = list[Entry](), list(sized.renderings), 0
    is_too_long = not additive and len(sized.entries) > 1 and sum(map(sized.tokens.__getitem__, held)) > RENDERED_TOKENS
    for entry in reversed(sized.entries):
        if (entries and (additive or spent > RECOUNTED_TOKENS)) or is_too_long:
            entries.append(entry if additive else entry._replace(approximate=True))
            continue
        blocks = in_order(sized.blocks, held)
        pieces = lay_out(blocks, entry.call.request, counter)
        prompt = sum(piece.tokens for piece in pieces)
        renderings[-1 - len(entries)] = rendering_of(blocks, pieces)
        entries.append(entry._replace(framing=prompt - sum(sized.tokens[id] for id in held)))
        spent += prompt + BLOCK_TOKENS * len(held)
        held.difference_update(entry.added)
        held.update(entry.removed)
    return sized._replace(entries=entries[::-1], renderings=renderings)


def _runs_add_up(sized: SizedThread, counter: TokenCounter) -> bool:
    """Whether the last call's size is sure to be that of one whole layout already."""
    if any(
        _breaks_the_run(before.call, entry.call, sized.blocks) for before, entry in giving_way(pairwise(sized.entries))
    ):
        return False
    # An open model's template can treat the first turn of each layout apart. A provider's framing does not.
    return counter.hosted or len(sized.entries) <= CHECKPOINT_CALLS


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares of `total` in proportion to `weights`, or equal ones if those are all zero."""
    weights = weights if any(weights) else [1] * len(weights)
    whole, running, given, shares = sum(weights), 0, 0, []
    for weight in weights:
        running += weight
        shares.append(round(total * running / whole) - given)
        given += shares[-1]
    return shares
