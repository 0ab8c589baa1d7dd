import pytest
from hypothesis import given
from hypothesis.strategies import integers

from ctxtui.analysis.cost import attention
from ctxtui.models.catalogue.lookup import chosen_model


@pytest.mark.parametrize(
    ("tokens", "pairs"), [(10, 100), (1_000, 1e6), (8_000, 6.4e7), (64_000, 4.096e9), (512_000, 2.62144e11)]
)
def test_the_full_grid_is_the_square(tokens, pairs):
    assert attention.pairs_full(tokens) == pairs


def test_a_causal_mask_leaves_the_triangle():
    assert [attention.pairs_causal(tokens) for tokens in (1_000, 2_000)] == [500_500, 2_001_000]


def test_twice_the_text_is_four_times_the_attention():
    assert attention.growth(2_000) == (2, 4)


def test_a_token_reads_every_key_or_as_many_as_slide():
    assert attention.keys_attended(5_000) == 5_000
    assert [attention.keys_attended(position, 512) for position in (100, 512, 5_000)] == [100, 512, 512]


@given(integers(0, 300), integers(1, 400))
def test_a_band_is_the_sum_of_the_keys_read(tokens, span):
    assert attention.pairs_sliding(tokens, span) == sum(min(position, span) for position in range(1, tokens + 1))


@given(integers(0, 150))
def test_sparse_pairs_are_those_of_the_strided_mask(tokens):
    stride = max(1, int(tokens**0.5))
    kept = [back < stride or back % stride == 0 for row in range(tokens) for back in range(row + 1)]
    assert attention.pairs_sparse(tokens) == sum(kept)


def test_keys_are_averaged_over_sliding_and_full_layers():
    layers = attention.attending(chosen_model("gemma-3-4b").architecture)
    assert attention.mean_keys(10_000, layers) == (5 * 10_000 + 29 * 1_024) / 34
