"""A model's vocabulary and framing, put together."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.models.counter import Counter
from ctxtui.models.framing.bare import BareFraming
from ctxtui.models.framing.protocol import Framing, Piece
from ctxtui.models.hosted.families import hosted_framing, hosted_tokenizer
from ctxtui.models.model import Model
from ctxtui.models.spelling import Token, spell
from ctxtui.models.tokenizers.loading import load_tokenizer
from ctxtui.transcript import Block, Request

__all__ = ["Meter", "Token", "meter_for"]


class Meter(NamedTuple):
    count: Counter
    framing: Framing
    exact: bool
    """Whether its numbers are counts. If not, the vocabulary's ids are a stand-in's."""
    hosted: bool = True
    """Whether its framing spells a provider's markers, whose ids are not published, as `<|...|>`."""

    def lay_out(self, blocks: Sequence[Block], request: Request) -> list[Piece]:
        return self.framing.lay_out(blocks, request, self.count)

    def spell(self, piece: Piece) -> list[Token]:
        """A piece's tokens. Those of an unseen piece have no id and no bytes."""
        return spell(piece, self.count.tokenizer, self.hosted)


def meter_for(
    model: Model, tokenizer: str | None = None, *, bare: bool = False, offline: bool = False, characters: int = 0
) -> Meter:
    """`tokenizer` replaces the model's own. `characters` is how much text is to come, for choosing a fast one."""
    vocabulary = load_tokenizer(tokenizer, offline) if tokenizer else hosted_tokenizer(model, characters)
    exact = (bare and tokenizer is not None) or (model.exact and tokenizer in (None, model.tokenizer))
    return Meter(Counter(vocabulary), BareFraming() if bare else hosted_framing(model), exact)
