"""What a template or a server makes of a call: the text that it adds, and the blocks that it leaves out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxtui.models.framing.protocol import TAIL, Addition, Piece
from ctxtui.transcript import NOTHING, Block

END_OF_THOUGHT = "</think>"


class AddedText(NamedTuple):
    addition: Addition
    text: str
    """Empty where only its size is known."""
    tokens: int
    exact: bool


class Rendering(NamedTuple):
    """Of one call. Until `as_seen` makes blocks of them, the added tokens are part of the call's framing."""

    added: tuple[AddedText, ...] = ()
    dropped: Mapping[int, str] = NOTHING
    """By block, what the model still sees of it: nothing, or a reply without its thinking."""
    causes: frozenset[int] = frozenset()
    """The blocks for whose sake something is added, and which a layout of part of the prompt must therefore hold."""
    exact: bool = True
    """Whether the framing that belongs to no block is a count."""

    @property
    def tokens(self) -> int:
        return sum(added.tokens for added in self.added)


def rendering_of(blocks: Sequence[Block], pieces: Sequence[Piece]) -> Rendering:
    """From a layout of these blocks."""
    added: dict[Addition, list[Piece]] = {}
    characters: dict[int, int] = {}
    for piece in pieces:
        if piece.addition:
            added.setdefault(piece.addition, []).append(piece)
        elif piece.form == "unseen" or (piece.form == "content" and piece.text):
            characters[piece.block] = characters.get(piece.block, 0) + len(piece.text)
    dropped = {}
    for block in blocks:
        if block.id not in characters:
            if block.kind == "image" or block.text.strip():
                dropped[block.id] = ""
        elif block.kind == "assistant" and END_OF_THOUGHT in block.text:
            thought, _, answer = block.text.rpartition(END_OF_THOUGHT)
            if thought.removeprefix("<think>").strip() and characters[block.id] <= len(answer):
                dropped[block.id] = answer.lstrip("\n")
    texts = (_joined(addition, its_pieces) for addition, its_pieces in added.items())
    return Rendering(
        added=tuple(text for text in texts if text.tokens),
        dropped=dropped or NOTHING,
        causes=frozenset(piece.block for its_pieces in added.values() for piece in its_pieces if piece.block >= 0),
        exact=all(piece.exact for piece in pieces if piece.block == TAIL),
    )


def _joined(addition: Addition, pieces: Sequence[Piece]) -> AddedText:
    is_known = all(piece.form != "unseen" for piece in pieces)
    text = "".join(piece.text for piece in pieces) if is_known else ""
    return AddedText(addition, text, sum(piece.tokens for piece in pieces), all(piece.exact for piece in pieces))
