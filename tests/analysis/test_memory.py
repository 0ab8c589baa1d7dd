import pytest
from hypothesis import given
from hypothesis.strategies import booleans, integers, sampled_from

from ctxtui.analysis.cost.memory import (
    BYTES_PER_VALUE,
    Serving,
    footprint,
    kv_bytes,
    kv_bytes_per_token,
    longest_context,
    score_table_bytes,
)
from ctxtui.models.architecture import architecture_of
from ctxtui.models.catalogue.lookup import chosen_model

MIB = 1 << 20
# Bytes a token at f16: those that grow without end, and those that stop once the sliding layers are full.
TABLE = {
    "qwen3-0.6b": (114_688, 0), "qwen3-1.7b": (114_688, 0), "qwen3-8b": (147_456, 0), "qwen3-32b": (262_144, 0),
    "qwen2.5-7b": (57_344, 0), "llama-3.1-8b": (131_072, 0), "llama-3.1-70b": (327_680, 0),
    "llama-3.2-3b": (114_688, 0), "mistral-7b": (131_072, 0), "gemma-3-4b": (20_480, 118_784),
    "gemma-3-27b": (81_920, 425_984), "gemma-4-e2b": (6_144, 12_288), "gemma-4-e4b": (16_384, 40_960),
    "gpt-oss-20b": (24_576, 24_576), "deepseek-v3": (70_272, 0), "smollm2-135m": (23_040, 0),
}  # fmt: skip


def layers(name):
    return chosen_model(name).architecture


def shape(**keys):
    return architecture_of(keys)


@pytest.mark.parametrize("name", TABLE)
def test_bytes_for_each_token(name):
    growing, sliding = TABLE[name]
    assert kv_bytes_per_token(layers(name)) == growing + sliding
    assert kv_bytes_per_token(layers(name), 5_000) == growing
    assert kv_bytes(layers(name), 5_000) - kv_bytes(layers(name), 4_999) == growing


def test_a_small_model_at_two_lengths():
    qwen = layers("qwen3-1.7b")
    assert sum(layer.cached_values for layer in qwen.layers) == 57_344
    assert [kv_bytes(qwen, tokens) for tokens in (4_096, 32_768)] == [469_762_048, 3_758_096_384]


def test_a_key_value_head_for_each_query_head_doubles_it():
    assert kv_bytes(shape(layers=28, heads=16, key_dim=128), 4_096) == 2 * 469_762_048


def test_quantized_caches_pay_for_their_scales():
    sizes = [kv_bytes(layers("qwen3-1.7b"), 4_096, Serving(kind)) for kind in ("q8_0", "q4_0")]
    assert sizes == [469_762_048 * 34 // 64, 469_762_048 * 18 // 64]


def test_the_logged_global_cache_of_gemma_4():
    assert footprint(layers("gemma-4-e4b"), 131_072).growing == 2_048 * MIB


def test_the_logged_state_of_three_sequences():
    assert footprint(layers("qwen3.5-27b"), 1, Serving("q4_0", slots=3)).state / MIB == pytest.approx(448.88, abs=0.01)


@pytest.mark.parametrize(
    ("architecture", "tokens", "serving", "mebibytes"),
    [
        (shape(layers=40, heads=32, kv_heads=8, key_dim=64), 131_072, Serving(slots=5), 51_200),
        (layers("mistral-small-3.1-24b"), 131_072, Serving(), 20_480),
        (layers("deepseek-v3"), 32_768, Serving("q8_0"), 1_166.62),
        (shape(layers=61, heads=128, key_dim=192, value_dim=128), 16_384, Serving(), 78_080),
        (layers("gemma-3-270m"), 4_096, Serving(llama_cpp=True), 27),
        (shape(layers=60, heads=52, key_dim=128), 512, Serving("f32"), 1_560),
    ],
    ids=["granite", "mistral", "latent", "latent cached in full", "sliding on llama.cpp", "llama 30b"],
)
def test_sizes_that_servers_logged(architecture, tokens, serving, mebibytes):
    assert kv_bytes(architecture, tokens, serving) / MIB == pytest.approx(mebibytes, abs=0.01)


@given(sampled_from([*TABLE]), integers(1, 10**11), sampled_from([*BYTES_PER_VALUE]), integers(1, 8), booleans())
def test_the_longest_context_fits_and_one_more_token_does_not(name, available, kind, slots, llama_cpp):
    architecture, serving = layers(name), Serving(kind, slots, llama_cpp)
    longest = longest_context(architecture, available, serving)
    assert kv_bytes(architecture, longest, serving) <= available < kv_bytes(architecture, longest + 1, serving)


def test_a_cache_that_stops_growing_has_no_longest_context():
    assert longest_context(shape(layers=2, heads=2, key_dim=8, span=64), 10**6) is None


def test_the_score_table_is_square_for_each_head_and_layer():
    assert score_table_bytes(1_000) == 2_000_000
    assert score_table_bytes(1_000, layers("qwen3-1.7b")) == 2_000_000 * 16 * 28
