"""Finds the back end for a tokenizer's name."""

from functools import lru_cache
from pathlib import Path

from ctxtui.errors import CtxtuiError, InputError, suggestion
from ctxtui.models.paths import existing_path, is_hub_id, is_path
from ctxtui.models.tokenizers import builtin
from ctxtui.models.tokenizers.protocol import Tokenizer

TIKTOKEN = "tiktoken:"
# The encodings that only tiktoken has, which need no prefix.
TIKTOKEN_NAMES = ("gpt2", "r50k_base", "p50k_base", "p50k_edit", "o200k_harmony")


@lru_cache(maxsize=6)
def load_tokenizer(name: str, offline: bool = False) -> Tokenizer:
    """Load a built-in vocabulary, a tiktoken encoding, a file, a folder or a hub id's tokenizer."""
    if name in builtin.NAMES:
        return builtin.builtin_tokenizer(name)
    if name in TIKTOKEN_NAMES or name.startswith(TIKTOKEN):
        from ctxtui.models.tokenizers.ranks import named_encoding

        return named_encoding(name.removeprefix(TIKTOKEN), offline)
    if path := existing_path(name):
        return _from_file(path / "tokenizer.json" if path.is_dir() else path, name)
    if is_path(name):
        raise InputError("no such file or folder.", file=name)
    if is_hub_id(name):
        from ctxtui.models.hub_files import hub_tokenizer

        return _from_file(hub_tokenizer(name, offline), name)
    raise CtxtuiError(f"unknown tokenizer {name!r}.{suggestion(name, [*builtin.NAMES, *TIKTOKEN_NAMES])}")


def _from_file(path: Path, name: str) -> Tokenizer:
    try:
        with path.open("rb") as file:
            start = file.read(64)
        if start.startswith(b"GGUF") or path.suffix == ".gguf":
            from ctxtui.models.tokenizers.gguf import gguf_tokenizer

            return gguf_tokenizer(path)
        if start.lstrip().startswith(b"{") or path.suffix == ".json":
            from ctxtui.models.tokenizers.huggingface import tokenizer_file

            return tokenizer_file(path, name)
        from ctxtui.models.tokenizers.ranks import rank_file

        return rank_file(path)
    except OSError as error:
        raise InputError(f"{error.strerror}. Name a vocabulary with --tokenizer.", file=str(path)) from None
