"""Compares model names: the keys that all spellings of a name share, and a fuzzy search."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

LONG_SUFFIX = "[1m]"
# Bedrock writes a region and a maker before the name.
REGIONS = ("us", "eu", "apac", "global", "jp", "au", "ca", "in", "us-gov")
MAKERS = (
    "anthropic", "meta", "mistral", "deepseek", "qwen", "openai", "google", "amazon", "moonshot", "moonshotai",
    "cohere", "minimax", "zai", "xai", "nvidia", "writer", "ai21",
)  # fmt: skip
# Libraries that put the provider before a colon.
PROVIDERS = (
    "openai", "openai-chat", "openai-responses", "azure", "anthropic", "google", "google-gla", "google-vertex",
    "google_genai", "google_vertexai", "bedrock", "groq", "mistralai", "openrouter", "ollama", "xai", "together",
)  # fmt: skip
ROUTES = ("free", "beta", "thinking", "nitro", "floor", "online", "extended", "exacto")
# The rest are patterns for the end of a key. These say how any model is packed or served, not which it is.
PACKING = (
    r"-(latest|hf|gguf|mlx|maas|cloud|qat|awq|gptq|\d+bit|tput|(?<=instruct-)turbo"
    r"|(?<=\db-)(versatile|instant|specdec|fast|8192|32768)"
    r"|(i?q|fp|bf|int|nvfp|mxfp)-\d+(-(\d|k|x*[sml]))*)$"
)
# A plain name means the chat model, but GPT-3.5 and Qwen 3 have an Instruct model beside another of the same name.
CHAT = r"-(instruct|it)$"
HAS_OWN_INSTRUCT = r"gpt-3|qwen-3-(?!\d-\d+(-\d)?b)"
DATE = r"-20(\d\d)-?([01]\d)-?([0-3]\d)$"
# OpenAI, Anthropic and Google name a model's snapshots so. For other makers, such a stamp marks a new model.
SNAPSHOT = r"-(preview|exp|experimental|customtools|[01]\d-20\d\d|[01]\d-?[0-3]\d|00\d)$"
HAS_SNAPSHOTS = r"gpt-(?!oss)|chatgpt-|o-\d|codex-|computer-use|claude-|gemini-"


@lru_cache(maxsize=4096)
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
        name = re.sub(r"(?<!claude)-(v1|v?\d+(:\w+)+)$", "", rest)
        name = f"deepseek-{name}" if maker == "deepseek" else name
    return re.sub(r"(-v\d)?@", "-", name).removesuffix("-default") if "@" in name else name


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Equal for `claude-4.5-sonnet` and `claude-sonnet-4-5`, or `Llama-3.1-8B` and `llama3.1:8b`."""
    spaced = re.sub(r"[._: ]|(?<=[a-z])(?=\d)", "-", name.lower()).removeprefix("meta-")
    # Azure leaves the point out of 3.5, and Fireworks writes it as a p.
    spaced = re.sub(r"(?<=\d)p-(?=\d)", "-", spaced.replace("gpt-35-", "gpt-3-5-")).replace("llama-v-", "llama-")
    if not spaced.startswith("claude-"):
        return spaced
    return re.sub(r"^claude-(\d(?:-\d)?)-([a-z]+)", r"claude-\2-\1", spaced)


def keys(name: str) -> Iterator[str]:
    """The key of a name, then of what is left as each ending that does not make it another model comes off."""
    rest = key(plain_id(name))
    endings = [PACKING, DATE]
    if not re.match(HAS_OWN_INSTRUCT, rest):
        endings.append(CHAT)
    has_snapshots = re.match(HAS_SNAPSHOTS, rest)
    if has_snapshots:
        endings.append(SNAPSHOT)
    while rest:
        yield rest
        ending = next(filter(None, (re.search(pattern, rest) for pattern in endings)), None)
        if ending is None:
            return
        rest = rest[: ending.start()]
        if ending.re.pattern == DATE and not has_snapshots:
            # A router's date may be that of a version which its maker stamps 0731 or 2607.
            year, month, day = ending.groups()
            yield from (f"{rest}-{month}{day}", f"{rest}-{year}{month}")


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


def holds_words(name: str, query: str) -> bool:
    return all(_letters(word) in _letters(name) for word in query.split())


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
