"""A finding, and the call that every rule looks at."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ctxtui.analysis.labels import ToolCalls, original_of
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import BlockProfile, CallProfile
from ctxtui.policies.policy import PolicyStep, block_step, parse_policy, policy_of
from ctxtui.transcript import Kind
from ctxtui.units import amount

# A saving is worth a finding from this share of the prompt, kept within these bounds.
FLOOR_SHARE = 0.01
FLOOR_TOKENS = (100, 500)
# The rules that read every character read this many tokens, which is more than any model's window.
SCANNED_TOKENS = 2_000_000


class Finding(NamedTuple):
    """One thing that is wrong with a call, and its fix."""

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
    """The call that the rules look at, with what several of them need of it."""

    def __init__(self, call: CallWindow) -> None:
        self.call = call
        self.tool_calls = ToolCalls(call.profile.sized.blocks)
        self.floor = min(max(FLOOR_TOKENS[0], round(call.prompt * FLOOR_SHARE)), FLOOR_TOKENS[1])
        """The smallest saving that is worth a finding."""

    @cached_property
    def calls_so_far(self) -> Sequence[CallProfile]:
        """The calls before this one, and this one."""
        return self.call.profile.calls[: self.call.number]

    @cached_property
    def own_blocks(self) -> list[BlockProfile]:
        """Those that the user can change: not what a template or server adds."""
        sized = self.call.profile.sized
        if not sized.rendered:
            return self.call.blocks
        return [block for block in self.call.blocks if not sized.is_added(block.id)]

    @cached_property
    def of_kind(self) -> dict[Kind, list[BlockProfile]]:
        kinds = defaultdict(list)
        for block in self.own_blocks:
            kinds[block.block.kind].append(block)
        return kinds

    @cached_property
    def smallest_scanned(self) -> int:
        """The slow rules skip blocks smaller than this, which is 0 unless the prompt is very long."""
        if self.call.prompt <= SCANNED_TOKENS:
            return 0
        sizes = sorted((block.tokens for block in self.call.blocks), reverse=True)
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

    def policy(self, *steps: PolicyStep) -> str:
        """A finding's policy: these steps, then those already in force."""
        in_force = self.call.profile.policy
        return policy_of([*steps, *(parse_policy(in_force).steps if in_force else ())]).text

    def step_on(self, name: str, blocks: Iterable[BlockProfile]) -> PolicyStep:
        """`pin` or `off`, for these blocks. A copy that a policy made goes by the id of its original."""
        return block_step(name, {original_of(self.call.profile.sized.blocks, block.block) for block in blocks})


def total(blocks: Iterable[BlockProfile]) -> int:
    return sum(block.tokens for block in blocks)


def any_estimated(blocks: Iterable[BlockProfile]) -> bool:
    return any(block.estimated for block in blocks)


def ids(blocks: Iterable[BlockProfile]) -> list[int]:
    return [block.id for block in blocks]


def size(blocks: Sequence[BlockProfile]) -> str:
    return f"{amount(total(blocks), any_estimated(blocks))} tokens"
