"""The vocabulary and framing that each family of open models uses, for counting with no download."""

from ctxtui.models.model import Model

# family: vocabulary, and whether that and our framing give the model's own tokens
FAMILIES = {
    "llama2": ("llama2", False),
    "llama3": ("llama3", True),
    "llama3.1": ("llama3", True),
    "llama4": ("o200k_base", False),
    "qwen2.5": ("qwen3", True),
    "qwen3": ("qwen3", True),
    "qwen3.5": ("qwen3", False),
    "gemma2": ("gemma2", True),
    "gemma3": ("gemma3", True),
    "gemma4": ("gemma4", True),
    "gemma4-large": ("gemma4", True),
    "mistral-v1": ("mistral_v1", False),
    "mistral-v3": ("mistral_v2", True),
    "mistral-nemo": ("mistral_v3", True),
    "mistral": ("mistral_v3", True),
    "deepseek-v3": ("deepseek_v3", True),
    "deepseek-v3.1": ("deepseek_v3", True),
    "deepseek-r1": ("deepseek_v3", True),
    "deepseek-v4": ("deepseek_v3", False),
    "gpt-oss": ("gpt_oss", True),
    "phi4": ("phi4", True),
    "smollm2": ("cl100k_base", False),
    "glm": ("glm4", False),
    "kimi": ("kimi_k2", False),
    "chatml": ("qwen3", False),
}
# A word in a name's key, and the family that it suggests. The first to match wins.
GUESSES = (
    ("gpt-oss", "gpt-oss"), ("deepseek-r-1", "deepseek-r1"), ("deepseek", "deepseek-v4"), ("llama-4", "llama4"),
    ("llama-2", "llama2"), ("codellama", "llama2"), ("llama", "llama3.1"), ("qwen-2", "qwen2.5"), ("qwen", "qwen3"),
    ("qwq", "qwen3"), ("gemma-2", "gemma2"), ("gemma-4", "gemma4"), ("gemma", "gemma3"), ("stral", "mistral"),
    ("xtral", "mistral"), ("phi-4", "phi4"), ("smollm", "smollm2"), ("glm", "glm"), ("kimi", "kimi"),
)  # fmt: skip


def family_model(name: str, family: str) -> Model:
    tokenizer, exact = FAMILIES[family]
    return Model(name, None, tokenizer, family, exact)


def guessed_family(key: str) -> str | None:
    return next((family for word, family in GUESSES if word in key), None)
