"""A model that Ollama has installed, read from its folder. The server is never asked."""

import os
from pathlib import Path

from ctxtui.errors import InputError
from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.entries import OLLAMA, ollama_shelf, served_by_ollama
from ctxtui.models.catalogue.families import guessed_family
from ctxtui.models.model import Model

PREFIXES = ("ollama/", "ollama_chat/", "ollama:")
LIBRARY = ("registry.ollama.ai", "library")
# Where the Linux service keeps them.
SERVICE_FOLDER = "/usr/share/ollama/.ollama/models"


def installed_model(name: str) -> Model | None:
    for prefix in PREFIXES:
        name = name.removeprefix(prefix)
    path, _, tag = name.partition(":")
    steps = path.split("/")
    if len(steps) > 3 or any(not step or step.startswith(".") or "\\" in step for step in (*steps, tag or "latest")):
        return None
    place = Path("manifests", *LIBRARY[: 3 - len(steps)], *steps, tag or "latest")
    for folder in _folders():
        if os.path.isfile(folder / place):  # noqa: PTH113 (Path's own raises where access is denied)
            return _installed(f"{path}:{tag or 'latest'}", folder / place, folder / "blobs")
    return None


def _folders() -> list[Path]:
    given = os.environ.get("OLLAMA_MODELS")
    return [Path(given)] if given else [Path.home() / ".ollama" / "models", Path(SERVICE_FOLDER)]


def _installed(name: str, manifest: Path, blobs: Path) -> Model:
    from ctxtui.models.sources.folder import json_object, text_of
    from ctxtui.models.sources.from_metadata import positive
    from ctxtui.models.sources.gguf import gguf_model

    try:
        layers = {
            layer["mediaType"].rpartition(".")[2]: blobs / Path(layer["digest"].replace(":", "-")).name
            for layer in json_object(manifest)["layers"]
        }
        weights = layers["model"]
    except (KeyError, TypeError, AttributeError):
        cause = f"it names no GGUF file. Run ollama pull {name}, or give the model's name in the catalogue."
        raise InputError(cause, file=str(manifest)) from None
    model = gguf_model(weights, name)._replace(system=text_of(layers.get("system")) or "")
    if "template" in layers:
        model = _with_go_template(model)
    setting = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
    num_ctx = positive(json_object(layers.get("params")).get("num_ctx"))
    return served_by_ollama(model, num_ctx or positive(int(setting) if setting.isdecimal() else None))


def _with_go_template(model: Model) -> Model:
    """Ollama then renders a template of its own. Our framing for its library's models is closer than the file's."""
    known = ollama_shelf().find(model.name)
    family = None if model.template else guessed_family(names.key(model.name))
    framing = known.framing if known else family + OLLAMA if family else None
    note = "Ollama frames messages with a template of its own, so sizes are estimates."
    if framing:
        return model._replace(framing=framing, template=None, keeps_thinking=False, exact=False, notes=(note,))
    return model._replace(exact=False, notes=(*model.notes, note))
