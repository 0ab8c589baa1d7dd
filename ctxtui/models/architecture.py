"""An open model's layers and sizes, from which memory and compute costs are worked out."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

LayerKind = Literal["global", "sliding", "state", "plain"]


class Layer(NamedTuple):
    kind: LayerKind
    """Global layers attend to every token, and sliding ones to the last `span`. State layers keep a state of fixed
    size. Plain ones mix no tokens."""
    heads: int = 0
    kv_heads: int = 0
    key_dim: int = 0
    value_dim: int = 0
    span: int | None = None
    latent_dim: int = 0
    """Latent attention caches one vector of this size in place of keys and values."""
    shared: bool = False
    """It reads an earlier layer's cache, and keeps none of its own."""
    state_values: int = 0
    """What a linear or state-space layer keeps for a whole sequence, always in 32 bits."""

    @property
    def cached_values(self) -> int:
        """The values that each cached token adds."""
        return 0 if self.shared else self.latent_dim or self.kv_heads * (self.key_dim + self.value_dim)


class Architecture(NamedTuple):
    layers: Sequence[Layer]
    hidden: int | None = None
    parameters: int | None = None
    active_parameters: int | None = None
    """How many work on each token, in a mixture of experts."""


def architecture_of(shape: Mapping[str, Any]) -> Architecture:
    """Build one from the `shape` keys in docs/models.md. `heads` and `kv_heads` may list a number for each layer."""
    count = shape["layers"]
    kinds = shape.get("kinds") or [_kind(shape, number) for number in range(1, count + 1)]
    layers = [_layer(shape, kinds[index % len(kinds)], index) for index in range(count)]
    parameters, active = (round(shape[key]) if shape.get(key) else None for key in ("parameters", "active_parameters"))
    return Architecture(tuple(layers), hidden=shape.get("hidden"), parameters=parameters, active_parameters=active)


def _kind(shape: Mapping[str, Any], number: int) -> LayerKind:
    every = shape.get("global_every")
    if every and number % every == 0:
        return "global"
    if every and shape.get("state_size"):
        return "state"
    return "sliding" if shape.get("span") else "global"


def _layer(shape: Mapping[str, Any], kind: LayerKind, index: int) -> Layer:
    def size(key: str, default: int = 0) -> int:
        value = shape.get(key)
        if kind == "sliding":
            value = shape.get(f"sliding_{key}") or value
        if isinstance(value, list):
            value = value[index]
        return default if value is None else int(value)

    heads = size("heads")
    kv_heads = size("kv_heads", heads)
    if kind in ("state", "plain") or not kv_heads:
        if kind == "plain" or not size("state_size"):
            return Layer("plain")
        state, inner = size("state_size"), size("state_inner")
        convolved = max(0, size("conv_kernel") - 1) * (inner + 2 * size("state_groups") * state)
        return Layer("state", state_values=convolved + state * inner)
    key_dim = size("key_dim") or size("hidden") // heads
    return Layer(
        kind,
        heads=heads,
        kv_heads=kv_heads,
        key_dim=key_dim,
        value_dim=size("value_dim") or key_dim,
        span=size("span") if kind == "sliding" else None,
        latent_dim=size("latent_dim"),
        shared=index >= shape["layers"] - size("shared_layers"),
    )
