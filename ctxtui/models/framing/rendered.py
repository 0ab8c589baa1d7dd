"""A prompt that came already rendered keeps the framing that it came with, if its markers are the model's own."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.models.framing.spans import Span, Weigher
from ctxtui.models.tokenizers.protocol import markers_of
from ctxtui.transcript import Block, Request

MARKER = r"(<[^<>\s]{1,40}>|\[/?[A-Z_]{1,40}\])"


def as_rendered(blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece] | None:
    """None if the model is of another family, or the window holds a block from elsewhere."""
    markers = markers_of(count.tokenizer)
    own = all(isinstance(block.part.raw, dict) and "before" in block.part.raw for block in blocks)
    if not own or request.body["marker"] not in markers:
        return None
    spans = []
    for block in blocks:
        spans += [*_framing(block.id, block.part.raw["before"], markers), Span(block.id, block.text, "content")]
    return Weigher()([*spans, *_framing(TAIL, request.body["tail"], markers)], count)


def _framing(block: int, text: str, markers: Mapping[str, int]) -> Iterator[Span]:
    return (Span(block, piece, "marker" if piece in markers else "framing") for piece in re.split(MARKER, text))
