"""Which counting rules a hosted model follows."""

import re
from importlib import import_module

from ctxtui.models.framing.hosted.layout import HostedFraming
from ctxtui.models.framing.hosted.rules import rules_for
from ctxtui.models.framing.protocol import Framing
from ctxtui.models.model import Model
from ctxtui.models.tokenizers.loading import load_tokenizer
from ctxtui.models.tokenizers.protocol import Tokenizer

IDS = {
    "openai": r"(ft:)?(gpt-(\d|audio|realtime|chat)|chatgpt-|o\d+($|[-:])|codex-|computer-use-preview)",
    "anthropic": r"claude-",
    "gemini": r"gemini-",
}
PROVIDERS = tuple(IDS)
CLAUDE_VOCABULARIES = ("claude_v3", "claude_v4.7")


def hosted_model(name: str) -> Model | None:
    """How the model with this provider's own id counts, with its window left for the catalogue to fill."""
    for provider, pattern in IDS.items():
        if re.match(pattern, name):
            return Model(name, None, framing=provider, **rules_for(provider, name)["model"])
    return None


def hosted_framing(model: Model) -> Framing:
    """A model of no known provider is framed as GPT-4o is, which is the commonest shape."""
    known = model.framing in PROVIDERS
    provider = model.framing if known else "openai"
    name = model.name if known and (provider != "openai" or re.search(IDS[provider], model.name)) else "gpt-4o"
    return HostedFraming(import_module(f"{__package__}.{provider}").LAYOUT, rules_for(provider, name))


def hosted_tokenizer(model: Model, characters: int) -> Tokenizer:
    """`characters` is how much text is to come."""
    if model.tokenizer not in CLAUDE_VOCABULARIES:
        return load_tokenizer(model.tokenizer)
    from ctxtui.models.framing.hosted.claude_tokenizer import STAND_IN, claude_tokenizer

    return claude_tokenizer(model.tokenizer, load_tokenizer(STAND_IN), characters)
