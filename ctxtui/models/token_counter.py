"""Counts prompts, with a model's vocabulary and framing."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import NamedTuple

from ctxtui.models.catalogue import names
from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.bare import BareFraming, lay_out_rendered
from ctxtui.models.framing.hosted.layout import HostedFraming
from ctxtui.models.framing.hosted.rules import CLAUDE_VOCABULARIES, PROVIDERS, framing_rules
from ctxtui.models.framing.protocol import Framing, Piece
from ctxtui.models.model import Model
from ctxtui.models.token_text import TokenText, token_texts
from ctxtui.models.tokenizers.loading import TIKTOKEN, load_tokenizer
from ctxtui.models.tokenizers.protocol import Tokenizer
from ctxtui.transcript import Block, Request


class TokenCounter(NamedTuple):
    """Sizes texts and whole prompts for one model. Make one with `token_counter_for`."""

    count: CountCache
    framing: Framing
    exact: bool
    """Whether its numbers are counts. If not, the vocabulary's ids are a stand-in's."""
    hosted: bool = True
    """Whether its framing spells a provider's markers, whose ids are not published, as `<|...|>`."""

    def prepare(self, blocks: Iterable[Block]) -> None:
        """Count ahead the texts that layouts of these blocks are sure to need."""
        self.count.prepare([block.text for block in blocks if self.framing.counts_text_alone(block)])

    def lay_out(self, blocks: Sequence[Block], request: Request) -> list[Piece]:
        """The prompt that these blocks make, as pieces in the order that the model reads them."""
        if request.api == "rendered" and not isinstance(self.framing, BareFraming):
            pieces = lay_out_rendered(blocks, request, self.count)
            if pieces is not None:
                return pieces
        return self.framing.lay_out(blocks, request, self.count)

    def spell(self, piece: Piece) -> list[TokenText]:
        """A piece's tokens. Those of an unseen piece have no id and no bytes."""
        return token_texts(piece, self.count, self.hosted)


def token_counter_for(
    model: Model, tokenizer: str | None = None, *, bare: bool = False, offline: bool = False
) -> TokenCounter:
    """Load a model's vocabulary and framing, which may download a tokenizer unless `offline`.

    `tokenizer` replaces the model's own, and `bare` leaves out all framing.
    """
    model = model._replace(name=model.counts_like or model.name)
    if tokenizer is None and model.tokenizer in CLAUDE_VOCABULARIES:
        from ctxtui.models.framing.hosted.claude_tokenizer import CalibratedTokenizer

        vocabulary: Tokenizer = CalibratedTokenizer(model.tokenizer)
    else:
        vocabulary = load_tokenizer(tokenizer or model.tokenizer, offline)
    if tokenizer is None:
        exact = model.exact
    else:
        # Bare text is counted exactly in whichever vocabulary was asked for.
        exact = bare or (model.exact and tokenizer.removeprefix(TIKTOKEN) == model.tokenizer)
    return TokenCounter(
        CountCache(vocabulary),
        BareFraming() if bare else _framing(model),
        exact=exact and getattr(vocabulary, "exact", True),
        hosted=model.framing in PROVIDERS,
    )


def _framing(model: Model) -> Framing:
    """Only the framing that the model needs is imported, to keep start-up short."""
    if model.template:
        from ctxtui.models.framing.template import TemplateFraming

        return TemplateFraming(model.name, model.template, model.system, is_served=bool(model.server))
    if model.framing == "bare":
        return BareFraming()
    if model.framing not in PROVIDERS:
        from ctxtui.models.framing.dialects.writer import DialectFraming

        return DialectFraming(model.framing, names.key(model.name), model.server, model.system)
    provider, rules = framing_rules(model)
    return HostedFraming(import_module(f"ctxtui.models.framing.hosted.{provider}").LAYOUT, rules, model.server)
