"""Reads the catalogue's data: the table of hosted models, and the open ones."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.models.architecture import architecture_of
from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.families import family_model
from ctxtui.models.framing.hosted.families import hosted_model
from ctxtui.models.model import Model, differing
from ctxtui.transcript import Thread

DATA = Path(__file__).parent / "data"
OLLAMA = "@ollama"
"""Ends the name of a framing, where Ollama's template for the family is meant."""
OLLAMA_DEFAULT_WINDOW = 4096


Maker = Callable[[], Model]


class Shelf(NamedTuple):
    """Models that are built only when asked for."""

    by_name: dict[str, Maker]
    by_key: dict[str, Maker]

    def add(self, maker: Maker, name: str, *aliases: str) -> None:
        self.by_name[name] = maker
        self.by_key.update({names.key(spelling): maker for spelling in (name, *aliases)})
        if name.endswith(("-latest", "-preview", "-exp")):
            self.by_key.setdefault(names.key(name.rpartition("-")[0]), maker)

    def find(self, name: str) -> Model | None:
        return next((self.by_key[key]() for key in names.keys(name) if key in self.by_key), None)


@cache
def hosted_shelf() -> Shelf:
    shelf = Shelf({}, {})
    for line in (DATA / "hosted.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            name, *rest = line.split()
            shelf.add(partial(_hosted, name, *rest[:4]), name, *rest[4:])
    return shelf


@cache
def open_shelf() -> Shelf:
    shelf = Shelf({}, {})
    for name, entry in table("open.toml").items():
        shelf.add(partial(_open, name, entry), name, *entry.get("aliases", ()))
    return shelf


@cache
def ollama_shelf() -> Shelf:
    """What Ollama's library holds under each tag, for machines where the tag is not installed."""
    shelf = Shelf({}, {})
    for entry in table("open.toml").values():
        if tags := entry.get("ollama"):
            shelf.add(partial(_on_ollama, tags[0], entry), *tags)
    return shelf


def _hosted(name: str, *sizes: str) -> Model:
    window, output_cap, input_cap, long_window = (None if size == "-" else int(size) for size in sizes)
    model = hosted_model(name) or Model(name, None, "o200k_base", "openai", exact=False)
    return model._replace(name=name, window=window, output_cap=output_cap, input_cap=input_cap, long_window=long_window)


@cache
def table(file: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads((DATA / file).read_text("utf-8"))


def _open(name: str, entry: Mapping[str, Any]) -> Model:
    return family_model(name, entry["family"])._replace(
        **{key: entry[key] for key in ("window", "output_cap", "tokenizer", "exact") if key in entry},
        limits=differing(("model card", entry["window"]), ("model file", entry.get("file_window"))),
        architecture=architecture_of(entry["shape"]) if "shape" in entry else None,
    )


def _on_ollama(tag: str, entry: Mapping[str, Any]) -> Model:
    model = _open(tag, entry)
    window = entry.get("file_window", model.window)
    return served_by_ollama(model._replace(window=window, framing=model.framing + OLLAMA, exact=False))


def served_by_ollama(model: Model, num_ctx: int | None = None) -> Model:
    """Ollama's default window follows the machine's GPU, so without `num_ctx` the model's own stands."""
    stated: Sequence[tuple[str, int | None]] = model.limits or [("model file", model.window)]
    model = model._replace(reserve_counts=False)
    if num_ctx:
        window = min(num_ctx, model.window or num_ctx)
        return model._replace(window=window, window_is_set=True, limits=differing(("num_ctx", num_ctx), *stated))
    if not model.window or model.window <= OLLAMA_DEFAULT_WINDOW:
        return model
    return model._replace(limits=differing(("Ollama's default", OLLAMA_DEFAULT_WINDOW), *stated))


def as_served(model: Model, thread: Thread) -> Model:
    """A request to Ollama gets the default window, unless it or the installed model sets one."""
    on_ollama = bool(thread.calls) and thread.calls[-1].request.server == "ollama"
    if not on_ollama or thread.window or model.window_is_set or (model.window or inf) <= OLLAMA_DEFAULT_WINDOW:
        return model
    note = (
        f"No num_ctx, so Ollama's default window of {OLLAMA_DEFAULT_WINDOW:,} is assumed. "
        "A Modelfile, OLLAMA_CONTEXT_LENGTH or 24 GB of GPU memory raises it: give yours with -w."
    )
    return model._replace(window=OLLAMA_DEFAULT_WINDOW, long_window=model.window, notes=(note, *model.notes))
