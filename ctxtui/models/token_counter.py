"""A model's vocabulary and framing, put together."""

import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import NamedTuple

from ctxtui.models.catalogue.entries import OLLAMA
from ctxtui.models.catalogue.families import FAMILIES
from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.bare import BareFraming
from ctxtui.models.framing.hosted.families import CLAUDE_VOCABULARIES, PROVIDERS, hosted_framing, hosted_tokenizer
from ctxtui.models.framing.protocol import Framing, Piece
from ctxtui.models.model import Model
from ctxtui.models.token_text import TokenText, spell
from ctxtui.models.tokenizers.loading import TIKTOKEN, load_tokenizer
from ctxtui.transcript import Block, Request, Thread


class TokenCounter(NamedTuple):
    count: CountCache
    framing: Framing
    exact: bool
    """Whether its numbers are counts. If not, the vocabulary's ids are a stand-in's."""
    hosted: bool = True
    """Whether its framing spells a provider's markers, whose ids are not published, as `<|...|>`."""

    def prepare(self, blocks: Iterable[Block]) -> None:
        """Count ahead the texts that layouts of these blocks are sure to need."""
        self.count.prepare([block.text for block in blocks if self.framing.reads_as_it_stands(block)])

    def lay_out(self, blocks: Sequence[Block], request: Request) -> list[Piece]:
        if request.api == "rendered" and not isinstance(self.framing, BareFraming):
            from ctxtui.models.framing.rendered import as_rendered

            if (pieces := as_rendered(blocks, request, self.count)) is not None:
                return pieces
        return self.framing.lay_out(blocks, request, self.count)

    def spell(self, piece: Piece) -> list[TokenText]:
        """A piece's tokens. Those of an unseen piece have no id and no bytes."""
        return spell(piece, self.count.tokenizer, self.hosted)


def token_counter_for(
    model: Model, tokenizer: str | None = None, *, bare: bool = False, offline: bool = False, characters: int = 0
) -> TokenCounter:
    """`tokenizer` replaces the model's own. `characters` is how much text is to come, for choosing a fast one."""
    model = model._replace(name=model.counts_like or model.name)
    hosted = model.framing in PROVIDERS
    if tokenizer is None and model.tokenizer in CLAUDE_VOCABULARIES:
        vocabulary = hosted_tokenizer(model, characters)
    else:
        vocabulary = load_tokenizer(tokenizer or model.tokenizer, offline)
    own = tokenizer is None or tokenizer.removeprefix(TIKTOKEN) == model.tokenizer
    exact = ((bare and tokenizer is not None) or (model.exact and own)) and getattr(vocabulary, "exact", True)
    return TokenCounter(CountCache(vocabulary), BareFraming() if bare else _framing(model), exact, hosted)


def characters_to_count(thread: Thread) -> int:
    """For `meter_for`. A log with usage is sized by that, and may grow, so a slow tokenizer is never worth its wait."""
    reported = any(call.usage for call in thread.calls)
    return sys.maxsize if reported else sum(len(block.text) for block in thread.blocks)


def _framing(model: Model) -> Framing:
    if model.template:
        from ctxtui.models.framing.template import TemplateFraming

        return TemplateFraming(model.name, model.template, model.system)
    family = model.framing.removesuffix(OLLAMA)
    if family in FAMILIES:
        from ctxtui.models.framing.dialects.writer import DialectFraming

        dialects = import_module(f"ctxtui.models.framing.dialects.{FAMILIES[family].dialects}").DIALECTS
        return DialectFraming(dialects.get(model.framing) or dialects[family], model.system)
    return BareFraming() if family == "bare" else hosted_framing(model)
