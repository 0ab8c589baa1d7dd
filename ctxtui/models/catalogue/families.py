"""Makes a model from the family that its name suggests, for counting with no download."""

from ctxtui.models.catalogue import names
from ctxtui.models.framing.dialects.rules import BASE, family_names, family_of, rules_for
from ctxtui.models.framing.hosted.rules import PROVIDERS, hosted_model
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
    model = Model(name, None, rules["tokenizer"], family, exact=bool(rules["checked"]))
    return model._replace(keeps_thinking=rules["keeps_thinking"], tokenizer_stands_in=not rules["own_tokenizer"])


def assumed_server(model: Model) -> str:
    """Whose rules a model follows if nothing names a server. Empty for an open model, which has its own template."""
    if model.framing in PROVIDERS:
        return model.framing if model.window and hosted_model(model.counts_like or model.name) else ""
    return rules_for(model.framing, "", "")["maker"] if model.framing in family_names() else ""


def generic_model(name: str) -> Model:
    """A model of no known family, whose sizes are estimated with the commonest framing."""
    return Model(name, None, "o200k_base", BASE, exact=False, tokenizer_stands_in=True)
