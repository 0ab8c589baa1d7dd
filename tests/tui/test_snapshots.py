"""Pictures of the screen. After a change that is meant, look at them and run pytest --snapshot-update."""

import pytest

from tests.tui.driving import Driver

SIZES = [(60, 15), (80, 24), (120, 36), (200, 60)]
BEATS = {"arrive": 0.1, "overflow": 0.4, "mark": 0.74, "fall": 0.93, "slide": 1.13, "settle": 1.45}


def trip(**options):
    return Driver("trip.json", reserve=300, **options)


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_window(snap_compare, size):
    assert Driver("checkout.json", model="gpt-4o", window=8000, reserve=1000, call=7).snapshot(snap_compare, size=size)


def test_window_in_the_light_theme(snap_compare):
    assert trip(theme="light").snapshot(snap_compare, "up")


@pytest.mark.parametrize("beat", BEATS)
def test_eviction(snap_compare, beat):
    assert trip(call=5).snapshot(snap_compare, "right", BEATS[beat])


def test_reply_being_written(snap_compare):
    assert trip(play=True).snapshot(snap_compare, 0.9)


@pytest.mark.parametrize("size", SIZES[1:3], ids=str)
def test_tokens(snap_compare, size):
    assert Driver("lease.json").snapshot(snap_compare, "2", "l", "l", "l", size=size)
