"""A model's layers from its GGUF header, read as llama.cpp reads them."""

from collections.abc import Mapping
from typing import Any

from ctxtui.models.architecture import Architecture, Layer, state_values
from ctxtui.models.sources.layer_settings import LayerSettings, UnknownLayersError, checked_size, every


def gguf_layers(family: str, sizes: Mapping[str, Any]) -> Architecture:
    """`sizes` has the header's keys for the architecture `family`, without that prefix."""
    settings = LayerSettings("gguf", family, sizes)
    # The last layers may only draft tokens, and keep no cache in ordinary use.
    count = settings.count(settings.size("block_count") - settings.size("nextn_predict_layers"))
    recurrent = settings.each_layer("attention.recurrent_layers", count)
    if period := settings.size("full_attention_interval"):
        recurrent = recurrent or [kind != "full" for kind in every(period, count, "state")]
    spans, state = _spans(settings, count), _state(settings)
    has_state_throughout = settings.get("every_layer_has_state")
    layers = []
    for index in range(count):
        layer = _attention(settings, index, count, spans[index])
        if (recurrent and recurrent[index]) or not layer.kv_heads:
            # Nemotron-H gives a layer heads, a feed-forward part or a state, and never two.
            only_feeds_forward = settings.get("one_part_a_layer") and settings.size("feed_forward_length", layer=index)
            is_plain = only_feeds_forward or settings.get("drops_attention")
            layer = Layer("plain") if is_plain else Layer("state", state_values=state)
        elif has_state_throughout:
            layer = layer._replace(state_values=state)
        layers.append(layer)
    if state and not any(layer.state_values for layer in layers):
        raise UnknownLayersError("the file does not say which of its layers keep a state")
    return settings.architecture(layers)


def _spans(settings: LayerSettings, count: int) -> list[int]:
    """How far back each layer looks. 0 is all the way."""
    span = settings.size("attention.chunk_size", "attention.sliding_window")
    pattern = settings.get("attention.sliding_window_pattern")
    first = 0 if settings.get("full_layer_first") else None
    if not span or settings.get("ignores_sliding_window"):
        return [0] * count
    if isinstance(pattern, list):
        slides = settings.each_layer("attention.sliding_window_pattern", count) or []
        return [span if each else 0 for each in slides]
    if not (period := checked_size(pattern, "attention.sliding_window_pattern")):
        raise UnknownLayersError("the file does not say which of its layers slide")
    return [0 if kind == "full" else span for kind in every(period, count, "sliding", first)]


def _attention(settings: LayerSettings, index: int, count: int, span: int) -> Layer:
    def size(name: str) -> int:
        key = f"attention.{name}"
        full, sliding = settings.size(f"{key}_mla", key), settings.size(f"{key}_mla_swa", f"{key}_swa")
        return sliding if span and sliding else full

    heads = settings.size("attention.head_count", layer=index)
    is_stated = settings.get("attention.head_count_kv") is not None
    kv_heads = settings.size("attention.head_count_kv", layer=index) if is_stated else heads
    usual_dim = settings.size("embedding_length") // (heads or 1)
    key_dim, value_dim = size("key_length") or usual_dim, size("value_length") or usual_dim
    # An older conversion of latent attention has no "_mla" lengths, and caches whole keys and values.
    rank = size("kv_lora_rank")
    is_latent = rank and (settings.get("attention.key_length_mla") or kv_heads == 1)
    if owning := settings.size("layers_with_cache"):
        settings.pass_over("shared_kv_layers")
    else:
        owning = count - settings.size("attention.shared_kv_layers")
    index_values = settings.size("attention.indexer.key_length")
    owners = settings.each_layer("attention.indexer.types", count)
    return Layer(
        "sliding" if span else "global",
        heads=heads,
        kv_heads=kv_heads,
        key_dim=key_dim,
        value_dim=value_dim,
        span=span or None,
        latent_dim=rank + settings.size("rope.dimension_count") if is_latent else 0,
        shared=index >= owning,
        chunked=bool(span and settings.get("chunked")),
        sparse=bool(index_values),
        summary_values=index_values if not owners or owners[index] else 0,
    )


def _state(settings: LayerSettings) -> int:
    """What one of its linear or state-space layers keeps. 0 if it describes none."""
    size = settings.size
    kernel = size("ssm.conv_kernel")
    if length := size("shortconv.l_cache"):
        return (length - 1) * size("embedding_length")
    if dim := size("kda.head_dim"):
        heads = size("attention.head_count", layer=0)
        return state_values(kernel, heads * dim, dim, heads)
    return state_values(kernel, size("ssm.inner_size"), size("ssm.state_size"), size("ssm.group_count"))
