"""A finding, and the call that every rule looks at."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ctxtui.analysis.labels import ToolCalls, original_of
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.transcript import Kind

# A saving is worth a finding from this share of the prompt, kept within these bounds.
FLOOR_SHARE = 0.01
FLOOR_TOKENS = (100, 500)
# The rules that read every character read this many tokens, which is more than any model's window.
SCANNED_TOKENS = 2_000_000


class Finding(NamedTuple):
    rule: str
    saves: int
    """The tokens that the fix takes off the call. 0 where the harm is of another kind."""
    blocks: Sequence[int]
    message: str
    fix: str
    policy: str | None = None
    """The whole policy that applies the fix, any that is already in force included."""
    estimated: bool = False
    """Whether `saves` is an estimate."""
    evidence: Sequence[str] = ()


class Evidence:
    """One call, with what several rules need of it."""

    def __init__(self, profile: Profile, number: int) -> None:
        self.profile, self.number = profile, number
        self.call = profile.calls[number - 1]
        self.window = profile.window(number)
        self.tool_calls = ToolCalls(profile.sized.blocks)
        self.floor = min(max(FLOOR_TOKENS[0], round(self.call.prompt * FLOOR_SHARE)), FLOOR_TOKENS[1])

    @cached_property
    def of_kind(self) -> dict[Kind, list[BlockProfile]]:
        kinds = defaultdict(list)
        for block in self.window:
            kinds[block.block.kind].append(block)
        return kinds

    @cached_property
    def smallest_scanned(self) -> int:
        """In a longer prompt they read the largest blocks."""
        sizes = (
            sorted((block.tokens for block in self.window), reverse=True) if self.call.prompt > SCANNED_TOKENS else []
        )
        return next((size for size, read in zip(sizes, accumulate(sizes), strict=True) if read > SCANNED_TOKENS), 0)

    def name(self, block: BlockProfile) -> str:
        return self.tool_calls.describe(block.block)

    def title(self, block: BlockProfile) -> str:
        """The block as the subject of a sentence."""
        name = self.name(block)
        if block.kind == "tool_call":
            return f"The call {name}"
        return f"The {name}" if block.block.injected and block.block.name else name

    def share(self, tokens: int) -> str:
        """Of the prompt, or of the visible text where a reported prompt is smaller than that."""
        return f"{tokens / max(1, self.call.prompt - min(0, self.call.parts['hidden'])):.0%}"

    def policy(self, step: str) -> str:
        return f"{step},{self.profile.policy}" if self.profile.policy else step

    def policy_on(self, step: str, blocks: Iterable[BlockProfile], then: str = "") -> str:
        """A step that takes block ids. A copy that a policy made goes by the id of its original."""
        ids = {original_of(self.profile.sized.blocks, block.block) for block in blocks}
        return self.policy(f"{step}:{'+'.join(map(str, sorted(ids)))}{then and ','}{then}")


def total(blocks: Iterable[BlockProfile]) -> int:
    return sum(block.tokens for block in blocks)


def any_estimated(blocks: Iterable[BlockProfile]) -> bool:
    return any(block.estimated for block in blocks)


def ids(blocks: Iterable[BlockProfile]) -> list[int]:
    return [block.id for block in blocks]


def figure(tokens: int, estimated: bool) -> str:
    return f"{'~' * estimated}{tokens:,}"


def size(blocks: Sequence[BlockProfile]) -> str:
    return f"{figure(total(blocks), any_estimated(blocks))} tokens"
