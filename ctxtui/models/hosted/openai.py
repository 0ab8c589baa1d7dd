"""OpenAI's framing."""

from collections.abc import Sequence

from ctxtui.models.counter import Counter
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.transcript import Block, Request


class OpenAIFraming:
    additive = True

    def lay_out(self, blocks: Sequence[Block], request: Request, count: Counter) -> list[Piece]:
        pieces = []
        for index, block in enumerate(blocks):
            if index == 0 or blocks[index - 1].message is not block.message:
                pieces.append(Piece(block.id, 3, f"<|im_start|>{block.message.role}<|im_sep|>", "framing"))
            pieces.append(Piece(block.id, count(block.text), block.text, "content", not block.part.opaque))
            if index == len(blocks) - 1 or blocks[index + 1].message is not block.message:
                pieces.append(Piece(block.id, 1, "<|im_end|>", "framing"))
        return [*pieces, Piece(TAIL, 3, "<|im_start|>assistant<|im_sep|>", "framing")]
