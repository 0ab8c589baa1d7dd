"""The built-in models, read from the files in data/, and the windows that Ollama gives them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.models.architecture import architecture_of
from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.families import family_model, generic_model, guess_family
from ctxtui.models.framing.hosted.rules import hosted_model
from ctxtui.models.model import Model, differing_limits

DATA = Path(__file__).parent / "data"
OLLAMA = "@ollama"
"""The suffix of a framing that follows Ollama's template for the family."""
OLLAMA_DEFAULT_WINDOW = 4096


MakeModel = Callable[[], Model]


class ModelIndex(NamedTuple):
    """Finds models by any spelling of their names. Each is built once, when it is first asked for."""

    by_name: dict[str, MakeModel]
    by_key: dict[str, MakeModel]

    def add(self, make: MakeModel, name: str, *aliases: str) -> None:
        make = self.by_name[name] = cache(make)
        self.by_key.update({names.key(spelling): make for spelling in (name, *aliases)})
        if name.endswith(("-latest", "-preview", "-exp")):
            self.by_key.setdefault(names.key(name.rpartition("-")[0]), make)

    def find(self, name: str) -> Model | None:
        return next((self.by_key[key]() for key in names.keys(name) if key in self.by_key), None)


@cache
def hosted_models() -> ModelIndex:
    index = ModelIndex({}, {})
    for line in (DATA / "hosted.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            name, *rest = line.split()
            index.add(partial(_hosted_entry, name, *rest[:4]), name, *rest[4:])
    return index


@cache
def open_models() -> ModelIndex:
    index = ModelIndex({}, {})
    for name, entry in read_data("open.toml").items():
        index.add(partial(_open_entry, name, entry), name, *entry.get("aliases", ()))
    return index


@cache
def ollama_models() -> ModelIndex:
    """What Ollama's library holds under each tag, for machines where the tag is not installed."""
    index = ModelIndex({}, {})
    for entry in read_data("open.toml").values():
        if tags := entry.get("ollama"):
            index.add(partial(_ollama_entry, tags[0], entry), *tags)
    return index


def _hosted_entry(name: str, *sizes: str) -> Model:
    window, output_cap, input_cap, long_window = (None if size == "-" else int(size) for size in sizes)
    model = hosted_model(name) or generic_model(name)
    return model._replace(name=name, window=window, output_cap=output_cap, input_cap=input_cap, long_window=long_window)


@cache
def read_data(file: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads((DATA / file).read_text("utf-8"))


def _open_entry(name: str, entry: Mapping[str, Any]) -> Model:
    return family_model(name, entry["family"])._replace(
        **{key: entry[key] for key in ("window", "output_cap", "tokenizer", "exact") if key in entry},
        limits=differing_limits(("model card", entry["window"]), ("model file", entry.get("file_window"))),
        architecture=architecture_of(entry["shape"]) if "shape" in entry else None,
    )


def _ollama_entry(tag: str, entry: Mapping[str, Any]) -> Model:
    model = _open_entry(tag, entry)
    window = entry.get("file_window", model.window)
    return served_by_ollama(model._replace(window=window, framing=model.framing + OLLAMA, exact=False))


def served_by_ollama(model: Model, num_ctx: int | None = None) -> Model:
    """Apply `num_ctx`. Without it the model keeps its own window, since Ollama's default depends on the GPU."""
    stated: Sequence[tuple[str, int | None]] = model.limits or [("model file", model.window)]
    model = model._replace(reserve_counts=False)
    if num_ctx:
        window = min(num_ctx, model.window or num_ctx)
        return model._replace(window=window, window_is_set=True, limits=differing_limits(("num_ctx", num_ctx), *stated))
    if not model.window or model.window <= OLLAMA_DEFAULT_WINDOW:
        return model
    return model._replace(limits=differing_limits(("Ollama's default", OLLAMA_DEFAULT_WINDOW), *stated))


def with_go_template(model: Model) -> Model:
    """For a model that Ollama frames with a Go template. Our built-in framing is closer to it than the GGUF file's."""
    note = "Ollama frames messages with a template of its own, so sizes are estimates."
    if known := ollama_models().find(model.name):
        framing = known.framing
    elif not model.template and (family := guess_family(names.key(model.name))):
        framing = family + OLLAMA
    else:
        return model._replace(exact=False, notes=(*model.notes, note))
    return model._replace(framing=framing, template=None, keeps_thinking=False, exact=False, notes=(note,))


def with_ollamas_default(model: Model) -> Model:
    """A request to Ollama gets the default window, unless the installed model sets one."""
    if model.window_is_set or (model.window or inf) <= OLLAMA_DEFAULT_WINDOW:
        return model
    note = (
        f"No num_ctx, so Ollama's default window of {OLLAMA_DEFAULT_WINDOW:,} is assumed. "
        "A Modelfile, OLLAMA_CONTEXT_LENGTH or 24 GB of GPU memory raises it: give yours with -w."
    )
    return model._replace(
        window=OLLAMA_DEFAULT_WINDOW, window_is_assumed=True, long_window=model.window, notes=(note, *model.notes)
    )
