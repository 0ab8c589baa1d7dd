"""Which counting rules a hosted model follows."""

from ctxtui.models.framing.protocol import Framing
from ctxtui.models.hosted.openai import OpenAIFraming
from ctxtui.models.model import Model
from ctxtui.models.tokenizers.loading import load_tokenizer
from ctxtui.models.tokenizers.protocol import Tokenizer

PROVIDERS = ("openai", "anthropic", "gemini")


def hosted_model(name: str) -> Model | None:
    """How the model with this provider's own id counts, with its window left for the catalogue to fill."""
    for prefix, provider in (("gpt", "openai"), ("o", "openai"), ("claude", "anthropic"), ("gemini", "gemini")):
        if name.startswith(prefix):
            return Model(name, None, "o200k_base", provider, exact=provider == "openai")
    return None


def hosted_framing(model: Model) -> Framing:
    return OpenAIFraming()


def hosted_tokenizer(model: Model, characters: int) -> Tokenizer:
    """`characters` is how much text is to come."""
    return load_tokenizer(model.tokenizer)
