"""Compares model names: the keys that all spellings of a name share, and a fuzzy search."""

import re
from collections.abc import Iterable, Iterator

LONG_SUFFIX = "[1m]"
REGIONS = ("us", "eu", "apac", "global", "jp", "au", "ca", "us-gov")
MAKERS = ("anthropic", "meta", "mistral", "deepseek", "qwen", "openai", "google", "amazon", "moonshot", "cohere")
# Libraries that put the provider before a colon.
PROVIDERS = (
    "openai", "openai-chat", "openai-responses", "azure", "anthropic", "google", "google-gla", "google-vertex",
    "google_genai", "google_vertexai", "bedrock", "groq", "mistralai", "openrouter", "ollama", "xai", "together",
)  # fmt: skip
ROUTES = ("free", "beta", "thinking", "nitro", "floor", "online", "extended", "exacto")
# Words at the end of a name that do not make it another model.
FILLERS = (
    "latest", "preview", "exp", "experimental", "instruct", "it", "hf", "gguf", "maas", "versatile", "instant",
    "specdec", "customtools", "qat",
)  # fmt: skip
# Dates, snapshot numbers and quantisations, as they are in a key.
STAMP = r"-(20\d\d-?[01]\d-?[0-3]\d|[01]\d-20\d\d|[01]\d-[0-3]\d|[01]\d[0-3]\d|2\d[01]\d|00\d|(i?q|fp|bf)-\d.*)$"


def plain_id(name: str) -> str:
    """The id as the model's maker spells it, without what clouds and routers put around it."""
    name = name.strip().lower().removesuffix(LONG_SUFFIX)
    head, _, rest = name.partition(":")
    if rest and head in PROVIDERS:
        return plain_id(rest)
    if head == "ft":
        return rest.partition(":")[0]
    name = name.rpartition("/")[2].partition(".ft-")[0].removeprefix("databricks-")
    head, _, route = name.rpartition(":")
    name = head if head and route in ROUTES else name
    head, _, rest = name.partition(".")
    maker, _, rest = (rest if head in REGIONS else name).partition(".")
    if maker in MAKERS and rest:
        name = re.sub(r"(?<!claude)-(v\d+|\d+(?=:))(:\w+)*$", "", rest)
        return f"deepseek-{name}" if maker == "deepseek" else name
    return re.sub(r"(-v\d)?@", "-", name).removesuffix("-default") if "@" in name else name


def key(name: str) -> str:
    """Equal for `claude-4.5-sonnet` and `claude-sonnet-4-5`, or `Llama-3.1-8B` and `llama3.1:8b`."""
    spaced = re.sub(r"[._: ]|(?<=[a-z])(?=\d)", "-", name.lower()).removeprefix("meta-")
    if not spaced.startswith("claude-"):
        return spaced
    return re.sub(r"^claude-(\d(?:-\d)?)-([a-z]+)", r"claude-\2-\1", spaced)


def keys(name: str) -> Iterator[str]:
    """The key of a name, then of what is left as each date or filler comes off its end."""
    rest = key(plain_id(name))
    while True:
        yield rest
        head, _, last = rest.rpartition("-")
        shorter = head if last in FILLERS else re.sub(STAMP, "", rest)
        if shorter in ("", rest):
            return
        rest = shorter


def fuzzy_search(query: str, names: Iterable[str]) -> list[str]:
    """The names that hold each word's letters in order, tightest first. Failing that, the near misses."""
    from difflib import get_close_matches

    words = [word for word in map(_letters, query.split()) if word]
    names = list(names)
    if not words:
        return [] if query.strip() else names
    gaps = {name: [_gap(word, _letters(name)) for word in words] for name in names}
    scores = {name: sum(filter(None, found)) for name, found in gaps.items() if None not in found}
    # If some names hold each word unbroken, leave out the looser matches.
    whole = {name: score for name, score in scores.items() if score < 1}
    best = whole or scores
    return sorted(best, key=best.__getitem__) or get_close_matches(query.lower(), names, n=5, cutoff=0.7)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _gap(word: str, name: str) -> float | None:
    """How many letters the tightest match skips, and a fraction more the later it starts."""
    gaps = []
    for start in (index for index, letter in enumerate(name) if letter == word[0]):
        end = start
        for letter in word[1:]:
            end = name.find(letter, end + 1)
            if end < 0:
                break
        else:
            gaps.append(end + 1 - start - len(word) + start / 1000)
    return min(gaps, default=None)
