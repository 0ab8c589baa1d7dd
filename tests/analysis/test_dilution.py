import pytest
from hypothesis import given
from hypothesis.strategies import integers

from ctxtui.analysis.cost.dilution import Density, diluted


def test_noise_takes_two_thirds_of_the_top_weight():
    alone, among_noise = diluted(0)[0], diluted(44)[0]
    assert (round(alone, 3), round(among_noise, 3)) == (0.512, 0.180)
    assert round(1 - among_noise / alone, 2) == 0.65


@given(integers(0, 10**7))
def test_weights_sum_to_one(noise):
    assert sum(diluted(noise)) == pytest.approx(1)


def test_three_fields_of_forty_seven():
    density = Density(3 * 12, 47 * 12)
    assert (round(density.share, 2), round(density.wasted / density.total, 2)) == (0.06, 0.94)
    assert density.noise == 44
