import pytest

from ctxtui.analysis.cost.flops import crossover, flops, prefill_seconds, stated_rates
from ctxtui.models.architecture import architecture_of
from ctxtui.models.catalogue.lookup import chosen_model

QWEN = chosen_model("qwen3-1.7b").architecture


def test_operations_for_pairs_and_for_weights():
    assert flops(QWEN, 1_000) == (28 * 16 * 2 * 256 * 500_500, 2 * 1_700_000_000 * 1_000)


def test_attention_passes_the_rest_at_the_crossover():
    length = crossover(QWEN)
    assert flops(QWEN, length - 1).attention_share < 0.5 <= flops(QWEN, length).attention_share


def test_only_the_active_experts_work():
    shape = {"layers": 1, "heads": 1, "key_dim": 8, "parameters": 900, "active_parameters": 100}
    assert flops(architecture_of(shape), 10).weights == 2_000


def test_sliding_layers_alone_never_pass_the_weights():
    assert crossover(architecture_of({"layers": 2, "heads": 2, "key_dim": 8, "span": 64, "parameters": 1e6})) is None


def test_no_share_is_made_up_without_the_parameters():
    assert flops(architecture_of({"layers": 2, "heads": 2, "key_dim": 8}), 100).attention_share is None


def test_prefill_at_the_rates_stated_for_a_phone():
    seconds = [prefill_seconds(4_096, rate.tokens_per_second) for rate in stated_rates("qwen3-1.7b")]
    assert seconds == pytest.approx([7.21, 53.89], abs=0.01)


def test_a_rate_is_not_lent_to_another_model():
    assert stated_rates("qwen3-8b") == ()
