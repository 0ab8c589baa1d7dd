"""The vocabulary in a GGUF header."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import splintr

from ctxtui.errors import InputError
from ctxtui.models.gguf_header import read_header
from ctxtui.models.tokenizers.by_words import ByWords, before_inner_spaces, packed
from ctxtui.models.tokenizers.protocol import Tokenizer

CONTROL, USER_DEFINED = 3, 4
CJK = "[一-龥ࠀ-一가-퟿]+"
# The patterns that split text into words, by the name that a header gives in `tokenizer.ggml.pre`.
SPLITS = {
    ("gpt-2", "phi-2", "mpt", "olmo", "jais", "roberta-bpe", "granite-docling"): [splintr.GPT2_PATTERN],
    ("llama3", "llama-v3", "llama-bpe", "falcon3", "dbrx", "smaug-bpe", "glm4", "chatglm-bpe", "lfm2"): [
        splintr.LLAMA3_PATTERN
    ],
    ("qwen2", "deepseek-r1-qwen", "stablelm2", "hunyuan"): [splintr.QWEN2_PATTERN],
    ("qwen35",): [splintr.QWEN35_PATTERN],
    ("gpt-4o", "llama4", "minimax-m2"): [splintr.O200K_BASE_PATTERN],
    ("tekken", "pixtral"): [splintr.MISTRAL_V3_PATTERN],
    ("smollm", "starcoder", "refact", "command-r", "codeshell", "exaone"): [r"\p{N}", splintr.GPT2_PATTERN],
    ("deepseek-coder",): ["[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", CJK, r"\p{N}"],
    ("deepseek-v3",): [
        r"\p{N}{1,3}",
        "[一-龥぀-ゟ゠-ヿ]+",
        r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
        r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    ],
}
# These take a word that is in the vocabulary whole, whatever the merges say.
WHOLE_WORDS = ("llama3", "llama-v3", "llama-bpe", "falcon3", "tekken", "pixtral", "lfm2")


class SentencePiece(ByWords):
    def __init__(self, name: str, header: Mapping[str, Any]) -> None:
        self.name = name
        tokens, scores = header["tokenizer.ggml.tokens"], header.get("tokenizer.ggml.scores")
        self.markers, self.size = _markers(header), len(tokens)
        self._tokens: Sequence[str] = tokens
        adds_space = bool(header.get("tokenizer.ggml.add_space_prefix", True))
        # splintr always starts a text with a space. Where the model does not, a character that merges with nothing
        # takes that space, and both come off again.
        self._lead = "" if adds_space else "\0"
        marker_ids = set(self.markers.values())
        ordinary = [f"\0{id}\0" if id in marker_ids else token for id, token in enumerate(tokens)]
        self._vocabulary = splintr.SpmTokenizer(ordinary, scores or [0.0] * len(tokens))
        self._skipped = len(self._vocabulary.encode_ordinary(self._lead))
        super().__init__(adds_space=adds_space, joining=before_inner_spaces(tokens))

    def encode_packed(self, texts: Sequence[str]) -> list[bytes]:
        return [packed(self._vocabulary.encode_ordinary(self._lead + text)[self._skipped :]) for text in texts]

    def token_bytes(self, id: int) -> bytes:
        return self._vocabulary.decode_token_bytes(id) or self._tokens[id].encode()

    @property
    def strips(self) -> Mapping[str, tuple[bool, bool]]:
        """Phi-3's markers swallow the white space after them, which its header does not say."""
        phi = "<|assistant|>" in self.markers and "<|placeholder1|>" in self.markers
        return {marker: (False, True) for marker in self.markers if phi and marker not in ("<s>", "<|endoftext|>")}


def gguf_tokenizer(path: Path) -> Tokenizer:
    header = read_header(path)
    kind, tokens = header.get("tokenizer.ggml.model"), header.get("tokenizer.ggml.tokens")
    if not tokens or kind not in ("llama", "gpt2", "gemma4"):
        cause = f"its vocabulary is of a kind that cannot be read ({kind!s:.40})" if tokens else "it has no vocabulary"
        raise InputError(f"{cause}. Name one with --tokenizer.", file=str(path))
    try:
        return SentencePiece(str(path), header) if kind == "llama" else _bpe_tokenizer(str(path), header)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"its vocabulary is damaged ({error!s:.80}). Download it again.", file=str(path)) from None


def split_patterns(header: Mapping[str, Any]) -> Sequence[str] | None:
    """None where a byte-level vocabulary names no rule that we know."""
    if header.get("tokenizer.ggml.model") != "gpt2":
        return ()
    return next((splits for rules, splits in SPLITS.items() if header.get("tokenizer.ggml.pre") in rules), None)


def _markers(header: Mapping[str, Any], blank: bool = False) -> dict[str, int]:
    """The tokens that are matched whole, ahead of merging. `blank` includes runs of white space."""
    typed = zip(header["tokenizer.ggml.tokens"], header.get("tokenizer.ggml.token_type", ()), strict=False)
    return {
        token: id
        for id, (token, kind) in enumerate(typed)
        if kind in (CONTROL, USER_DEFINED) and (blank or token.strip(" \t\n▁"))
    }


def _bpe_tokenizer(name: str, header: Mapping[str, Any]) -> Tokenizer:
    """Describe the header's vocabulary as a tokenizer.json, and load that."""
    from ctxtui.models.tokenizers.huggingface import JsonTokenizer

    splits, is_byte_level = split_patterns(header), header["tokenizer.ggml.model"] == "gpt2"
    vocabulary = {token: id for id, token in enumerate(header["tokenizer.ggml.tokens"])}
    pairs = map(_merge_pair, header["tokenizer.ggml.merges"])
    kinds = header.get("tokenizer.ggml.token_type", ())
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    steps = [
        {"type": "Split", "pattern": {"Regex": split}, "behavior": "Isolated", "invert": False}
        for split in splits or [splintr.LLAMA3_PATTERN]
    ]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    description = {
        "version": "1.0",
        "added_tokens": [
            {"id": id, "content": token, "special": kinds[id] == CONTROL, **flags}
            for token, id in _markers(header, blank=is_byte_level).items()
        ],
        "normalizer": None if is_byte_level else {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*steps, byte_level]} if is_byte_level else None,
        "decoder": byte_level if is_byte_level else None,
        "model": {
            "type": "BPE",
            "vocab": vocabulary,
            "merges": [pair for pair in pairs if all(part in vocabulary for part in (*pair, "".join(pair)))],
            "byte_fallback": not is_byte_level,
            "ignore_merges": header.get("tokenizer.ggml.pre") in WHOLE_WORDS,
        },
    }
    return JsonTokenizer(name, json.dumps(description), exact=splits is not None)


def _merge_pair(merge: str) -> tuple[str, str]:
    """A merge is two tokens with a space between them. The first may itself start with a space."""
    space = merge.index(" ", 1)
    return merge[:space], merge[space + 1 :]
