"""Runs in a Python that has transformers and torch. Prints the config and the real cache of shrunken models.

The arguments are model types; with none, every text generator is tried. A model that does not run is left out.
"""

import json
import signal
import sys
import warnings

import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

LENGTHS = (128, 256)
MOST_PARAMETERS = 60e6
SECONDS = 40
# Sizes are made unlike each other, so that taking one for another shows.
SMALL = {
    "hidden_size n_embd d_model n_embed": 128,
    "num_attention_heads n_head n_heads attention_heads decoder_attention_heads": 8,
    "num_key_value_heads num_kv_heads": 2,
    "head_dim kv_channels": 32,
    "global_head_dim": 48,
    "v_head_dim": 24,
    "kv_lora_rank": 40,
    "q_lora_rank o_lora_rank": 32,
    "qk_rope_head_dim rotary_dim": 8,
    "qk_nope_head_dim": 16,
    "index_head_dim": 16,
    "index_n_heads": 2,
    "index_topk": 16,
    "sliding_window attention_window_size window_size": 12,
    "attention_chunk_size": 20,
    "linear_key_head_dim linear_head_dim": 8,
    "linear_num_heads": 4,
    "linear_value_head_dim": 12,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "mamba_d_state ssm_state_size state_size": 6,
    "mamba_n_heads mamba_num_heads num_heads": 16,
    "mamba_d_head mamba_head_dim": 16,
    "mamba_d_ssm": 256,
    "mamba_chunk_size chunk_size": 32,
    "vocab_size vocab_size_per_layer_input": 300,
    "hidden_size_per_layer_input": 8,
    "num_experts num_local_experts n_routed_experts moe_num_experts": 8,
    "num_experts_per_tok top_k_experts moe_k moe_topk": 2,
    "n_group topk_group": 1,
    "n_groups mamba_n_groups": 2,
}


def shrunken(config):
    small = dict(config)
    for keys, size in SMALL.items():
        small |= {key: size for key in keys.split() if type(config.get(key)) is int and config[key]}
    for key, value in config.items():
        is_feed_forward = any(word in key for word in ("intermediate_size", "ffn_dim", "ffn_hidden", "n_inner"))
        if is_feed_forward and value and isinstance(value, int | list):
            small[key] = 16 if isinstance(value, int) else [16] * len(value)
        elif key.endswith("token_id") and value is not None:
            small[key] = 1
    if config.get("kv_lora_rank"):
        small["num_key_value_heads"] = small["num_attention_heads"]
        small = {key: value for key, value in small.items() if key not in ("head_dim", "qk_head_dim")}
    if config.get("per_layer_config"):
        small["per_layer_config"] = {
            layer: {key: size + 16 if key == "head_dim" else size for key, size in shrunken(own).items()}
            for layer, own in config["per_layer_config"].items()
        }
    return small


def tensors(value, name=""):
    if isinstance(value, torch.Tensor):
        if value.is_floating_point() and value.numel():
            yield name, list(value.shape)
    elif isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tensors(inner, f"{name}.{key}".lstrip("."))


def measure(settings):
    config = AutoConfig.for_model(**settings)
    auto = AutoModelForCausalLM if config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES else AutoModel
    with torch.device("meta"):
        if auto.from_config(config).num_parameters() > MOST_PARAMETERS:
            raise ValueError("it did not shrink")
    model = auto.from_config(config, dtype=torch.float32).eval()
    caches = {}
    for length in LENGTHS:
        with torch.no_grad():
            output = model(input_ids=torch.randint(3, 200, (1, length)), use_cache=True)
        cache = output.get("past_key_values") or output.get("cache_params")
        caches[length] = [dict(tensors(vars(layer))) for layer in cache.layers]
        if beside := dict(tensors({key: value for key, value in vars(cache).items() if key != "layers"})):
            caches[length].append(beside)
    return {"saved": json.loads(config.to_json_string()), "caches": caches}


def give_up(*_):
    raise TimeoutError


def main(cases):
    """A case is a model type, or a JSON object with `model_type` and the settings that replace its defaults."""
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    torch.set_num_threads(1)
    signal.signal(signal.SIGALRM, give_up)
    for case in cases or MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        signal.alarm(SECONDS)
        try:
            given = json.loads(case) if case.startswith("{") else {"model_type": case}
            config = AutoConfig.for_model(**given).get_text_config()
            defaults = config.to_dict()
            settings = shrunken(defaults)
            print(json.dumps(measure(settings)), flush=True)
        except Exception as error:
            print(f"{case[:60]}: {error!r:.200}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
