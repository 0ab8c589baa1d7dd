"""Finds a model by its name."""

from pathlib import Path
from typing import Any

from ctxtui.errors import CtxtuiError, InputError, suggestion
from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.entries import OLLAMA, hosted_shelf, ollama_shelf, open_shelf
from ctxtui.models.catalogue.families import family_model, guessed_family
from ctxtui.models.catalogue.prices import Price, listed_price, listing_of
from ctxtui.models.catalogue.user import UserModel, user_models
from ctxtui.models.framing.hosted.families import hosted_model
from ctxtui.models.model import Model, differing
from ctxtui.models.sources.paths import HUB_PREFIX, existing_path, is_hub_id, is_path
from ctxtui.transcript import Request

# The model assumed for a file that names none: by its API, or by the first marker of a rendered prompt.
DEFAULT = "gpt-4o"
DEFAULTS = {
    "anthropic": "claude-sonnet-4-5", "bedrock": "claude-sonnet-4-5", "gemini": "gemini-2.5-flash",
    "rendered": "qwen3-8b", "<|im_start|>": "qwen3-8b", "<|start|>": "gpt-oss-20b",
    "<|begin_of_text|>": "llama-3-8b", "<|start_header_id|>": "llama-3-8b", "<|header_start|>": "llama-4-scout",
    "<bos>": "gemma-3-4b", "<start_of_turn>": "gemma-3-4b", "<|turn>": "gemma-4-e4b",
    "<s>": "mistral-nemo", "[INST]": "mistral-nemo", "[SYSTEM_PROMPT]": "mistral-small-3.2-24b",
    "<｜begin▁of▁sentence｜>": "deepseek-v3", "<｜User｜>": "deepseek-v3",
}  # fmt: skip
# Claude Code takes these for its newest model of each size.
CLAUDE_SIZES = ("sonnet", "opus", "haiku", "opusplan")


def catalogue() -> dict[str, Model]:
    """The models to offer in a list. It needs no network and no slow import."""
    shelves = (hosted_shelf(), open_shelf(), ollama_shelf())
    models = {name: make() for shelf in shelves for name, make in shelf.by_name.items()}
    return models | {own.name: own.model(_offline_model) for own in user_models().values()}


def search_models(query: str) -> list[Model]:
    """The catalogue's models that match, best first. Letters may be left out: `son45`, `qwen 8b`."""
    from ctxtui.models.catalogue.search import ranked

    models = catalogue()
    found = [models[name] for name in ranked(query, models)]
    named = _shelved(query) if query.strip() else None
    return [named, *(model for model in found if model.name != named.name)] if named else found


def chosen_model(name: str, offline: bool = False) -> Model:
    """The model that the user asked for. An unknown name is an error, never a substitute."""
    if own := _users_own(name):
        return own.model(lambda like: _stock_model(like, offline))
    return _stock_model(name, offline)


def logged_model(name: str | None, api: str = "") -> Model:
    """The model that a file names, or the default for its API. Never fails, and never uses the network."""
    default = DEFAULTS.get(api, DEFAULT)
    wanted, faults = name or default, []
    try:
        own = _users_own(wanted)
        model = own.model(_offline_model) if own else _known(wanted, api == "ollama")
    except CtxtuiError as error:
        model, faults = _shelved(wanted), [str(error)]
    model = model or _unknown(wanted, default)
    assumed = [] if name else [f"The file names no model: {default} is assumed."]
    return model._replace(notes=(*assumed, *model.notes, *faults))


def shape_of(request: Request) -> str:
    """What to give `logged_model` as the API: for a rendered prompt, the marker that tells whose it is."""
    marker = request.body.get("marker") if request.api == "rendered" else None
    return marker if marker in DEFAULTS else request.api


def price_of(name: str) -> Price | None:
    """Today's price of a hosted model. The first call takes a moment. A model on Ollama costs nothing and has none."""
    own = _users_own(name)
    if own and (own.price or "like" in own.entry):
        return own.price
    if _is_tag(name):
        return None
    model = _shelved(name)
    return (listed_price(model.name) if model else None) or listed_price(name)


def _users_own(name: str) -> UserModel | None:
    """An entry that changes a model changes it under every spelling."""
    models = user_models()
    shelved = _shelved(name) if models and not is_path(name) else None
    return models.get(name.lower()) or (models.get(shelved.name) if shelved else None)


def _near(name: str) -> str:
    shelves = (hosted_shelf(), open_shelf(), ollama_shelf())
    return suggestion(names.own_id(name), [*user_models(), *(known for shelf in shelves for known in shelf.by_name)])


def _offline_model(name: str) -> Model:
    return _stock_model(name, offline=True)


def _stock_model(name: str, offline: bool) -> Model:
    path = existing_path(name)
    if path is None and is_path(name) and not _is_tag(name):
        raise InputError("no such file or folder.", file=name)
    # A folder that happens to share a model's name is meant only if it is written as a path.
    if path and (is_path(name) or "/" in name or not _shelved(name)):
        return _from_path(path, name)
    # Routers write their ids in lower case. With capitals it is the hub's, and the model's own files are wanted.
    if is_hub_id(name) and not _is_tag(name.removeprefix(HUB_PREFIX)):
        routed = not name.startswith(HUB_PREFIX) and (name.islower() or hosted_shelf().find(name))
        return _installed(name) or (_known(name) if routed else None) or _from_hub(name, offline)
    if model := _known(name):
        return model
    fix = f"If it is an Ollama tag, run ollama pull {name}." if _is_tag(name) else "See ctxtui models."
    raise CtxtuiError(f"unknown model {name!r}.{_near(name)} {fix}")


def _from_path(path: Path, name: str) -> Model:
    from ctxtui.models.sources.folder import folder_model
    from ctxtui.models.sources.gguf import gguf_model

    return folder_model(path, name) if path.is_dir() else gguf_model(path.resolve(), name)


def _from_hub(name: str, offline: bool) -> Model:
    from ctxtui.models.sources.hub import hub_model

    shelved = _shelved(name.removeprefix(HUB_PREFIX))
    try:
        model = hub_model(name, offline)
    except CtxtuiError as error:
        near = _near(name) if not shelved else ""
        raise CtxtuiError(f"{error} -m {shelved.name} needs no download." if shelved else f"{error}{near}") from None
    if shelved and (card := next((limit for limit in shelved.limits if limit.source == "model card"), None)):
        return model._replace(limits=differing(card, ("model file", model.window)))
    return model


def _installed(name: str) -> Model | None:
    from ctxtui.models.sources.ollama import installed_model

    return installed_model(name)


def _known(name: str, on_ollama: bool = False) -> Model | None:
    shelved = _shelved(name, on_ollama)
    if shelved and not (on_ollama or _is_tag(name) or shelved.framing.endswith(OLLAMA)):
        return shelved
    return _installed(name) or shelved or _listed(name)


def _shelved(name: str, on_ollama: bool = False) -> Model | None:
    if model := hosted_shelf().find(name):
        long = name.strip().lower().endswith(names.LONG_SUFFIX)
        return model._replace(window=model.long_window or model.window) if long else model
    if on_ollama or _is_tag(name):
        return ollama_shelf().find(name if ":" in names.own_id(name) else f"{name}:latest") or open_shelf().find(name)
    return open_shelf().find(name) or ollama_shelf().find(name)


def _is_tag(name: str) -> bool:
    return ":" in names.own_id(name) or name.lower().startswith(("ollama/", "ollama_chat/", "ollama:"))


def _listed(name: str) -> Model | None:
    """A model that only genai-prices knows."""
    listing = listing_of(name)
    if listing is None:
        return None
    model = _like_its_family(names.own_id(listing.info.id))
    model = model or Model(names.own_id(listing.info.id), None, "o200k_base", "openai", exact=False)
    notes = [] if listing.info.context_window else [f"The window of {model.name} is unknown. Give it with -w."]
    if not hosted_model(model.name):
        notes.append(f"The vocabulary and framing of {model.name} are not known: {model.tokenizer} stands in.")
    return model._replace(window=listing.info.context_window, notes=(*model.notes, *notes))


def _like_its_family(own_id: str) -> Model | None:
    family = guessed_family(names.key(own_id))
    return family_model(own_id, family)._replace(exact=False) if family else hosted_model(own_id)


def _unknown(name: str, default: str) -> Model:
    own_id = names.own_id(name)
    like = DEFAULTS["anthropic"] if own_id in CLAUDE_SIZES else default
    model = _like_its_family(own_id) or _offline_model(like)
    note = f"{name} is not in the catalogue: sizes are estimated with {model.tokenizer}, and its window is unknown."
    unknown: dict[str, Any] = dict.fromkeys(("window", "long_window", "output_cap", "input_cap", "architecture"))
    return model._replace(name=name, exact=False, notes=(note,), limits=(), counts_like=model.name, **unknown)
