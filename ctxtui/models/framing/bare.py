"""No framing: the text alone."""

from collections.abc import Sequence

from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.protocol import Piece
from ctxtui.transcript import Block, Request


class BareFraming:
    additive = True

    def reads_as_it_stands(self, block: Block) -> bool:
        return True

    def lay_out(self, blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece]:
        return [Piece(block.id, count(block.text), block.text, "content", not block.part.opaque) for block in blocks]
