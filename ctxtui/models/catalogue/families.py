"""The vocabulary and framing that each family of open models uses, for counting with no download."""

from typing import NamedTuple

from ctxtui.models.model import Model


class Family(NamedTuple):
    tokenizer: str
    dialects: str
    """The module in framing/dialects that frames it."""
    exact: bool = True
    """Whether this vocabulary and dialect give the model's own tokens."""


FAMILIES = {
    "llama2": Family("llama2", "mistral", exact=False),
    "llama3": Family("llama3", "llama"),
    "llama3.1": Family("llama3", "llama"),
    "llama3.2": Family("llama3", "llama"),
    "llama4": Family("o200k_base", "llama", exact=False),
    "qwen2.5": Family("qwen3", "chatml"),
    "qwen3": Family("qwen3", "chatml"),
    "qwen3.5": Family("qwen3", "chatml", exact=False),
    "gemma2": Family("gemma2", "gemma"),
    "gemma3": Family("gemma3", "gemma"),
    "gemma4": Family("gemma4", "gemma"),
    "gemma4-large": Family("gemma4", "gemma"),
    "mistral-v1": Family("mistral_v1", "mistral", exact=False),
    "mistral-v3": Family("mistral_v2", "mistral"),
    "mistral-nemo": Family("mistral_v3", "mistral"),
    "mistral": Family("mistral_v3", "mistral"),
    "deepseek-v3": Family("deepseek_v3", "deepseek"),
    "deepseek-v3.1": Family("deepseek_v3", "deepseek"),
    "deepseek-r1": Family("deepseek_v3", "deepseek"),
    "deepseek-v4": Family("deepseek_v3", "deepseek", exact=False),
    "gpt-oss": Family("gpt_oss", "harmony"),
    "phi3": Family("llama2", "chatml", exact=False),
    "phi4-mini": Family("o200k_base", "chatml", exact=False),
    "olmo2": Family("olmo2", "chatml", exact=False),
    "phi4": Family("phi4", "chatml"),
    "smollm2": Family("cl100k_base", "chatml", exact=False),
    "glm": Family("glm4", "chatml", exact=False),
    "kimi": Family("kimi_k2", "chatml", exact=False),
    "chatml": Family("qwen3", "chatml", exact=False),
}
# A word in a name's key, and the family that it suggests. The first to match wins.
GUESSES = (
    ("gpt-oss", "gpt-oss"), ("deepseek-r-1", "deepseek-r1"), ("deepseek", "deepseek-v4"), ("llama-4", "llama4"),
    ("llama-2", "llama2"), ("codellama", "llama2"), ("llama", "llama3.1"), ("qwen-2", "qwen2.5"), ("qwen", "qwen3"),
    ("qwq", "qwen3"), ("gemma-2", "gemma2"), ("gemma-4", "gemma4"), ("gemma", "gemma3"), ("stral", "mistral"),
    ("xtral", "mistral"), ("phi-4-mini", "phi4-mini"), ("phi-4", "phi4"), ("phi-3", "phi3"),
    ("olmo", "olmo2"), ("smollm", "smollm2"), ("glm", "glm"), ("kimi", "kimi"),
)  # fmt: skip


def family_model(name: str, family: str) -> Model:
    tokenizer, _, exact = FAMILIES[family]
    return Model(name, None, tokenizer, family, exact)


def generic_model(name: str) -> Model:
    """A model of no known family, whose sizes are estimated as GPT-4o's."""
    return Model(name, None, "o200k_base", "openai", exact=False)


def guess_family(key: str) -> str | None:
    return next((family for word, family in GUESSES if word in key), None)
