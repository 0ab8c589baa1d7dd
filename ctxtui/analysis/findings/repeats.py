"""The same text, or nearly the same, more than once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.findings.finding import Finding, Subject, any_estimated, figure, ids
from ctxtui.analysis.findings.likeness import candidates, phrases, unescaped
from ctxtui.ledger.profile import BlockProfile

SMALLEST_COPY = 30
NEARLY_EQUAL = 0.8
# A part of a larger text must match more closely: it may be there to show what changed.
CONTAINED = 0.92
# A message that is half an earlier one has had something pasted into it again.
PASTED = 0.5
# Near copies are compared largest first, until both of these are passed.
COMPARED_TEXTS = 8
COMPARED_CHARACTERS = 60_000


class Copy(NamedTuple):
    block: BlockProfile
    share: float
    """How much of it the largest copy holds too."""
    whole: bool
    """It holds the whole text, not a part of it."""


def repeated_content(subject: Subject) -> Iterator[Finding]:
    equal: dict[str, list[BlockProfile]] = {}
    for block in subject.window:
        if block.tokens >= SMALLEST_COPY and not block.block.part.opaque and block.block.text:
            equal.setdefault(block.block.text, []).append(block)
    groups = list(_near_copies(equal, subject.floor))
    groups += [[Copy(block, 1, True) for block in blocks] for blocks in equal.values() if len(blocks) > 1]
    for copies in groups:
        finding = _finding(subject, sorted(copies, key=lambda copy: copy.block.block.place))
        if finding.saves >= subject.floor:
            yield finding


def _near_copies(equal: dict[str, list[BlockProfile]], floor: int) -> Iterator[list[Copy]]:
    """Takes the texts that it groups out of `equal`."""
    large = [blocks for blocks in equal.values() if blocks[0].tokens * 2 >= floor]
    large = [blocks for blocks in large if blocks[0].block.kind != "tool_definition"]
    large.sort(key=lambda blocks: -blocks[0].tokens)
    texts = [unescaped(blocks[0].block.text) for blocks in large]
    proposed = sorted(candidates(texts).items(), key=lambda group: -sum(large[at][0].tokens for at in group[1]))
    characters = 0
    for compared, (head, others) in enumerate(proposed):
        if compared >= COMPARED_TEXTS and characters > COMPARED_CHARACTERS:
            return
        characters += sum(len(texts[at]) for at in (head, *others))
        largest, copies = phrases(texts[head]), []
        for at in others:
            own = phrases(texts[at])
            shared = len(own & largest)
            share, whole = shared / max(1, len(own)), shared >= NEARLY_EQUAL * len(largest) > 0
            if _is_copy(large[at][0], share, whole):
                copies += [Copy(block, share, whole) for block in equal.pop(large[at][0].text)]
        if copies:
            yield [*(Copy(block, 1, True) for block in equal.pop(large[head][0].text)), *copies]


def _is_copy(block: BlockProfile, share: float, whole: bool) -> bool:
    if block.kind == "user":
        return share >= PASTED
    # An edit has to quote what it replaces, and an answer what it is about.
    return share >= NEARLY_EQUAL if whole else share >= CONTAINED and _is_material(block)


def _is_material(block: BlockProfile) -> bool:
    """Text that was fetched or attached, and can go without anything said going with it."""
    return block.kind in ("tool_result", "document") or block.block.injected


def _finding(subject: Subject, copies: Sequence[Copy]) -> Finding:
    whole = [copy.block for copy in copies if copy.whole]
    kept = max(reversed(whole), key=lambda block: (block.block.standing, not _is_material(block)))
    spare = [copy for copy in copies if copy.block is not kept]
    # What goes of a message is the passage that it repeats, which no policy can cut out.
    partly = {copy.block.id for copy in spare if copy.block.text != kept.text and not _is_material(copy.block)}
    likeness = min(copy.share for copy in copies)
    saves = sum(round(copy.block.tokens * (likeness if copy.block.id in partly else 1)) for copy in spare)
    gone = [copy.block for copy in spare]
    estimated = bool(partly) or any_estimated(gone)
    exact = all(block.text == kept.text for block in gone)
    what = subject.name(kept)
    if kept.kind in ("tool_call", "tool_result") or what.startswith("injected "):
        what = f"The {'result of ' * (kept.kind == 'tool_result')}{'text of ' * (kept.kind == 'tool_call')}{what}"
    times = "twice" if len(copies) == 2 else f"{len(copies):,} times"
    how = "" if exact else ", nearly unchanged" if len(whole) == len(copies) else ", whole or in part"
    alike = "The copies are identical." if exact else f"At least {likeness:.0%} of each copy's wording is repeated."
    others = "the other copy" if len(gone) == 1 else "the other copies"
    return Finding(
        "repeated-content",
        saves,
        ids(copy.block for copy in copies),
        f"{what} is in the window {times}{how}.",
        f"Keep block {kept.id}, and drop {others} or refer back to it.",
        None if partly else subject.policy_on("off", gone),
        estimated,
        [f"{alike} One takes {figure(kept.tokens, kept.estimated)} tokens."],
    )
