"""Builds a model from the metadata in its files, for folders and GGUF files alike."""

from collections.abc import Callable
from typing import Any

from ctxtui.models.architecture import Architecture
from ctxtui.models.model import ChatTemplate, Model
from ctxtui.models.sources.layer_settings import UnknownLayersError


def model_from_metadata(
    name: str,
    tokenizer: str,
    window: int | None,
    read_layers: Callable[[], Architecture],
    template: ChatTemplate | None,
) -> Model:
    notes = []
    if not template:
        notes.append(f"{name} has no chat template, so messages are counted with no framing.")
    if not window:
        notes.append(f"{name} does not state its window. Give it with -w.")
    model = Model(name, window, tokenizer, "bare", notes=notes)
    try:
        model = model._replace(architecture=read_layers())
    except UnknownLayersError as error:
        model = model._replace(why_no_architecture=str(error))
    if template is None:
        return model._replace(keeps_thinking=True)
    from ctxtui.models.framing.template import keeps_thinking

    return model._replace(framing="template", template=template, keeps_thinking=keeps_thinking(template))


def positive_int(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None
