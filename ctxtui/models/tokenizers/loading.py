"""Finds the back end for a tokenizer's name."""

from functools import lru_cache

from ctxtui.errors import CtxtuiError, suggestion
from ctxtui.models.tokenizers import builtin
from ctxtui.models.tokenizers.protocol import Tokenizer


@lru_cache(maxsize=4)
def load_tokenizer(name: str, offline: bool = False) -> Tokenizer:
    if name in builtin.NAMES:
        return builtin.BuiltinTokenizer(name)
    raise CtxtuiError(f"unknown tokenizer {name!r}.{suggestion(name, builtin.NAMES)}")
