"""The built-in models, from the lines in data/, and the windows that servers give them."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import inf

from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.families import family_model, generic_model
from ctxtui.models.catalogue.rows import DATA, Row, keys_of, parse_row, read_lines, read_shape
from ctxtui.models.framing.hosted.rules import hosted_model
from ctxtui.models.model import Model, WindowLimit, differing_limits

OLLAMA_DEFAULT_WINDOW = 4096


class ModelIndex:
    """Finds the lines of one file by any spelling of their names. A line is parsed only when it is asked for."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines

    def find(self, name: str) -> Row | None:
        # A command asks for a name or two, so a search costs less than a table of every key would.
        lines = (line for key in names.keys(name) for line in self._lines if key in line and key in keys_of(line))
        return next(map(parse_row, lines), None)

    @cached_property
    def rows(self) -> dict[str, Row]:
        return {row.name: row for row in map(parse_row, self._lines)}


@cache
def known_models() -> ModelIndex:
    return ModelIndex(read_lines(DATA / "models.txt"))


@cache
def ollama_tags() -> ModelIndex:
    """What Ollama's library holds under each tag, for machines where the tag is not installed."""
    return ModelIndex(read_lines(DATA / "ollama.txt"))


@cache
def served_by(server: str) -> ModelIndex:
    """The names that mean another model on this server, or that have other limits there."""
    return ModelIndex([line for line in read_lines(DATA / "served.txt") if line.endswith(f" server={server}")])


def find_model(name: str, server: str = "") -> Model | None:
    """The model with the limits that `server` gives it. Ollama's tags are not searched."""
    served = served_by(server).find(name) if server else None
    # A server's limits are for the name that it sells, not for another snapshot of that model.
    own = known_models().find(name)
    if served and own and own.name != served.name and names.key(names.plain_id(name)) not in served.keys:
        served = None
    if served is None:
        return model_of(own) if own else None
    model = model_of(known_models().find(served.name) or served)
    usual: Sequence[tuple[str, int | None]] = model.limits or [("the model", model.window)]
    return model._replace(
        window=served.window,
        output_cap=served.output_cap,
        input_cap=served.input_cap,
        limits=differing_limits((server, served.window), *usual),
    )


@cache
def model_of(row: Row) -> Model:
    """A line of models.txt, or of ollama.txt if its name is a tag."""
    is_tag = ":" in row.name
    model = like_its_family(row.shape if is_tag and row.shape else row.name)
    if model and is_tag:
        model = model._replace(exact=False)
    model = (model or of_no_family(row.name))._replace(
        name=row.name,
        window=row.window,
        output_cap=row.output_cap,
        input_cap=row.input_cap,
        long_window=row.long_window,
        limits=_card_and_file(row),
        architecture=read_shape(row.shape) if row.shape else None,
    )
    return served_by_ollama(model) if is_tag else model


def _card_and_file(row: Row) -> Sequence[WindowLimit]:
    """A tag's window is its file's, and its card is that of the model that it holds."""
    if ":" not in row.name:
        return differing_limits(("model card", row.window), ("model file", row.file_window))
    held = known_models().find(row.shape) if row.shape else None
    card = held.window if held and held.file_window else None
    return differing_limits(("model card", card), ("model file", row.window))


def like_its_family(plain_id: str) -> Model | None:
    """A model with no limits, which counts as its name suggests."""
    return hosted_model(plain_id) or family_model(plain_id)


def of_no_family(name: str) -> Model:
    model = generic_model(name)
    return model._replace(notes=(f"The vocabulary and framing of {name} are not known: {model.tokenizer} stands in.",))


def served_by_ollama(model: Model, num_ctx: int | None = None) -> Model:
    """Apply `num_ctx`. Without it the model keeps its own window, since Ollama's default depends on the GPU."""
    stated: Sequence[tuple[str, int | None]] = model.limits or [("model file", model.window)]
    model = model._replace(reserve_counts=False, server="ollama")
    if num_ctx:
        window = min(num_ctx, model.window or num_ctx)
        return model._replace(window=window, window_is_set=True, limits=differing_limits(("num_ctx", num_ctx), *stated))
    if not model.window or model.window <= OLLAMA_DEFAULT_WINDOW:
        return model
    return model._replace(limits=differing_limits(("Ollama's default", OLLAMA_DEFAULT_WINDOW), *stated))


def with_go_template(model: Model) -> Model:
    """For a model that Ollama frames with a Go template. Our built-in framing is closer to it than the GGUF file's."""
    note = "Ollama frames messages with a template of its own, so sizes are estimates."
    tag = ollama_tags().find(model.name)
    known = family_model((tag and tag.shape) or model.name) if tag or not model.template else None
    if known is None:
        return model._replace(exact=False, notes=(*model.notes, note))
    return model._replace(framing=known.framing, template=None, keeps_thinking=False, exact=False, notes=(note,))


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
