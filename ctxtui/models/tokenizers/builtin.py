"""The vocabularies that are installed with the program, and so need no network."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import compress, count, pairwise
from threading import Thread

import splintr

from ctxtui.models.tokenizers.by_words import ByWords, packed
from ctxtui.models.tokenizers.protocol import PARALLEL_CHARACTERS, Tokenizer

NAMES = (
    "o200k_base", "cl100k_base", "gpt_oss", "llama2", "llama3", "qwen3", "gemma2", "gemma3", "gemma4", "mistral_v1",
    "mistral_v2", "mistral_v3", "deepseek_v3", "glm4", "kimi_k2", "phi4", "olmo2", "kimi_k3", "codellama",
)  # fmt: skip
# The special tokens that our framings use and splintr does not list.
EXTRA_MARKERS = {
    "gemma2": {"<start_of_turn>": 106, "<end_of_turn>": 107},
    "gemma3": {"<start_of_turn>": 105, "<end_of_turn>": 106},
    "gemma4": {
        "<|tool>": 46, "<tool|>": 47, "<|tool_call>": 48, "<tool_call|>": 49, "<|tool_response>": 50,
        "<tool_response|>": 51, '<|"|>': 52, "<|think|>": 98, "<|channel>": 100, "<channel|>": 101, "<|turn>": 105,
        "<turn|>": 106,
    },
    "mistral_v3": {"[SYSTEM_PROMPT]": 17, "[/SYSTEM_PROMPT]": 18},
}  # fmt: skip
SENTENCEPIECE = ("llama2", "codellama", "gemma2", "gemma3", "gemma4", "mistral_v1", "mistral_v2")
# Gemma 4 gives ordinary text the ids that Gemma 3 does, whose vocabulary loads in an eighth of the time.
LOADED_AS = {"gemma4": "gemma3"}
# Of these vocabularies' tokens, only Gemma's "> </" runs on from one word into the next.
JOINING = ">"
# A forked process has none of splintr's threads, and a batch would wait for them for ever.
PROCESS_WITH_THREADS = os.getpid()
ID_BYTES = 4
GEMMA_CONTROLS = ("<start_of", "<end_of", "<unused", "<mask>", "<2mass>", "[@BOS@]", "[multimodal]", "[toxicity")


class BuiltinTokenizer(Tokenizer):
    size: int
    _parallel_characters = PARALLEL_CHARACTERS

    def __init__(self, name: str) -> None:
        self.name, self.size = name, splintr.base_vocab_size(name)
        self._vocabulary = splintr.Tokenizer.from_pretrained(LOADED_AS.get(name, name))

    def token_bytes(self, id: int) -> bytes:
        return self._vocabulary.decode_token_bytes(id)

    def encode_packed(self, texts: Sequence[str]) -> list[bytes]:
        vocabulary = self._vocabulary
        # The quick calls parse special tokens, so a text that may hold one takes the slow call.
        special = list(compress(count(), map(self._special_start.search, texts)))
        # Python would keep the UTF-8 that splintr asks for beside a text, for as long as that lives. So it gets a copy.
        plain = [text if text.isascii() else text.encode().decode() for text in texts]
        for index in special:
            plain[index] = ""
        if sum(map(len, plain)) < self._parallel_characters or os.getpid() != PROCESS_WITH_THREADS:
            rows = list(map(vocabulary.encode_flat, plain))
        else:
            # This uses every core, and releases the GIL.
            flat, cuts = vocabulary.encode_batch_flat(plain)
            rows = [flat[start * ID_BYTES : end * ID_BYTES] for start, end in pairwise(memoryview(cuts).cast("Q"))]
        for index in special:
            rows[index] = packed(vocabulary.encode_ordinary(texts[index]))
        return rows

    @cached_property
    def markers(self) -> Mapping[str, int]:
        # Past the model's own ids, splintr adds tokens that no model has.
        own = {spelling: id for spelling, id in self._vocabulary.special_tokens().items() if id < self.size}
        return own | EXTRA_MARKERS.get(self.name, {})

    @cached_property
    def _special_start(self) -> re.Pattern[str]:
        """Matches wherever a special token might start. Only `encode_ordinary` reads one as text, and it is slower."""
        tokens = [*self._vocabulary.special_tokens(), *(GEMMA_CONTROLS if self.name.startswith("gemma") else ())]
        starts = sorted({re.escape(token[:5]) for token in tokens})
        # Gemma 2 and 3 read an HTML tag as one token, which `encode_ordinary` would split. Gemma 4 splits it.
        return re.compile("|".join([*starts, "</?[a-z]"] if self.name == "gemma4" else starts))


class ByteLevel(BuiltinTokenizer):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        # The first unfamiliar word makes splintr build its merge tables, for 90 ms. Start that in the background.
        building = Thread(target=self._vocabulary.encode_batch_flat, args=(["Qzxvjk"],))
        building.start()
        if hasattr(os, "register_at_fork"):
            # A process that is forked meanwhile would wait for them for ever.
            os.register_at_fork(before=building.join)

    def encode(self, text: str) -> list[int]:
        return self._vocabulary.encode_ordinary(self._normalized(text))

    def encode_all(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        return [memoryview(ids).cast("I") for ids in self.encode_packed(list(map(self._normalized, texts)))]

    def spelt(self, ids: Sequence[int]) -> bytes:
        return self._vocabulary.decode_bytes(ids)

    def _normalized(self, text: str) -> str:
        return unicodedata.normalize("NFC", text) if self.name == "qwen3" else text


class SentencePiece(BuiltinTokenizer, ByWords):
    # It is ten times as slow, so threads pay that much sooner.
    _parallel_characters = PARALLEL_CHARACTERS // 10

    def __init__(self, name: str) -> None:
        BuiltinTokenizer.__init__(self, name)
        ByWords.__init__(self, adds_space=not name.startswith("gemma"), joining=JOINING)


@lru_cache(maxsize=6)
def builtin_tokenizer(name: str) -> Tokenizer:
    return SentencePiece(name) if name in SENTENCEPIECE else ByteLevel(name)
