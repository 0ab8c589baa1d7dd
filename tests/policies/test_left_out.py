"""Leaving blocks out of a call must come to the same as restoring them all and evicting them again."""

import random

import pytest

from ctxtui.policies.contents import Contents
from ctxtui.policies.policy import parse_policy
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from tests.policies.test_resuming import EVENTS, growing, lines_of

IDLE_STEP = "off:kind=image"
"""With a step after it, a step evicts every block."""


def replayed(lines, policy, window):
    [state] = growing(["".join(lines)])
    return Profiler().profile(*state, Scenario(window=window, reserve=20, policy=parse_policy(policy)))


def entries(profile):
    return [each._replace(added=sorted(each.added), asked=dict(each.asked)) for each in profile.sized.entries]


@pytest.mark.parametrize("before", ["", "clip:30,", "clear-tool-results:4,", "pin:2,edges,", "keep-last:5,"])
@pytest.mark.parametrize("seed", range(3))
def test_a_cut_comes_to_the_same_as_evicting_all_of_it(before, seed):
    chance = random.Random(seed)
    lines = lines_of(chance.choices(EVENTS[:7] * 6 + EVENTS, k=60), chance, with_usage=seed == 1)
    profile = replayed(lines, f"{before}cut-tokens", 600)
    assert entries(profile) == entries(replayed(lines, f"{before}cut-tokens,{IDLE_STEP}", 600))
    assert any(entry.taken for entry in profile.sized.entries)
    for entry in profile.sized.entries:
        assert (entry.taken, len(entry.asked)) == (sum(entry.asked.values()), len(list(entry.asked)))


@pytest.mark.parametrize("policy", ["drop-oldest", "pin:2,truncate"])
@pytest.mark.parametrize("seed", range(4))
def test_a_rewind_comes_to_the_same_as_judging_all_history_again(policy, seed):
    chance = random.Random(seed)
    lines = lines_of(chance.choices(EVENTS[:8] * 6 + EVENTS, k=80), chance, with_usage=seed % 2)
    assert entries(replayed(lines, policy, 600)) == entries(replayed(lines, f"{policy},{IDLE_STEP}", 600))


@pytest.mark.parametrize("policy", ["cut-tokens", "drop-oldest"])
def test_each_block_is_altered_only_a_few_times(monkeypatch, policy):
    altered, alter = [], Contents.alter
    monkeypatch.setattr(Contents, "alter", lambda self, id, *more: (altered.append(id), alter(self, id, *more)))
    events = ["tool", "answer", "ask", "tool", "answer", "rewind", "answer", "ask"] * 40
    profile = replayed(lines_of(events, random.Random(0), with_usage=True), policy, 600)
    assert max(len(entry.asked) for entry in profile.sized.entries) > 250
    assert len(altered) < 3 * len(profile.thread.blocks)
