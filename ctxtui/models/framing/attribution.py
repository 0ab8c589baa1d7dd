"""Finds which block each stretch of a rendered prompt came from.

A template is rendered twice: as it is, and with each block's text between invisible brackets that hold its id.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.models.framing.protocol import TAIL
from ctxtui.models.framing.spans import Span
from ctxtui.models.request_fields import dumped
from ctxtui.transcript import Block

# Unicode keeps these for a program's own use: they are never assigned, and no text should hold them.
OPEN, SHUT, END = "\ufdd0", "\ufdd1", "\ufdd2"
BRACKET = rf"{OPEN}(\d+){SHUT}|{END}"
# Templates look for these in a message and cut it there, so they stay outside the brackets.
TAGS = r"(</?think>|</?tool_response>)"
CLOSING = r"(?i)end(?!_header|_of_role)|eo[tms]|/|return|<\w+\|>|<\|call\|>"


class Stretch(NamedTuple):
    block: int
    start: int
    stop: int


def brackets(block: int) -> tuple[str, str]:
    return f"{OPEN}{block}{SHUT}", END


def bracketed(text: str, block: int) -> str:
    """White space stays outside, so that a template's `trim` works as it would have."""

    def enclosed(part: str) -> str:
        core = part.strip()
        start = len(part) - len(part.lstrip())
        return f"{part[:start]}{core.join(brackets(block))}{part[start + len(core) :]}" if core else part

    return "".join(part if index % 2 else enclosed(part) for index, part in enumerate(re.split(TAGS, text)))


def stretches_in(marked: str, prompt: str) -> list[Stretch] | None:
    """Where the brackets fall in the prompt. None if they changed what the template did."""
    stretches, texts, position, length = [], [], 0, 0
    inside: list[int] = []
    for match in re.finditer(BRACKET, marked):
        texts.append(marked[position : match.start()])
        if inside and texts[-1]:
            stretches.append(Stretch(inside[0], length, length + len(texts[-1])))
        length, position = length + len(texts[-1]), match.end()
        if match[1]:
            inside.append(int(match[1]))
        elif inside:
            inside.pop()
    if inside or "".join(texts) + marked[position:] != prompt:
        return None
    joined: list[Stretch] = []
    for stretch in stretches:
        if joined and joined[-1].block == stretch.block and joined[-1].stop == stretch.start:
            joined[-1] = joined[-1]._replace(stop=stretch.stop)
        else:
            joined.append(stretch)
    return joined


def stretches_found(blocks: Sequence[Block], prompt: str) -> list[Stretch]:
    """The second-best way: look for each block's text, or a tool's name. Templates move the standing blocks about."""
    found, misses = [], 0
    positions: dict[str, int] = {}
    for block in blocks:
        series = block.kind if block.standing else "turns"
        position = positions.get(series, 0)
        text = block.name if block.kind in ("tool_definition", "tool_call") else block.text.strip()
        # A miss reads to the end of the prompt, so after many the search stays close by.
        limit = len(prompt) if misses < 50 else position + len(text) + 10_000
        for spelling in filter(None, dict.fromkeys((text, dumped(text)[1:-1]))):
            if (start := prompt.find(spelling, position, limit)) >= 0:
                positions[series] = start + len(spelling)
                found.append(Stretch(block.id, start, start + len(spelling)))
                break
        else:
            misses += 1
    stretches: list[Stretch] = []
    for stretch in sorted(found, key=lambda each: (each.start, -each.stop)):
        if not stretches or stretch.start >= stretches[-1].stop:
            stretches.append(stretch)
    return stretches


def spans_of(
    prompt: str, stretches: Sequence[Stretch], markers: re.Pattern[str], blocks: Sequence[Block]
) -> list[Span]:
    """Between two blocks, the first is charged for what closes its message and the second for the rest.

    The call itself is charged for what comes before the first message or after the last.
    """
    kinds = {block.id: block.kind for block in blocks}
    edges = [Stretch(TAIL, 0, 0), *stretches, Stretch(TAIL, len(prompt), len(prompt))]
    spans: list[Span] = []
    for before, after in pairwise(edges):
        gap = list(_framing(prompt[before.stop : after.start], markers))
        closers = [index for index, span in enumerate(gap) if span.form == "marker" and re.search(CLOSING, span.text)]
        if after.block == TAIL:
            # The reply can open with an empty thought.
            closers = [index for index in closers if not re.search("think|channel", gap[index].text)]
        trailing = kinds.get(before.block) in ("tool_definition", "tool_call")
        if closers:
            cut = closers[-1] + 1
            cut += cut < len(gap) and gap[cut].text.isspace()
        elif trailing:
            cut = next((index for index, span in enumerate(gap) if span.form == "marker"), len(gap))
        else:
            cut = 0
        spans += [span._replace(block=before.block if index < cut else after.block) for index, span in enumerate(gap)]
        if after.block != TAIL:
            spans.append(Span(after.block, prompt[after.start : after.stop], "content"))
    return spans


def _framing(text: str, markers: re.Pattern[str]) -> Iterator[Span]:
    for index, part in enumerate(markers.split(text)):
        if part:
            yield Span(TAIL, part, "marker" if index % 2 else "framing")
