"""Makes a model from the family that its name suggests, for counting with no download."""

from ctxtui.models.catalogue import names
from ctxtui.models.framing.dialects.rules import BASE, family_of, rules_for
from ctxtui.models.model import Model

# A model of no known family is taken as an open one on these servers. Elsewhere its name may be a deployment's.
OPEN_SERVERS = (
    "baseten",
    "cerebras",
    "cloudflare",
    "deepinfra",
    "fireworks",
    "groq",
    "ollama",
    "ollama-cloud",
    "together",
)


def family_model(name: str) -> Model | None:
    key = names.key(name)
    family = family_of(key)
    if family is None:
        return None
    rules = rules_for(family, key, "")
    return Model(name, None, rules["tokenizer"], family, bool(rules["checked"]), keeps_thinking=rules["keeps_thinking"])


def generic_model(name: str) -> Model:
    """A model of no known family, whose sizes are estimated with the commonest framing."""
    return Model(name, None, "o200k_base", BASE, exact=False)
