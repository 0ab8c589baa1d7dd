"""Merges what the tables say into the catalogue's lines, for refresh_catalogue.py."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from catalogue_files import OpenModel, identity
from catalogue_tables import Listing, Table

from ctxtui.models.architecture import Architecture
from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.rows import Row

# Tables round 131,072 to 128,000, and 1,048,576 to a million.
ROUNDING = 0.05
# Lists show the current general models of these families, and the open models that Ollama's most pulled ones hold.
LISTED = r"(gpt|o\d|claude|gemini|gemma|grok|deepseek|qwen|glm|kimi|minimax|mistral|codestral|llama)(?![a-z])"
SPECIALISED = (
    r"audio|image|live|omni|realtime|search|computer|robotics|-vl|\dv|cyber|daybreak|healthcare|law|rosalind"
    # Tiers, aliases and snapshots of a model that is listed.
    r"|chat|vibe|fast|highspeed|lightning|(flash|air|-)x$|5-code|coder$|mythos$|build-latest|large-4-0"
    r"|beta|exp|-\d{4}|\d\d-\d\d"
    # Old ones that litellm does not mark as such.
    r"|^(grok-[34](?!\.[3-9])|glm-4-|gemini-gemma)"
)


@dataclass
class Rows:
    """The lines of one file, and the keys that find them."""

    by_name: dict[str, Row] = field(default_factory=dict)
    name_by_key: dict[str, str] = field(default_factory=dict)

    def find(self, id: str) -> Row | None:
        name = next((self.name_by_key[key] for key in names.keys(id) if key in self.name_by_key), None)
        return self.by_name.get(name or "")

    def add(self, row: Row, *keys: str) -> None:
        self.by_name[row.name] = row
        for key in (names.key(row.name), *keys):
            self.name_by_key.setdefault(key, row.name)

    def finished(self, earlier: Iterable[Row]) -> list[Row]:
        """The lines with their keys, and then the `earlier` ones that nothing has replaced."""
        for row in earlier:
            if not self.find(row.name):
                self.add(row._replace(is_listed=False), *row.keys)
        if unused := set(self.name_by_key.values()) - set(self.by_name):
            raise SystemExit(f"overrides.toml has {', '.join(sorted(unused))}, which no table gives a window.")
        keys: dict[str, list[str]] = {name: [] for name in self.by_name}
        for key, name in self.name_by_key.items():
            keys[name].append(key)
        rows = [row._replace(keys=tuple(keys[name])) for name, row in self.by_name.items()]
        # Families come in the order of the tables' makers.
        families = list(dict.fromkeys(_family(row.name) for row in rows))
        return sorted(rows, key=lambda row: (families.index(_family(row.name)), _natural(row.name)))


class Catalogue:
    """Takes listings, best source first. The first to name a model gives its limits."""

    def __init__(self, open_models: dict[str, OpenModel], overrides: Table) -> None:
        self.open_models, self.overrides = open_models, overrides
        self.models, self.tags = Rows(), Rows()
        self.served: dict[tuple[str, str], Row] = {}
        self.shapes: dict[str, tuple[str, Architecture]] = {}
        self.seen: set[str] = set()
        for name, override in overrides.items():
            spellings = (name, *override.get("aliases", ()))
            index = self.tags if ":" in name else self.models
            index.name_by_key |= {names.key(spelling): name for spelling in spellings}

    def add_makers(self, listings: Iterable[Listing], is_leading: bool = False) -> None:
        """The leading table outranks a model's own file, and gives the window on each server."""
        for listing in sorted(listings, key=lambda each: (len(list(names.keys(each.id))), _natural(each.id))):
            key, known = _key(listing.id), self.models.find(listing.id)
            # Alibaba's API stretches its open models beyond what their files allow.
            is_own = is_leading and not (listing.server == "dashscope" and listing.is_open)
            if known is None:
                known = self._add_model(listing, is_own)
            elif key not in self.seen and key not in self.models.name_by_key and _is_other_snapshot(listing, known):
                known = _row(names.plain_id(listing.id), listing)._replace(is_listed=False)
                self.models.add(known)
            elif listing.window == known.window and not known.shape:
                caps = {cap: getattr(known, cap) or getattr(listing, cap) for cap in ("output_cap", "input_cap")}
                self.models.add(known := known._replace(**caps))
            if is_leading:
                self._add_served(listing, known)
            self.seen.add(key)

    def add_resellers(self, listings: Iterable[Listing], is_leading: bool = False) -> None:
        for listing in sorted(listings, key=lambda each: (len(each.id), each.id)):
            # A name that only adds to another, as with a faster tier, has a price of its own.
            is_renamed = listing.same_as and not _key(listing.id).startswith(identity(listing.same_as))
            known = self.models.find(listing.same_as if is_renamed else listing.id) or self.models.find(listing.id)
            # A lone word, such as "extract", is as likely to be the name of someone's deployment.
            if known is None and re.fullmatch(r"[^:]*[\d-][^:]*", names.plain_id(listing.id)):
                own = listing._replace(id=listing.same_as) if is_renamed else listing
                known = self._add_model(own._replace(is_current=False), is_own=False)
            if known and not self.models.find(listing.id):
                self.models.add(known, _shortest_key(listing.id))
            if known and is_leading:
                self._add_served(listing, known)

    def add_aliases(self, ids_by_alias: Mapping[str, str]) -> None:
        for alias, id in ids_by_alias.items():
            if re.search(r"\d", alias) and not self.models.find(alias) and (known := self.models.find(id)):
                self.models.add(known, _key(alias))

    def add_open_models(self, models: Iterable[OpenModel]) -> None:
        for model in models:
            if model.window and not self.models.find(model.id):
                self._add_model(Listing(model.id, model.window_source, model.window), is_own=False)

    def add_tags(self, listings: Iterable[Listing]) -> None:
        """A tag gets a line unless one with a shorter name, and the same window, stands for it."""
        for listing in sorted(listings, key=lambda each: len(list(names.keys(each.id)))):
            known = self.tags.find(listing.same_as or listing.id)
            if known and known.window == listing.window:
                if listing.id.endswith(":latest"):
                    self.tags.add(known, identity(listing.id))
                continue
            name = listing.same_as or listing.id.lower()
            if not known:
                name = self.tags.name_by_key.get(_key(name)) or _without_quantisation(name)
            is_default = listing.id.endswith(":latest")
            shape = self._shape_of(name, listing.window, is_default)
            row = Row(name, listing.window, listing.source, shape=shape, is_listed=listing.is_current and is_default)
            self.tags.add(row, *([identity(listing.id)] if is_default else []))
            if shape and listing.is_current and "-" not in name.partition(":")[2]:
                self.models.add(self.models.by_name[shape]._replace(is_listed=True))

    def _add_model(self, listing: Listing, is_own: bool) -> Row:
        overridden = (self.models.name_by_key.get(key) for key in names.keys(listing.id))
        name = next(filter(None, overridden), None) or _plain_name(listing.id)
        row = _row(name, listing)
        override = self.overrides.get(name, {})
        spellings = (name, listing.id, *override.get("aliases", ()))
        file = next(filter(None, (self.open_models.get(identity(each)) for each in spellings)), None)
        if file and file.window and not is_own:
            row = Row(name, file.window, file.window_source, is_listed=row.is_listed)
        if file and file.architecture:
            row = row._replace(shape=name)
            self.shapes[name] = file.architecture_source, file.architecture
        limits = {key: override[key] for key in ("window", "output_cap", "input_cap", "long_window") if key in override}
        if limits:
            file_window = file.window if file and "window" in limits else None
            row = row._replace(**limits, file_window=file_window, source=f"{row.source}+overrides")
        is_listed = row.is_listed and re.match(LISTED, name) and not re.search(SPECIALISED, name)
        row = row._replace(is_listed=bool(is_listed))
        self.models.add(row, _shortest_key(listing.id))
        return row

    def _add_served(self, listing: Listing, known: Row) -> None:
        key = _key(listing.id)
        is_free_tier = listing.id.endswith(":free")
        elsewhere = self.models.find(listing.id)
        differs = not _agrees(listing, known) or not elsewhere or elsewhere.name != known.name
        if listing.server and differs and not is_free_tier:
            row = _row(known.name, listing)._replace(is_listed=False, server=listing.server, keys=(key,))
            self.served.setdefault((listing.server, key), row)

    def _shape_of(self, tag: str, window: int, is_default: bool) -> str:
        """The model that a tag holds: its file has the same window, and its name starts as the tag's does.

        A family's default tag, such as phi4:14b, may also hold the model of the family's name.
        """
        if "model" in self.overrides.get(tag, {}):
            return self.models.by_name[self.overrides[tag]["model"]].shape
        starts = f"{identity(tag)}-"
        family = names.key(tag.partition(":")[0]) if is_default else None
        fitting = sorted(
            (
                row.name
                for row in self.models.by_name.values()
                if row.shape and (row.file_window or row.window) == window
                if f"{names.key(row.name)}-".startswith(starts) or names.key(row.name) == family
            ),
            key=len,
        )
        is_plain = len({self.shapes[name][1].layers for name in fitting}) == 1 or starts[:-1] in map(names.key, fitting)
        return fitting[0] if is_plain else ""


def _row(name: str, listing: Listing) -> Row:
    return Row(
        name, listing.window, listing.source, listing.output_cap, listing.input_cap, is_listed=listing.is_current
    )


def _key(id: str) -> str:
    return next(names.keys(id))


def _shortest_key(id: str) -> str:
    """A lone word would not do: `chat` is not OpenAI's chat-latest."""
    return [key for key in names.keys(id) if "-" in key or key == _key(id)][-1]


def _plain_name(id: str) -> str:
    """The shortest start of an id that means the same model. It keeps a word that the API needs, as in `-preview`."""
    name = re.sub(r"^meta-(?=llama)|^nvidia-", "", names.plain_id(id))
    words = name.split("-")
    starts = ("-".join(words[:count]) for count in range(1, len(words) + 1))
    short = next((start for start in starts if _shortest_key(start) == _shortest_key(name)), name)
    kept = re.match(r"-(preview|latest)\b", name.removeprefix(short))
    return short + kept[0] if kept and not name.startswith("claude") else short


def _without_quantisation(tag: str) -> str:
    return re.sub(r"-(i?q|fp|bf|int|nvfp|mxfp)\d\w*$", "", tag)


def _agrees(listing: Listing, row: Row) -> bool:
    """Some tables give the longest prompt as the window."""
    return any(abs(listing.window / size - 1) <= ROUNDING for size in (row.window, row.input_cap) if size)


def _is_other_snapshot(listing: Listing, row: Row) -> bool:
    """Whether a dated name has limits of its own. Tables disagree on caps, so those count only within one."""
    if not re.search(r"\d{4}|\d\d-\d\d|-preview", names.plain_id(listing.id).removeprefix(row.name)):
        return False
    has_own_cap = listing.output_cap and row.output_cap and abs(listing.output_cap / row.output_cap - 1) > ROUNDING
    has_own_window = not _agrees(listing, row) and listing.window != row.long_window
    return has_own_window or bool(has_own_cap and listing.source == row.source)


def _family(name: str) -> str:
    return "gpt-oss" if name.startswith("gpt-oss") else _natural(name)[0][0]


def _natural(name: str) -> list[tuple[str, float]]:
    """Sorts 8b before 70b."""
    return [(text, float(number or 0)) for text, number in re.findall(r"([a-z]*)-?(\d+(?:\.\d+)?)?", name.lower())]
