"""A model from the files that transformers reads: config.json, the tokenizer's settings and the chat template."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ctxtui.errors import InputError
from ctxtui.models.model import ChatTemplate, Model, differing_limits
from ctxtui.models.sources.from_metadata import model_from_metadata, positive_int

FindFile = Callable[[str], Path | None]
"""Gives a model's file by its name, or None if it has no such file."""

WINDOW_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "max_sequence_length", "n_ctx")
SHAPE_KEYS = {
    "layers": ("num_hidden_layers", "n_layer", "num_layers", "n_layers"),
    "hidden": ("hidden_size", "n_embd", "d_model", "dim"),
    "heads": ("num_attention_heads", "n_head", "n_heads"),
    "kv_heads": ("num_global_key_value_heads", "num_key_value_heads", "num_kv_heads", "n_kv_heads"),
    "sliding_kv_heads": ("num_key_value_heads",),
    "key_dim": ("global_head_dim", "head_dim"),
    "sliding_key_dim": ("head_dim",),
    "value_dim": ("v_head_dim",),
    "span": ("sliding_window",),
    "global_every": ("full_attention_interval", "sliding_window_pattern", "_sliding_window_pattern"),
    "shared_layers": ("num_kv_shared_layers",),
    "conv_kernel": ("linear_conv_kernel_dim", "mamba_d_conv", "conv_kernel"),
    "state_size": ("linear_key_head_dim", "mamba_d_state", "ssm_state_size", "state_size"),
    "state_groups": ("linear_num_key_heads", "mamba_n_groups", "n_groups"),
}
# Two sizes whose product is the width of a state-space layer.
STATE_WIDTHS = (
    ("linear_num_value_heads", "linear_value_head_dim"),
    ("mamba_num_heads", "mamba_head_dim"),
    ("mamba_expand", "hidden_size"),
    ("expand", "hidden_size"),
)
LAYER_KINDS = {
    "full_attention": "global", "attention": "global", "*": "global", "sliding_attention": "sliding",
    "linear_attention": "state", "mamba": "state", "M": "state", "-": "plain", "E": "plain", "conv": "plain",
}  # fmt: skip
# What a config leaves out, because its model type implies it.
IMPLIED: dict[str, dict[str, int]] = {
    "gemma2": {"sliding_window_pattern": 2},
    "gemma3_text": {
        "sliding_window_pattern": 6, "head_dim": 256, "num_attention_heads": 8, "num_key_value_heads": 4,
        "max_position_embeddings": 131_072,
    },
}  # fmt: skip


def folder_model(folder: Path, name: str) -> Model:
    if not any((folder / file).exists() for file in ("config.json", "tokenizer.json")):
        inside = sorted(folder.glob("*.gguf"))
        fix = f"Try -m {inside[0]}." if inside else "A model's folder has config.json and tokenizer.json."
        raise InputError(f"no model here. {fix}", file=name)
    return model_from_files(
        name, str(folder.resolve()), lambda file: path if (path := folder / file).exists() else None
    )


def model_from_files(name: str, tokenizer: str, find_file: FindFile) -> Model:
    config, settings = read_json_object(find_file("config.json")), read_json_object(find_file("tokenizer_config.json"))
    if isinstance(config.get("text_config"), dict):
        config = config["text_config"]
    config = IMPLIED.get(str(config.get("model_type")), {}) | config
    window = _first_size(config, WINDOW_KEYS)
    model = model_from_metadata(name, tokenizer, window, _shape(config), _template(settings, find_file))
    # A tokenizer with no limit states a huge one.
    stated = positive_int(settings.get("model_max_length"))
    limits = differing_limits(("model file", window), ("tokenizer", stated if stated and stated < 10**8 else None))
    return model._replace(limits=limits)


def read_json_object(path: Path | None) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes()) if path else {}
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}.", error.lineno, error.colno, str(path)) from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}.", file=str(path)) from None
    if not isinstance(value, dict):
        raise InputError("not a JSON object.", file=str(path))
    return value


def _first_size(config: Mapping[str, Any], keys: tuple[str, ...]) -> int | None:
    return next(filter(None, (positive_int(config.get(key)) for key in keys)), None)


def _shape(config: Mapping[str, Any]) -> dict[str, Any]:
    shape: dict[str, Any] = {ours: _first_size(config, theirs) for ours, theirs in SHAPE_KEYS.items()}

    def size(*keys: str) -> int:
        return _first_size(config, keys) or 0

    if config.get("use_sliding_window") is False:
        shape["span"] = None
    if config.get("multi_query") is True and not config.get("new_decoder_architecture"):
        shape["kv_heads"] = 1
    if size("kv_lora_rank"):
        shape["latent_dim"] = size("kv_lora_rank") + size("qk_rope_head_dim")
        shape["key_dim"] = size("qk_nope_head_dim") + size("qk_rope_head_dim")
    shape["state_inner"] = next(filter(None, (size(one) * size(other) for one, other in STATE_WIDTHS)), None)
    kinds = config.get("layer_types") or config.get("hybrid_override_pattern")
    if isinstance(kinds, list | str):
        shape["kinds"] = [LAYER_KINDS.get(str(kind), "global") for kind in kinds]
    return shape


def _template(settings: Mapping[str, Any], find_file: FindFile) -> ChatTemplate | None:
    source: Any = read_optional_text(find_file("chat_template.jinja"))
    for_tools = read_optional_text(find_file("additional_chat_templates/tool_use.jinja")) if source else None
    source = source or settings.get("chat_template")
    source = source or read_json_object(find_file("chat_template.json")).get("chat_template")
    if isinstance(source, list):
        named = {str(each.get("name")): each.get("template") for each in source if isinstance(each, dict)}
        source, for_tools = named.get("default"), named.get("tool_use")
    if not isinstance(source, str):
        return None
    if "eos_token" not in settings:
        settings = {**read_json_object(find_file("special_tokens_map.json")), **settings}
    values = {key: value.get("content") if isinstance(value, dict) else value for key, value in settings.items()}
    tokens = {key: value for key, value in values.items() if key.endswith("_token") and isinstance(value, str)}
    return ChatTemplate(source, tokens, for_tools if isinstance(for_tools, str) else None)


def read_optional_text(path: Path | None) -> str | None:
    try:
        return path.read_text("utf-8") if path else None
    except OSError as error:
        raise InputError(f"{error.strerror}.", file=str(path)) from None
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start:,} is not UTF-8. Save the file as UTF-8.", file=str(path)) from None
