"""Pictures of the screen. After a change that is meant, look at them and run pytest --snapshot-update."""

from pathlib import Path

import pytest

from tests.conversations import SAMPLES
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


@pytest.mark.parametrize("size", SIZES[:3], ids=str)
@pytest.mark.parametrize("key", ["6", "w"], ids=["compare", "what-if"])
def test_replays(snap_compare, monkeypatch, key, size):
    # The what-if panel shows the file's path.
    monkeypatch.chdir(SAMPLES)
    assert Driver(Path("trip.json"), model="gpt-4o", window=1536, reserve=300).snapshot(
        snap_compare, key, "down", size=size
    )


@pytest.mark.parametrize(
    "keys",
    [["home", 1, "down", "enter"], ["?"], ["ctrl+p", *"page"], ["w", "A", *"drop"], [">", *"Thanks", 1]],
    ids=["block", "help", "palette", "list", "editor"],
)
def test_dialogs(snap_compare, monkeypatch, keys):
    monkeypatch.chdir(SAMPLES)
    assert Driver(Path("trip.json"), reserve=300).snapshot(snap_compare, *keys)
