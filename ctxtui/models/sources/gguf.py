"""A model from its GGUF header."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ctxtui.errors import InputError
from ctxtui.models.architecture import Architecture
from ctxtui.models.gguf_header import PARAMETERS, read_header
from ctxtui.models.model import ChatTemplate, Model
from ctxtui.models.sources.from_metadata import model_from_metadata, positive_int
from ctxtui.models.sources.gguf_layers import gguf_layers
from ctxtui.models.tokenizers.gguf import split_patterns


def gguf_model(path: Path, name: str) -> Model:
    header = read_header(path)
    family = header.get("general.architecture")
    if not isinstance(family, str):
        cause = "its header names no architecture. If the model is in several files, give the first."
        raise InputError(cause, file=str(path))
    sizes = {key.removeprefix(f"{family}."): value for key, value in header.items() if key.startswith(f"{family}.")}
    window, layers = positive_int(sizes.get("context_length")), partial(_architecture, family, sizes, header)
    model = model_from_metadata(name, str(path), window, layers, _template(header))
    if split_patterns(header) is None:
        note = "The file's rule for splitting text is not one that is known, so sizes are estimates."
        model = model._replace(exact=False, notes=(*model.notes, note))
    return model._replace(reserve_counts=False)


def _architecture(family: str, sizes: Mapping[str, Any], header: Mapping[str, Any]) -> Architecture:
    parameters = positive_int(header.get(PARAMETERS))
    active = _active_parameters(sizes, parameters)
    return gguf_layers(family, sizes)._replace(parameters=parameters, active_parameters=active)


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
