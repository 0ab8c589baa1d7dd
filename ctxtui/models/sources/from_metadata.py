"""Builds a model from the metadata in its files, for folders and GGUF files alike."""

from collections.abc import Mapping
from typing import Any

from ctxtui.models.architecture import Architecture, architecture_of
from ctxtui.models.model import ChatTemplate, Model

MOST_LAYERS = 10_000


def model_from_metadata(
    name: str, tokenizer: str, window: int | None, shape: Mapping[str, Any], template: ChatTemplate | None
) -> Model:
    """`shape` has the keys that `architecture_of` takes."""
    notes = []
    if not template:
        notes.append(f"{name} has no chat template, so messages are counted with no framing.")
    if not window:
        notes.append(f"{name} does not state its window. Give it with -w.")
    model = Model(name, window, tokenizer, "bare", notes=notes, architecture=_architecture(shape))
    if template is None:
        return model._replace(keeps_thinking=True)
    from ctxtui.models.framing.template import keeps_thinking

    return model._replace(framing="template", template=template, keeps_thinking=keeps_thinking(template))


def positive_int(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None


def _architecture(shape: Mapping[str, Any]) -> Architecture | None:
    """None for a shape that is incomplete, or of a kind that we cannot describe. Its tokens can still be counted."""
    try:
        architecture = architecture_of(shape) if 0 < shape["layers"] <= MOST_LAYERS else None
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return None
    described = architecture and any(layer.key_dim or layer.state_values for layer in architecture.layers)
    return architecture if described else None
