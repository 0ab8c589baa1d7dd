"""Passages that are repeated inside one block, or among the documents of one message, as when chunks overlap."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ctxtui.analysis.findings.finding import FLOOR_TOKENS, Conversation, Effect, Fault, entered, ids, total
from ctxtui.ledger.profile import BlockProfile
from ctxtui.policies.passages import Stretch, repeated_passages, without_repeats, without_stretches
from ctxtui.priority import giving_way
from ctxtui.subjects.words import opening

SMALLEST_BLOCK = 60
# A text with less of it repeated than this has only the refrains of any long text.
LEAST_SHARE = 0.08
LEAST_SHARE_OF_CODE = 0.25
# Chunks overlap by a tenth or so, and only some of those that are retrieved are neighbours.
LEAST_SHARE_OF_DOCUMENTS = 0.04


class Overlap(NamedTuple):
    blocks: Sequence[BlockProfile]
    texts: dict[int, str]
    """By id, the text without its repeats, of each block that has any."""
    longest: str


def overlaps(conversation: Conversation, blocks: Sequence[BlockProfile], copied: Container[int]) -> Iterator[Fault]:
    """`copied` has the ids of the blocks that are already reported as copies of others."""
    found = list(filter(None, map(_overlap, giving_way(_put_together(conversation, blocks, copied)))))
    if not found:
        return
    texts = {id: text for each in found for id, text in each.texts.items()}
    repeating, sizes = [conversation.profile.blocks[id] for id in texts], conversation.sizes_with(texts)

    def lost(overlap: Overlap) -> float:
        return 1 - sum(sizes.get(block.id, block.tokens) for block in overlap.blocks) / total(overlap.blocks)

    worst = max(found, key=lost)
    if len(found) > 1:
        where = f"inside {len(found):,} texts: up to"
    elif len(worst.blocks) > 1:
        where = f"among the {len(worst.blocks):,} documents of a message:"
    else:
        where = f"inside {conversation.name(worst.blocks[0])}:"
    # The step sees one block at a time.
    joined = (block for each in found if len(each.blocks) > 1 for block in each.blocks if block.id in texts)
    has_step = all(without_repeats(block.text) == texts[block.id] for block in joined)
    yield Fault(
        title="Passages are repeated",
        message=f"Passages are repeated {where} {lost(worst):.0%} of the tokens.",
        fix=conversation.controls.fix(
            app="Send each passage once: drop duplicate chunks or fields, and merge chunks that overlap.",
            agent="Remove the repeats from what you paste, or from the saved prompt or memory file that has them.",
        ),
        blocks=ids(repeating),
        calls=entered(repeating),
        effect=Effect(sizes),
        steps=[conversation.step_on("dedupe", repeating)] if has_step else (),
        is_minor=total(repeating) - sum(sizes.values()) < FLOOR_TOKENS[0],
        is_needless_text=True,
        evidence=[f"The longest starts “{opening(worst.longest, 60)}”"],
    )


def _put_together(
    conversation: Conversation, blocks: Sequence[BlockProfile], copied: Container[int]
) -> list[list[BlockProfile]]:
    """Each text to search, as its blocks. What a program printed and what a file holds are as they are."""
    profile = conversation.profile
    smallest = max(SMALLEST_BLOCK, conversation.smallest_scanned)
    alone: list[list[BlockProfile]] = []
    retrieved: dict[tuple[int, int | None], list[BlockProfile]] = defaultdict(list)
    for block in giving_way(blocks):
        if block.tokens < smallest or block.kind not in ("system", "user", "document", "tool_result"):
            continue
        source = profile.sources.of(block.id).kind
        if source == "injected" or (block.kind == "tool_result" and (profile.agent or source not in ("tool", "mcp"))):
            continue
        # Two fenced blocks are often two versions of one thing, to be compared.
        is_passage = source in ("document", "documents") and not profile.agent and "```" not in block.text
        if is_passage and block.id not in copied:
            # A copy that a policy makes later is in the same message, and never beside its original.
            retrieved[id(block.block.message), block.entered].append(block)
        else:
            alone.append([block])
    return [*alone, *retrieved.values()]


def _overlap(blocks: Sequence[BlockProfile]) -> Overlap | None:
    text = "".join(block.text for block in blocks)
    least = LEAST_SHARE_OF_DOCUMENTS if blocks[0].kind == "document" else LEAST_SHARE
    if 2 * (text.count("\n  ") + text.count("\n\t")) > text.count("\n") > 0:
        least = LEAST_SHARE_OF_CODE
    repeats = repeated_passages(text, least)
    if sum(end - start for start, end in repeats) < least * len(text):
        return None
    longest = max((text[start:end] for start, end in repeats), key=len)
    return Overlap(blocks, dict(_shortened(blocks, repeats)), longest)


def _shortened(blocks: Sequence[BlockProfile], repeats: Sequence[Stretch]) -> Iterator[tuple[int, str]]:
    """`repeats` are places in the blocks' joined text."""
    first = 0
    for block in blocks:
        last = first + len(block.text)
        if own := [(max(0, start - first), end - first) for start, end in repeats if start < last and end > first]:
            yield block.id, without_stretches(block.text, own)
        first = last
