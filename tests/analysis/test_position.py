import pytest

import ctxtui
from ctxtui.analysis.cost.attention import pairs_causal
from ctxtui.analysis.cost.position import CURVES, ReadingOrder
from ctxtui.bundled import bundled
from ctxtui.ledger.call_window import CallWindow


@pytest.fixture
def order():
    profile = ctxtui.load(bundled("samples") / "checkout.json", "gpt-4o", bare=True)
    return ReadingOrder(CallWindow(profile, len(profile.calls)))


def test_a_curve_passes_through_the_published_points():
    accuracy = [CURVES[0].at((passage - 1) / 19) for passage in (1, 5, 10, 15, 20, 3)]
    assert accuracy == pytest.approx([75.8, 57.2, 53.8, 55.4, 63.2, 66.5])


@pytest.mark.parametrize("part", [1, 0.37])
def test_the_blocks_share_out_all_the_pairs(order, part):
    tokens = round(order.tokens * part)
    assert sum(stretch.pairs for stretch in order.heaviest(tokens, 1_000)) == pairs_causal(tokens)


def test_blocks_lie_as_they_are_read_and_not_by_part(order):
    parts = [stretch.part for stretch in order.stretches]
    assert "history" in parts[parts.index("tool_results") :]
    assert order.at(order.tokens - 1) is order.stretches[-1]
    assert order.at(order.tokens) is None
