import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from ctxtui.errors import CtxtuiError
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.models.catalogue.lookup import chosen_model
from ctxtui.models.token_counter import token_counter_for
from ctxtui.models.tokenizers.huggingface import byte_alphabet
from ctxtui.models.tokenizers.loading import load_tokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class LaidOutRequest:
    """A request, laid out for a model."""

    def __init__(self, model, messages, **body):
        parser = Parser("test", None, Overrides(), None)
        parser.feed_value({"messages": messages, **body})
        thread = parser.transcript(whole=True).conversations[0]
        self.blocks, self.request = thread.blocks, thread.calls[-1].request
        self.counter = token_counter_for(chosen_model(str(model)) if isinstance(model, str | Path) else model)
        self.pieces = self.counter.lay_out(self.blocks, self.request)
        self.total = sum(piece.tokens for piece in self.pieces)
        self.text = "".join(piece.text for piece in self.pieces)
        self.tokens = [token for piece in self.pieces for token in self.counter.spell(piece)]
        self.ids = [token.id for token in self.tokens]

    def of(self, block, form=None):
        return "".join(piece.text for piece in self.pieces if piece.block == block and form in (None, piece.form))


@pytest.fixture
def laid_out():
    return LaidOutRequest


@pytest.fixture
def smollm2():
    """The folder in the hub's cache that holds SmolLM2's own files."""
    try:
        chosen_model(SMOL)
        load_tokenizer(SMOL)
    except CtxtuiError as error:
        pytest.skip(f"the hub is out of reach: {error}")
    from huggingface_hub import try_to_load_from_cache

    return Path(try_to_load_from_cache(SMOL, "config.json")).parent


@pytest.fixture
def reference():
    """Asks a maker's own package. It may live in another Python, which REFERENCE_PYTHON names."""

    def ask(package, **job):
        python = os.environ.get("REFERENCE_PYTHON", sys.executable)
        probe = f"import importlib.util as u; raise SystemExit(u.find_spec({package!r}) is None)"
        if subprocess.run([python, "-c", probe]).returncode:
            pytest.skip(f"{package} is not installed; REFERENCE_PYTHON names a Python that has it")
        script, job = Path(__file__).with_name("reference.py"), json.dumps({"package": package, **job})
        done = subprocess.run([python, "-P", script], input=job, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return ask


@pytest.fixture
def tiny_tokenizer():
    """A made-up byte-level tokenizer.json: a token for each byte, three merges and two markers."""
    tokens = [*byte_alphabet(), "hi", "Ġhi", "ĊĊ"]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": id, "content": marker, "special": True, **flags}
            for id, marker in enumerate(("<|open|>", "<|end|>"), len(tokens))
        ],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {
            "type": "BPE",
            "vocab": {token: id for id, token in enumerate(tokens)},
            "merges": [["h", "i"], ["Ġ", "hi"], ["Ċ", "Ċ"]],
        },
    }


@pytest.fixture
def model_folder(tmp_path, tiny_tokenizer):
    """Makes the folder of a made-up model with this template."""

    def make(template=None, tokenizer=tiny_tokenizer, **config):
        folder = tmp_path / f"model{len(list(tmp_path.glob('model*')))}"
        folder.mkdir()
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        (folder / "config.json").write_text(json.dumps({"max_position_embeddings": 2048, **config}))
        (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template, "eos_token": "<|end|>"}))
        return folder

    return make


@pytest.fixture
def gguf_bytes(tiny_tokenizer):
    """Makes the header of a made-up GGUF model. Its keys are given with __ for a dot."""

    def packed(value):
        if isinstance(value, list):
            return 9, struct.pack("<IQ", packed(value[0])[0], len(value)) + b"".join(packed(each)[1] for each in value)
        if isinstance(value, str):
            return 8, struct.pack("<Q", len(value.encode())) + value.encode()
        kind, code = {bool: (7, "?"), int: (4, "I"), float: (6, "f")}[type(value)]
        return kind, struct.pack(f"<{code}", value)

    def make(**changes):
        vocabulary = list(tiny_tokenizer["model"]["vocab"])
        entries = {
            "general.architecture": "toy",
            "toy.context_length": 32768,
            "toy.block_count": 4,
            "toy.embedding_length": 64,
            "toy.attention.head_count": 4,
            "toy.attention.head_count_kv": 2,
            "tokenizer.ggml.model": "gpt2",
            "tokenizer.ggml.pre": "gpt-2",
            "tokenizer.ggml.tokens": [*vocabulary, "<|open|>", "<|end|>"],
            "tokenizer.ggml.token_type": [1] * len(vocabulary) + [3, 3],
            "tokenizer.ggml.merges": [" ".join(pair) for pair in tiny_tokenizer["model"]["merges"]],
            "tokenizer.chat_template": "{% for m in messages %}<|open|>{{ m.content }}<|end|>{% endfor %}<|open|>",
        } | {key.replace("__", "."): value for key, value in changes.items()}
        data = b"GGUF" + struct.pack("<IQQ", 3, 1, len(entries))
        for key, value in entries.items():
            kind, body = packed(value)
            data += packed(key)[1] + struct.pack("<I", kind) + body
        return data + packed("weights")[1] + struct.pack("<IQQIQ", 2, 64, 100, 0, 0)

    return make
