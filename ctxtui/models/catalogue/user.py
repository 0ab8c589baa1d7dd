"""The models that a user adds, in models.toml in their config folder."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.errors import CtxtuiError, InputError, suggestion
from ctxtui.models.architecture import architecture_of
from ctxtui.models.catalogue.prices import Price, Rates
from ctxtui.models.model import Model
from ctxtui.models.paths import existing_path
from ctxtui.settings import config_folder
from ctxtui.units import parse_tokens

SIZES = ("window", "long_window", "output_cap", "input_cap")
TYPES: dict[str, tuple[type, str]] = {
    "like": (str, "a model's name"),
    "tokenizer": (str, "a tokenizer's name or path"),
    "reserve_counts": (bool, "true or false"),
    "keeps_thinking": (bool, "true or false"),
    "price": (dict, "a table of rates"),
    "shape": (dict, "a table of sizes"),
}
SHAPE_KEYS = (
    "layers", "heads", "kv_heads", "key_dim", "value_dim", "hidden", "feed_forward", "parameters", "active_parameters",
    "span", "global_every", "sliding_key_dim", "sliding_value_dim", "sliding_kv_heads", "shared_layers", "latent_dim",
    "conv_kernel", "state_inner", "state_size", "state_groups", "vocabulary",
)  # fmt: skip


class UserModel(NamedTuple):
    """One checked entry of models.toml."""

    name: str
    entry: Mapping[str, Any]
    file: Path
    line: int

    @property
    def price(self) -> Price | None:
        return Price(Rates(**self.entry["price"]), seller=self.file.name) if "price" in self.entry else None

    def model(self, find: Callable[[str], Model]) -> Model:
        """Apply the entry to its base model: what `find` gives for `like`, or else for the entry's own name."""
        try:
            base = find(self.entry.get("like", self.name))
        except CtxtuiError as error:
            cause = str(error) if "like" in self.entry else 'say which model it counts like, as in like = "gpt-4o".'
            raise InputError(f"{self.name}: {cause}", self.line, file=str(self.file)) from None
        changes: dict[str, Any] = {key: parse_tokens(self.entry[key]) for key in SIZES if key in self.entry}
        changes |= {key: self.entry[key] for key in ("reserve_counts", "keeps_thinking") if key in self.entry}
        if "window" in changes:
            base = base._replace(input_cap=None, long_window=None, limits=(), notes=(), window_is_set=True)
        if tokenizer := self.entry.get("tokenizer"):
            beside = existing_path(tokenizer if tokenizer.startswith("~") else str(self.file.parent / tokenizer))
            changes |= {"tokenizer": str(beside or tokenizer), "exact": False, "tokenizer_stands_in": False}
        if "shape" in self.entry:
            changes["architecture"] = architecture_of(self.entry["shape"])
        return base._replace(name=self.name, counts_like=base.name, **changes)


def user_file() -> Path:
    return config_folder() / "models.toml"


def user_models() -> Mapping[str, UserModel]:
    """By lower-case name. The file is read each time, so that an edit shows without a restart."""
    file = user_file()
    if not existing_path(str(file)):
        return {}
    try:
        return _models_in(file.read_text("utf-8-sig"), file)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}.", file=str(file)) from None


@lru_cache(maxsize=1)
def _models_in(text: str, file: Path) -> Mapping[str, UserModel]:
    """Each subagent and each log looks its model up."""
    import tomllib

    models = {}
    for name, entry in tomllib.loads(text).items():
        header = re.search(rf"^[ \t]*\[?[ \t]*[\"']?{re.escape(name)}[\"']?[ \t]*[].=]", text, re.MULTILINE)
        line = text.count("\n", 0, header.start()) + 1 if header else 0
        try:
            _check(entry)
        except CtxtuiError as error:
            raise InputError(f"{name}: {error}", line, file=str(file)) from None
        models[name.lower()] = UserModel(name, entry, file, line)
    return models


def _check(entry: Any) -> None:
    if not isinstance(entry, dict):
        raise CtxtuiError('each model is a table. Start it with a line such as ["my-model"].')
    for key, value in entry.items():
        if key in SIZES:
            if not parse_tokens(value):
                raise CtxtuiError(f"{key} must be more than 0.")
        elif key not in TYPES:
            fix = " Put a name with a dot in quotes." if isinstance(value, dict) else ""
            raise CtxtuiError(f"unknown key {key!r}.{suggestion(key, [*SIZES, *TYPES]) or fix}")
        elif not isinstance(value, TYPES[key][0]):
            raise CtxtuiError(f"{key} must be {TYPES[key][1]}.")
    if "price" in entry:
        _check_numbers("price", entry["price"], Rates._fields, needed=("input",))
    if "shape" in entry:
        _check_numbers("shape", entry["shape"], SHAPE_KEYS, needed=("layers", "heads", "kv_heads", "key_dim"))


def _check_numbers(table: str, numbers: Mapping[str, Any], known: tuple[str, ...], needed: tuple[str, ...]) -> None:
    for key, value in numbers.items():
        if key not in known:
            raise CtxtuiError(f"unknown key {key!r} in {table}.{suggestion(key, known)}")
        if table == "shape" and not key.endswith("parameters"):
            least = 1 if key in needed else 0
            if type(value) is not int or not least <= value < 1e6:
                raise CtxtuiError(f"{table}.{key} must be a whole number, {least} or more.")
        elif type(value) not in (int, float) or not 0 <= value < 1e15:
            raise CtxtuiError(f"{table}.{key} must be a number, 0 or more.")
    if missing := [key for key in needed if key not in numbers]:
        raise CtxtuiError(f"{table} needs {', '.join(missing)}.")
