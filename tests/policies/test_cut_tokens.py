"""Leaving a cut's blocks out of each call must come to the same as evicting them all."""

import random

import pytest

from ctxtui.policies.contents import Contents
from ctxtui.policies.policy import parse_policy
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from tests.policies.test_resuming import EVENTS, growing, lines_of

IDLE_STEP = "off:kind=image"
"""After the cut, it has every block evicted."""


def replayed(lines, policy, window):
    [state] = growing(["".join(lines)])
    return Profiler().profile(*state, Scenario(window=window, reserve=20, policy=parse_policy(policy)))


def entries(profile):
    return [each._replace(added=sorted(each.added), asked=dict(each.asked)) for each in profile.sized.entries]


@pytest.mark.parametrize("before", ["", "clip:30,", "clear-tool-results:4,", "pin:2,edges,", "keep-last:5,"])
@pytest.mark.parametrize("seed", range(3))
def test_it_comes_to_the_same_as_evicting_the_whole_cut(before, seed):
    chance = random.Random(seed)
    lines = lines_of(chance.choices(EVENTS[:7] * 6 + EVENTS, k=60), chance, with_usage=seed == 1)
    profile = replayed(lines, f"{before}cut-tokens", 600)
    assert entries(profile) == entries(replayed(lines, f"{before}cut-tokens,{IDLE_STEP}", 600))
    assert any(entry.taken for entry in profile.sized.entries)
    for entry in profile.sized.entries:
        assert (entry.taken, len(entry.asked)) == (sum(entry.asked.values()), len(list(entry.asked)))


def test_each_block_is_altered_only_a_few_times(monkeypatch):
    altered, alter = [], Contents.alter
    monkeypatch.setattr(Contents, "alter", lambda self, id, *more: (altered.append(id), alter(self, id, *more)))
    profile = replayed(lines_of(["tool", "answer", "ask"] * 60, random.Random(0), False), "cut-tokens", 600)
    assert len(profile.calls[-1].entry.asked) > 250 and len(altered) < 3 * len(profile.thread.blocks)
