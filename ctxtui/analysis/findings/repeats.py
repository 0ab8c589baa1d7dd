"""The same text, or nearly the same, more than once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.findings.finding import Evidence, Finding, any_estimated, ids, size
from ctxtui.analysis.findings.near_duplicates import Phrases, candidates, phrases, unescaped
from ctxtui.ledger.profile import BlockProfile

SMALLEST_COPY = 30
NEARLY_EQUAL = 0.8
# A part of a larger text must match more closely: it may be there to show what changed.
CONTAINED = 0.92
# A message that is half an earlier one has had something pasted into it again.
PASTED = 0.5
# A block below this share of the smallest saving worth a finding is only matched exactly.
COMPARED_FLOOR = 0.8
# Reading part of a file again is often right, so it has to cost more to be worth a finding.
PARTIAL_FLOOR = 2
# Near copies are compared largest first, until both of these are passed.
COMPARED_TEXTS = 8
COMPARED_CHARACTERS = 60_000
ROUNDS = 4


class Copy(NamedTuple):
    block: BlockProfile
    share: float
    """How much of it the largest copy holds too."""
    whole: bool
    """It holds the whole text, not a part of it."""


def repeated_content(evidence: Evidence) -> Iterator[Finding]:
    equal: dict[str, list[BlockProfile]] = {}
    # A tool's short acknowledgement is the same each time, and has to be there.
    smallest = max(SMALLEST_COPY, evidence.floor // 5)
    for block in evidence.own_blocks:
        if block.tokens >= smallest and not block.block.part.opaque and block.block.text:
            equal.setdefault(block.block.text, []).append(block)
    groups = list(_near_copies(equal, max(evidence.floor * COMPARED_FLOOR, evidence.smallest_scanned)))
    groups += [[Copy(block, 1, True) for block in blocks] for blocks in equal.values() if len(blocks) > 1]
    for copies in groups:
        finding = _finding(evidence, sorted(copies, key=lambda copy: copy.block.block.place))
        if finding.saves >= evidence.floor * (1 if sum(copy.whole for copy in copies) > 1 else PARTIAL_FLOOR):
            yield finding


def _near_copies(equal: dict[str, list[BlockProfile]], smallest: float) -> Iterator[list[Copy]]:
    """Groups of texts that are nearly the same. It removes them from `equal`."""
    large = [blocks for blocks in equal.values() if blocks[0].tokens >= smallest]
    large = [blocks for blocks in large if blocks[0].block.kind != "tool_definition"]
    large.sort(key=lambda blocks: -blocks[0].tokens)
    texts = [unescaped(blocks[0].block.text) for blocks in large]
    proposed = sorted(candidates(texts).items(), key=lambda group: -sum(large[at][0].tokens for at in group[1]))
    characters = 0
    for compared, (head, others) in enumerate(proposed):
        if compared >= COMPARED_TEXTS and characters > COMPARED_CHARACTERS:
            return
        characters += sum(len(texts[at]) for at in (head, *others))
        for group in _confirmed([(large[at][0], phrases(texts[at])) for at in (head, *others)]):
            yield [copy._replace(block=block) for copy in group for block in equal.pop(copy.block.text)]


def _confirmed(proposed: Sequence[tuple[BlockProfile, Phrases]]) -> Iterator[list[Copy]]:
    """The copies of the first text. Those that are not may still be copies of each other."""
    for _ in range(ROUNDS):
        if len(proposed) < 2:
            return
        (largest, wording), *others = proposed
        known, copies, rest = set(wording), [Copy(largest, 1, True)], []
        for block, own in others:
            shared = sum(map(known.__contains__, own))
            share, whole = shared / max(1, len(own)), shared >= NEARLY_EQUAL * len(wording) > 0
            if _is_copy(block, largest, share, whole):
                copies.append(Copy(block, share, whole))
            else:
                rest.append((block, own))
        if len(copies) > 1:
            yield copies
        proposed = rest


def _is_copy(block: BlockProfile, largest: BlockProfile, share: float, whole: bool) -> bool:
    if whole or block.kind == "user":
        return share >= (PASTED if block.kind == "user" else NEARLY_EQUAL)
    # An edit has to quote what it replaces, and an answer what it is about.
    quoted = largest.block.message.role == "assistant" and largest.block.place > block.block.place
    return share >= CONTAINED and _is_material(block) and not quoted


def _is_material(block: BlockProfile) -> bool:
    """Whether it was fetched or attached, so that removing it loses nothing that the user or the model said."""
    return block.kind in ("tool_result", "document") or block.block.injected


def _finding(evidence: Evidence, copies: Sequence[Copy]) -> Finding:
    whole = [copy.block for copy in copies if copy.whole]
    kept = max(reversed(whole), key=lambda block: (block.block.standing, not _is_material(block)))
    spare = [copy for copy in copies if copy.block is not kept]
    # What goes of a message is the passage that it repeats, which no policy can cut out.
    partly = {copy.block.id for copy in spare if copy.block.text != kept.text and not _is_material(copy.block)}
    least_share = min(copy.share for copy in copies)
    saves = sum(round(copy.block.tokens * (least_share if copy.block.id in partly else 1)) for copy in spare)
    gone = [copy.block for copy in spare]
    estimated = bool(partly) or any_estimated(gone)
    exact = all(block.text == kept.text for block in gone)
    percent = "All" if least_share == 1 else f"At least {int(least_share * 100)}%"
    alike = "The copies are identical." if exact else f"{percent} of each copy's wording is repeated."
    # Switching off a result takes its call with it.
    inseparable = any(
        block.block.part.call_id == kept.block.part.call_id != "" for block in gone if block.kind != kept.kind
    )
    others = "the other copy" if len(gone) == 1 else "the other copies"
    return Finding(
        "repeated-content",
        saves,
        ids(copy.block for copy in copies),
        _message(evidence.title(kept), len(whole), len(copies) - len(whole), exact),
        f"Keep block {kept.id}, and drop {others}.",
        policy=None if partly or inseparable else evidence.policy(evidence.step_on("off", gone)),
        estimated=estimated,
        evidence=[f"{alike} Block {kept.id} takes {size([kept])}."],
    )


def _message(what: str, whole: int, parts: int, exact: bool) -> str:
    if whole == 1:
        return f"{what} is partly repeated in {'another block' if parts == 1 else f'{parts:,} other blocks'}."
    how = "" if exact else ", nearly unchanged"
    if parts:
        how = f", and partly in {parts:,} more"
    return f"{what} is in the window {'twice' if whole == 2 else f'{whole:,} times'}{how}."
