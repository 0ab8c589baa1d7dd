"""Reduces the many spellings of a model's name to keys that can be compared."""

import re
from collections.abc import Iterator

LONG_SUFFIX = "[1m]"
REGIONS = ("us", "eu", "apac", "global", "jp", "au", "ca", "us-gov")
MAKERS = ("anthropic", "meta", "mistral", "deepseek", "qwen", "openai", "google", "amazon", "moonshot", "cohere")
# Libraries that put the provider before a colon.
PROVIDERS = (
    "openai", "openai-chat", "openai-responses", "azure", "anthropic", "google", "google-gla", "google-vertex",
    "google_genai", "google_vertexai", "bedrock", "groq", "mistralai", "openrouter", "ollama", "xai", "together",
)  # fmt: skip
ROUTES = ("free", "beta", "thinking", "nitro", "floor", "online", "extended", "exacto")
# Words at the end of a name that leave the model as it is.
FILLERS = (
    "latest", "preview", "exp", "experimental", "instruct", "it", "hf", "gguf", "maas", "versatile", "instant",
    "specdec", "customtools", "qat",
)  # fmt: skip
# Dates, snapshot numbers and quantisations, as they are in a key.
STAMP = r"-(20\d\d-?[01]\d-?[0-3]\d|[01]\d-20\d\d|[01]\d-[0-3]\d|[01]\d[0-3]\d|2\d[01]\d|00\d|(i?q|fp|bf)-\d.*)$"


def own_id(name: str) -> str:
    """The id as the model's maker spells it, without what clouds and routers put around it."""
    name = name.strip().lower().removesuffix(LONG_SUFFIX)
    head, _, rest = name.partition(":")
    if rest and head in PROVIDERS:
        return own_id(rest)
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
    rest = key(own_id(name))
    while True:
        yield rest
        head, _, last = rest.rpartition("-")
        shorter = head if last in FILLERS else re.sub(STAMP, "", rest)
        if shorter in ("", rest):
            return
        rest = shorter
