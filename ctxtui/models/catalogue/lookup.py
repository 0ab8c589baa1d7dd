"""Finds a model by its name: in models.toml, the built-in data, a path, the hub, Ollama or genai-prices."""

from pathlib import Path
from typing import Any

from ctxtui.errors import CtxtuiError, InputError, suggestion
from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.entries import (
    OLLAMA,
    MakeModel,
    hosted_models,
    ollama_models,
    open_models,
    served_by_ollama,
    with_go_template,
)
from ctxtui.models.catalogue.families import family_model, generic_model, guess_family
from ctxtui.models.catalogue.prices import Price, find_listing, find_price
from ctxtui.models.catalogue.user import UserModel, user_models
from ctxtui.models.framing.hosted.rules import hosted_model
from ctxtui.models.model import Model, differing_limits
from ctxtui.models.paths import HUB_PREFIX, existing_path, is_hub_id, is_path
from ctxtui.servers import server_of
from ctxtui.transcript import Request

# The model assumed for a file that names none: by its API, or by the first marker of a rendered prompt.
DEFAULT_MODEL = "gpt-4o"
DEFAULT_MODELS = {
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
    models = {name: make() for name, make in _built_in_by_name().items()}
    return models | {custom.name: custom.model(_offline_model) for custom in user_models().values()}


def search_models(query: str) -> list[Model]:
    """The catalogue's models that match, best first. Letters may be left out: `son45`, `qwen 8b`."""
    models = catalogue()
    found = [models[name] for name in names.fuzzy_search(query, models)]
    named = _built_in(query) if query.strip() else None
    return [named, *(model for model in found if model.name != named.name)] if named else found


def chosen_model(name: str, offline: bool = False, server: str = "") -> Model:
    """The model that the user asked for. An unknown name is an error, never a substitute."""
    custom = _user_model(name)
    if custom:
        model = custom.model(lambda like: _find_model(like, offline))
    else:
        model = (server == "ollama" and _find_locally(name, on_ollama=True)) or _find_model(name, offline)
    return model._replace(server=server_of(name, server))


def logged_model(name: str | None, api: str = "", server: str = "") -> Model:
    """The model that a file names, or the default for its API. Never fails, and never uses the network."""
    default = DEFAULT_MODELS.get(api, DEFAULT_MODEL)
    wanted, faults = name or default, []
    try:
        custom = _user_model(wanted)
        model = custom.model(_offline_model) if custom else _find_locally(wanted, "ollama" in (api, server))
    except CtxtuiError as error:
        model, faults = _built_in(wanted), [str(error)]
    model = model or _unknown_model(wanted, default)
    assumed = [] if name else [f"The file names no model: {default} is assumed."]
    return model._replace(notes=(*assumed, *model.notes, *faults), server=server_of(name, server))


def shape_of(request: Request) -> str:
    """What to give `logged_model` as the API: for a rendered prompt, the marker that tells whose it is."""
    marker = request.body.get("marker") if request.api == "rendered" else None
    return marker if marker in DEFAULT_MODELS else request.api


def price_of(name: str) -> Price | None:
    """Today's price of a hosted model. None for an Ollama tag. The first call imports genai-prices, which is slow."""
    custom = _user_model(name)
    if custom and (custom.price or "like" in custom.entry):
        return custom.price
    if _is_ollama_tag(name):
        return None
    model = _built_in(name)
    if model and (price := find_price(model.name)):
        return price
    return find_price(name)


def _user_model(name: str) -> UserModel | None:
    """The entry in models.toml for this name, or for the built-in model that the name is a spelling of."""
    models = user_models()
    built_in = _built_in(name) if models and not is_path(name) else None
    return models.get(name.lower()) or (models.get(built_in.name) if built_in else None)


def _built_in_by_name() -> dict[str, MakeModel]:
    return hosted_models().by_name | open_models().by_name | ollama_models().by_name


def _suggestion(name: str) -> str:
    return suggestion(names.plain_id(name), [*user_models(), *_built_in_by_name()])


def _offline_model(name: str) -> Model:
    return _find_model(name, offline=True)


def _find_model(name: str, offline: bool) -> Model:
    """Find a model anywhere but in models.toml."""
    path = existing_path(name)
    if path is None and is_path(name) and not _is_ollama_tag(name):
        raise InputError("no such file or folder.", file=name)
    # A folder that happens to share a model's name is meant only if it is written as a path.
    if path and (is_path(name) or "/" in name or not _built_in(name)):
        return _from_path(path, name)
    # Routers write their ids in lower case. With capitals it is the hub's, and the model's own files are wanted.
    if is_hub_id(name) and not _is_ollama_tag(name.removeprefix(HUB_PREFIX)):
        model = _from_ollama(name)
        if not model and not name.startswith(HUB_PREFIX) and (name.islower() or hosted_models().find(name)):
            model = _find_locally(name)
        return model or _from_hub(name, offline)
    if model := _find_locally(name):
        return model
    fix = f"If it is an Ollama tag, run ollama pull {name}." if _is_ollama_tag(name) else "See ctxtui models."
    raise CtxtuiError(f"unknown model {name!r}.{_suggestion(name)} {fix}")


def _from_path(path: Path, name: str) -> Model:
    from ctxtui.models.sources.folder import folder_model
    from ctxtui.models.sources.gguf import gguf_model

    return folder_model(path, name) if path.is_dir() else gguf_model(path.resolve(), name)


def _from_hub(name: str, offline: bool) -> Model:
    from ctxtui.models.sources.hub import hub_model

    built_in = _built_in(name.removeprefix(HUB_PREFIX))
    try:
        model = hub_model(name, offline)
    except CtxtuiError as error:
        hint = f" -m {built_in.name} needs no download." if built_in else _suggestion(name)
        raise CtxtuiError(f"{error}{hint}") from None
    if built_in and (card := next((limit for limit in built_in.limits if limit.source == "model card"), None)):
        return model._replace(limits=differing_limits(card, ("model file", model.window)))
    return model


def _from_ollama(name: str) -> Model | None:
    from ctxtui.models.sources.ollama import installed_model

    installed = installed_model(name)
    if installed is None:
        return None
    model = with_go_template(installed.model) if installed.has_go_template else installed.model
    return served_by_ollama(model, installed.num_ctx)


def _find_locally(name: str, on_ollama: bool = False) -> Model | None:
    """Find a model that needs no download. An installed Ollama tag wins over the built-in data for that tag."""
    built_in = _built_in(name, on_ollama)
    if built_in and not (on_ollama or _is_ollama_tag(name) or built_in.framing.endswith(OLLAMA)):
        return built_in
    return _from_ollama(name) or built_in or _from_genai_prices(name)


def _built_in(name: str, on_ollama: bool = False) -> Model | None:
    if model := hosted_models().find(name):
        long = name.strip().lower().endswith(names.LONG_SUFFIX)
        return model._replace(window=model.long_window or model.window) if long else model
    if on_ollama or _is_ollama_tag(name):
        tag = name if ":" in names.plain_id(name) else f"{name}:latest"
        return ollama_models().find(tag) or open_models().find(name)
    return open_models().find(name) or ollama_models().find(name)


def _is_ollama_tag(name: str) -> bool:
    return ":" in names.plain_id(name) or name.lower().startswith(("ollama/", "ollama_chat/", "ollama:"))


def _from_genai_prices(name: str) -> Model | None:
    """A model that only genai-prices knows."""
    listing = find_listing(name)
    if listing is None:
        return None
    plain_id = names.plain_id(listing.info.id)
    model = _like_its_family(plain_id) or generic_model(plain_id)
    notes = [] if listing.info.context_window else [f"The window of {model.name} is unknown. Give it with -w."]
    if not hosted_model(model.name):
        notes.append(f"The vocabulary and framing of {model.name} are not known: {model.tokenizer} stands in.")
    return model._replace(window=listing.info.context_window, notes=(*model.notes, *notes))


def _like_its_family(plain_id: str) -> Model | None:
    family = guess_family(names.key(plain_id))
    return family_model(plain_id, family)._replace(exact=False) if family else hosted_model(plain_id)


def _unknown_model(name: str, default: str) -> Model:
    """A model with no window, counted like the family that its name suggests, or else like `default`."""
    plain_id = names.plain_id(name)
    like = DEFAULT_MODELS["anthropic"] if plain_id in CLAUDE_SIZES else default
    model = _like_its_family(plain_id) or _offline_model(like)
    note = f"{name} is not in the catalogue: sizes are estimated with {model.tokenizer}, and its window is unknown."
    unknown: dict[str, Any] = dict.fromkeys(("window", "long_window", "output_cap", "input_cap", "architecture"))
    return model._replace(name=name, exact=False, notes=(note,), limits=(), counts_like=model.name, **unknown)
