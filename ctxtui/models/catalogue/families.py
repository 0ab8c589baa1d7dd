"""Makes a model from the family that its name suggests, for counting with no download."""

from ctxtui.models.catalogue import names
from ctxtui.models.framing.dialects.rules import BASE, family_of, rules_for
from ctxtui.models.model import Model


def family_model(name: str, family: str) -> Model:
    """`family` is for a name that suggests none."""
    key = names.key(name)
    family = guess_family(key) or family
    rules = rules_for(family, key, "")
    return Model(name, None, rules["tokenizer"], family, bool(rules["checked"]), keeps_thinking=rules["keeps_thinking"])


def generic_model(name: str) -> Model:
    """A model of no known family, whose sizes are estimated with the commonest framing."""
    return Model(name, None, "o200k_base", BASE, exact=False)


def guess_family(key: str) -> str | None:
    return family_of(key)
