"""Layouts that add no framing: of text alone, and of a prompt that came already rendered."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.fragments import Fragment, FragmentCounter
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.models.tokenizers.protocol import markers_of
from ctxtui.transcript import Block, Request

MARKER = r"(<[^<>\s]{1,40}>|\[/?[A-Z_]{1,40}\])"


class BareFraming:
    additive = True

    def counts_text_alone(self, block: Block) -> bool:
        return True

    def lay_out(self, blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece]:
        return [
            Piece(block.id, count(block.text), block.text, "content" if block.text else "unseen", not block.part.opaque)
            for block in blocks
        ]


def lay_out_rendered(blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece] | None:
    """Count a rendered prompt with the framing that it came with.

    None if its markers are not the model's own, or if a block was added since it was read.
    """
    markers = markers_of(count.tokenizer)
    all_rendered = all(isinstance(block.part.raw, dict) and "before" in block.part.raw for block in blocks)
    if not all_rendered or request.body["marker"] not in markers:
        return None
    fragments = []
    for block in blocks:
        fragments += [*_framing(block.id, block.part.raw["before"], markers), Fragment(block.id, block.text, "content")]
    return FragmentCounter()([*fragments, *_framing(TAIL, request.body["tail"], markers)], count)


def _framing(block: int, text: str, markers: Mapping[str, int]) -> Iterator[Fragment]:
    return (Fragment(block, piece, "marker" if piece in markers else "framing") for piece in re.split(MARKER, text))
