"""A model from its GGUF header."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxtui.errors import InputError
from ctxtui.models.gguf_header import PARAMETERS, read_header
from ctxtui.models.model import ChatTemplate, Model
from ctxtui.models.sources.from_metadata import model_from_metadata, positive_int
from ctxtui.models.tokenizers.gguf import split_patterns

SHAPE_KEYS = {
    "layers": "block_count",
    "hidden": "embedding_length",
    "heads": "attention.head_count",
    "kv_heads": "attention.head_count_kv",
    "key_dim": "attention.key_length",
    "value_dim": "attention.value_length",
    "sliding_key_dim": "attention.key_length_swa",
    "sliding_value_dim": "attention.value_length_swa",
    "span": "attention.sliding_window",
    "shared_layers": "attention.shared_kv_layers",
    "global_every": "full_attention_interval",
    "conv_kernel": "ssm.conv_kernel",
    "state_inner": "ssm.inner_size",
    "state_size": "ssm.state_size",
    "state_groups": "ssm.group_count",
}
# llama.cpp uses a sliding window only where the file or the architecture gives a pattern.
GLOBAL_EVERY = {"gemma2": 2, "gpt-oss": 2, "gptoss": 2, "gemma3": 6, "gemma3n": 5, "cohere2": 4}


def gguf_model(path: Path, name: str) -> Model:
    header = read_header(path)
    family = header.get("general.architecture")
    if not isinstance(family, str):
        cause = "its header names no architecture. If the model is in several files, give the first."
        raise InputError(cause, file=str(path))
    sizes = {key.removeprefix(f"{family}."): value for key, value in header.items() if key.startswith(f"{family}.")}
    model = model_from_metadata(
        name, str(path), positive_int(sizes.get("context_length")), _shape(family, sizes, header), _template(header)
    )
    if split_patterns(header) is None:
        note = "The file's rule for splitting text is not one that is known, so sizes are estimates."
        model = model._replace(exact=False, notes=(*model.notes, note))
    return model._replace(reserve_counts=False)


def _shape(family: str, sizes: Mapping[str, Any], header: Mapping[str, Any]) -> dict[str, Any]:
    shape = {ours: sizes[theirs] for ours, theirs in SHAPE_KEYS.items() if theirs in sizes}
    shape["hidden"] = positive_int(shape.get("hidden"))
    shape["parameters"] = positive_int(header.get(PARAMETERS))
    pattern = sizes.get("attention.sliding_window_pattern") or GLOBAL_EVERY.get(family)
    if isinstance(pattern, list):
        shape["kinds"] = ["sliding" if slides else "global" for slides in pattern]
    elif pattern:
        shape["global_every"] = pattern
    else:
        shape.pop("span", None)
    if rank := positive_int(sizes.get("attention.kv_lora_rank")):
        shape["latent_dim"] = rank + (positive_int(sizes.get("rope.dimension_count")) or 0)
        for side in ("key", "value"):
            if f"attention.{side}_length_mla" in sizes:
                shape[f"{side}_dim"] = sizes[f"attention.{side}_length_mla"]
    shape["active_parameters"] = _active_parameters(sizes, shape["parameters"])
    return shape


def _active_parameters(sizes: Mapping[str, Any], parameters: int | None) -> int | None:
    """For a mixture of experts: all the parameters, less the three matrices of each expert that a token skips."""

    def size(key: str) -> int:
        return positive_int(sizes.get(key)) or 0

    experts, used = size("expert_count"), size("expert_used_count")
    matrix = size("embedding_length") * (size("expert_feed_forward_length") or size("feed_forward_length"))
    if not (parameters and experts and used and matrix and size("block_count")):
        return None
    layers = size("block_count") - size("leading_dense_block_count")
    return positive_int(parameters - (experts - used) * 3 * layers * matrix)


def _template(header: Mapping[str, Any]) -> ChatTemplate | None:
    source, vocabulary = header.get("tokenizer.chat_template"), header.get("tokenizer.ggml.tokens")
    if not isinstance(source, str) or not source:
        return None
    tokens = {}
    for role in ("bos", "eos"):
        id = header.get(f"tokenizer.ggml.{role}_token_id")
        if isinstance(id, int) and isinstance(vocabulary, list) and 0 <= id < len(vocabulary):
            tokens[f"{role}_token"] = str(vocabulary[id])
    for_tools = header.get("tokenizer.chat_template.tool_use")
    adds_bos = header.get("tokenizer.ggml.add_bos_token", header.get("tokenizer.ggml.model") == "llama")
    return ChatTemplate(source, tokens, for_tools if isinstance(for_tools, str) else None, bool(adds_bos))
