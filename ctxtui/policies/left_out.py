"""The blocks that a call goes without, in a form that many calls can share."""

from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from typing import NamedTuple


class CutBlock(NamedTuple):
    """The last of a run of blocks. A longer run is made by linking one more to it."""

    id: int
    tokens: int
    before: "CutBlock | None"
    run_tokens: int
    run_blocks: int
    """How many in the run have any tokens."""

    @classmethod
    def after(cls, last: "CutBlock | None", id: int, tokens: int) -> "CutBlock":
        run_tokens, run_blocks = (last.run_tokens, last.run_blocks) if last else (0, 0)
        return cls(id, tokens, last, run_tokens + tokens, run_blocks + (tokens != 0))


class LeftOut(NamedTuple):
    """The blocks of a run that count as taken off a call, though no step evicted them at it."""

    last: CutBlock
    evicted: Set[int]
    """Those of the run that were evicted as usual, and so are not among them."""
    tokens: int


class TokensTaken(Mapping[int, int]):
    """`listed`, and the tokens of each block that is left out. Those are gone through only if they are asked for."""

    def __init__(self, listed: Mapping[int, int], left_out: LeftOut) -> None:
        self._listed, self._left_out = listed, left_out

    def __len__(self) -> int:
        return len(self._listed) + self._left_out.last.run_blocks - len(self._left_out.evicted)

    def __iter__(self) -> Iterator[int]:
        return iter(self._whole)

    def __getitem__(self, id: int) -> int:
        return self._whole[id]

    @cached_property
    def _whole(self) -> dict[int, int]:
        whole = dict(self._listed)
        block: CutBlock | None = self._left_out.last
        while block:
            if block.tokens and block.id not in self._left_out.evicted:
                whole[block.id] = block.tokens
            block = block.before
        return whole
