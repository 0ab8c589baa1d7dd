"""Finds a model by its name."""

import tomllib
from functools import cache
from pathlib import Path

from ctxtui.errors import CtxtuiError, suggestion
from ctxtui.models.model import Model


@cache
def catalogue() -> dict[str, Model]:
    """The models to offer in a list."""
    entries = tomllib.loads((Path(__file__).parent / "data" / "models.toml").read_text("utf-8"))
    return {name: Model(name, **entry) for name, entry in entries.items()}


def chosen_model(name: str, offline: bool = False) -> Model:
    """The model that the user asked for. An unknown name is an error, never a substitute."""
    if name not in catalogue():
        raise CtxtuiError(f"unknown model {name!r}.{suggestion(name, catalogue())}")
    return catalogue()[name]


def logged_model(name: str | None, api: str = "") -> Model:
    """The model that a file names, or the default for its API. Never fails, and never uses the network."""
    if name is None:
        return catalogue()["gpt-4o"]._replace(notes=("The file names no model: gpt-4o is assumed.",))
    note = f"{name} is not in the catalogue: sizes are estimated with o200k_base, and its window is unknown."
    return catalogue().get(name) or Model(name, None, "o200k_base", "openai", exact=False, notes=(note,))
