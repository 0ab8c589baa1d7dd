import pytest

import ctxtui
from tests.conftest import ROOT


@pytest.mark.parametrize("policy", ["drop-oldest", "summarize", "edges", "clip:tokens=20"])
def test_a_calls_window_is_the_same_whichever_was_asked_for_before(policy):
    def loaded():
        return ctxtui.load(ROOT / "samples" / "trip.json", window=1500, reserve=200, policy=policy)

    profile = loaded()
    last = len(profile.calls)
    for number in (last, 1, last - 1, last - 2, 3, 3, 4, last):
        ids = [block.id for block in profile.window(number)]
        assert ids == [block.id for block in loaded().window(number)]
        assert set(ids) == {block.id for block in profile.blocks if block.held_by(number)}
