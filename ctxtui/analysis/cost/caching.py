"""Prompt caching: how much of each prompt repeats the one before, and how much of that a provider serves from cache."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtui.analysis.fenwick import HeldTokens
from ctxtui.ledger.profile import Profile
from ctxtui.profiling.billing import CacheRule


class Prefix(NamedTuple):
    """The start of a prompt."""

    shared: int
    """The tokens that are as they were in the last prompt that was not rejected."""
    instructions: int
    """The tokens before the conversation starts."""
    broken_by: int | None
    """The first block to differ, unless the prompt only grew."""


class CacheUse(NamedTuple):
    read: int = 0
    written: int = 0


def prefixes(profile: Profile) -> Iterator[Prefix]:
    """One for each call. What the log does not show is taken to stand first, and to stay as it is."""
    blocks, held = profile.sized.blocks, HeldTokens(profile.sized)
    ranks = held.ranks
    conversation = min((ranks[block.id] for block in blocks if not block.standing), default=len(blocks))
    changed: set[int] = set()
    last = None
    for call in profile.calls:
        entry = call.entry
        held.apply(entry)
        changed.symmetric_difference_update(entry.removed)
        changed.symmetric_difference_update(entry.added)
        first = min(changed, key=ranks.__getitem__, default=None) if not entry.rejected else None
        same = round(held.before(len(blocks) if first is None else ranks[first]))
        instructions = call.hidden + round(held.before(conversation))
        if last is None or entry.rejected:
            yield Prefix(0, instructions, None)
        elif same >= last.prompt - last.entry.hidden - last.entry.framing:
            yield Prefix(min(last.prompt, call.prompt), instructions, None)
        else:
            yield Prefix(max(0, same + min(entry.hidden, last.entry.hidden)), instructions, first)
        if not entry.rejected:
            last, changed = call, set()


class PromptCache:
    """One model's cache over one conversation. Nothing in it expires: the files hold no reliable times."""

    def __init__(self, rule: CacheRule, asked: bool) -> None:
        self._rule, self._on = rule, asked or not rule.marked
        self._ends: list[int] = []
        """The lengths of the cached prefixes, in rising order."""

    def keep_only(self, shared: int) -> None:
        """Forget what lies past the `shared` tokens that a prompt has in common with the last."""
        if self._ends and self._ends[-1] > shared:
            self._ends = [end for end in self._ends if end <= shared] if self._rule.marked else [shared]

    def use(self, prompt: int, prefix: Prefix) -> CacheUse:
        """Send a prompt: what it reads from the cache, and what it writes."""
        rule = self._rule
        if not self._on or prompt < rule.minimum:
            return CacheUse()
        read = self._ends[-1] // rule.step * rule.step if self._ends else 0
        read = min(read, prompt) if read >= rule.minimum else 0
        self._ends += [prefix.instructions, prompt] if read < prefix.instructions < prompt else [prompt]
        return CacheUse(read, prompt - read)
