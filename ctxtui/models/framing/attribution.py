"""Finds which block each part of a rendered prompt came from.

A template is rendered twice: as it is, and with each block's text between invisible brackets that hold its id.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.models.framing.fragments import Fragment
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.models.request_fields import to_json
from ctxtui.transcript import Block

# Unicode keeps these for a program's own use: they are never assigned, and no text should hold them.
OPEN, SHUT, END = "\ufdd0", "\ufdd1", "\ufdd2"
BRACKET = rf"{OPEN}(\d+){SHUT}|{END}"
# Templates look for these tags in a message and cut it there, so they stay outside the brackets.
TAGS = r"(</?think>|</?tool_response>)"
# Matches a special token that ends a message.
CLOSING = r"(?i)end(?!_header|_of_role)|eo[tms]|/|return|<\w+\|>|<\|call\|>"


class BlockRange(NamedTuple):
    """The characters of the prompt that hold a block's text."""

    block: int
    start: int
    stop: int


def brackets(block: int) -> tuple[str, str]:
    return f"{OPEN}{block}{SHUT}", END


def bracketed(text: str, block: int) -> str:
    """Put a block's brackets around a text. White space stays outside, so that a template's `trim` still works."""

    def enclosed(part: str) -> str:
        core = part.strip()
        start = len(part) - len(part.lstrip())
        return f"{part[:start]}{core.join(brackets(block))}{part[start + len(core) :]}" if core else part

    return "".join(part if index % 2 else enclosed(part) for index, part in enumerate(re.split(TAGS, text)))


def ranges_from_brackets(marked: str, prompt: str) -> list[BlockRange] | None:
    """Where the brackets fall in the prompt. None if they changed what the template did."""
    ranges, texts, position, length = [], [], 0, 0
    inside: list[int] = []
    for match in re.finditer(BRACKET, marked):
        texts.append(marked[position : match.start()])
        if inside and texts[-1]:
            ranges.append(BlockRange(inside[0], length, length + len(texts[-1])))
        length, position = length + len(texts[-1]), match.end()
        if match[1]:
            inside.append(int(match[1]))
        elif inside:
            inside.pop()
    if inside or "".join(texts) + marked[position:] != prompt:
        return None
    joined: list[BlockRange] = []
    for each in ranges:
        if joined and joined[-1].block == each.block and joined[-1].stop == each.start:
            joined[-1] = joined[-1]._replace(stop=each.stop)
        else:
            joined.append(each)
    return joined


def ranges_by_search(blocks: Sequence[Block], prompt: str) -> list[BlockRange]:
    """The fallback for when brackets fail: search the prompt for each block's text, or for a tool's name.

    Templates reorder system prompts and tools, so each of those kinds keeps its own search position.
    """
    found, misses = [], 0
    positions: dict[str, int] = {}
    for block in blocks:
        series = block.kind if block.standing else "turns"
        position = positions.get(series, 0)
        text = block.name if block.kind in ("tool_definition", "tool_call") else block.text.strip()
        # A miss reads to the end of the prompt, so after many the search stays close by.
        limit = len(prompt) if misses < 50 else position + len(text) + 10_000
        for spelling in filter(None, dict.fromkeys((text, to_json(text)[1:-1]))):
            if (start := prompt.find(spelling, position, limit)) >= 0:
                positions[series] = start + len(spelling)
                found.append(BlockRange(block.id, start, start + len(spelling)))
                break
        else:
            misses += 1
    ranges: list[BlockRange] = []
    for each in sorted(found, key=lambda each: (each.start, -each.stop)):
        if not ranges or each.start >= ranges[-1].stop:
            ranges.append(each)
    return ranges


def unplaced(blocks: Sequence[Block], ranges: Sequence[BlockRange], prompt: str) -> list[Piece]:
    """A piece of no size for each block that the search missed but that has a word in the prompt.

    The template has respelt such a block, and so it must not pass for one that was dropped.
    """
    placed = {each.block for each in ranges}
    missed = [block for block in blocks if block.id not in placed and block.kind not in ("image", "thinking")]
    words = set(re.findall(r"[A-Za-z]+", prompt)) if missed else set()
    longest = {block.id: max(re.findall(r"[A-Za-z]+", block.text), key=len, default="") for block in missed}
    return [Piece(id, 0, "respelt text", "unseen") for id, word in longest.items() if not word or word in words]


def fragments_of(
    prompt: str, ranges: Sequence[BlockRange], markers: re.Pattern[str], blocks: Sequence[Block]
) -> list[Fragment]:
    """Split a prompt into fragments, and charge the framing to the blocks beside it.

    Between two blocks, the first is charged for what closes its message and the second for the rest.
    The call itself is charged for what comes before the first message or after the last.
    """
    kinds = {block.id: block.kind for block in blocks}
    edges = [BlockRange(TAIL, 0, 0), *ranges, BlockRange(TAIL, len(prompt), len(prompt))]
    fragments: list[Fragment] = []
    for before, after in pairwise(edges):
        gap = list(_framing(prompt[before.stop : after.start], markers))
        closers = [
            index
            for index, fragment in enumerate(gap)
            if fragment.form == "marker" and re.search(CLOSING, fragment.text)
        ]
        if after.block == TAIL:
            # The reply can open with an empty thought.
            closers = [index for index in closers if not re.search("think|channel", gap[index].text)]
        if closers:
            cut = closers[-1] + 1
            if cut < len(gap) and gap[cut].text.isspace():
                cut += 1
        elif kinds.get(before.block) in ("tool_definition", "tool_call"):
            cut = next((index for index, fragment in enumerate(gap) if fragment.form == "marker"), len(gap))
        else:
            cut = 0
        fragments += [
            fragment._replace(block=before.block if index < cut else after.block) for index, fragment in enumerate(gap)
        ]
        if after.block != TAIL:
            fragments.append(Fragment(after.block, prompt[after.start : after.stop], "content"))
    return fragments


def _framing(text: str, markers: re.Pattern[str]) -> Iterator[Fragment]:
    for index, part in enumerate(markers.split(text)):
        if part:
            yield Fragment(TAIL, part, "marker" if index % 2 else "framing")
