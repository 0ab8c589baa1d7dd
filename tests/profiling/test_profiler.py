"""A scenario's command line, and what a profiler keeps and makes wait."""

import gc
import weakref
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import ctxtui
from ctxtui.analysis.breakdown import GROUPINGS, accounts, prompt_tree
from ctxtui.analysis.cost.money import block_costs, spend
from ctxtui.analysis.cost.position import order_of
from ctxtui.analysis.inspector import Inspector
from ctxtui.analysis.outcome import outcome
from ctxtui.analysis.outline import outline
from ctxtui.cli.options import add_conversation_options, scenario_of
from ctxtui.ledger.call_window import CallWindow
from ctxtui.policies import replay
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.transcript import Subagent, Transcript
from tests.conversations import SAMPLES, chat, scenario_with


def transcript_of(source):
    thread = ctxtui.load(source).thread
    thread = thread._replace(subagents=[Subagent("helper", thread)])
    return Transcript("made up", "openai-chat", [thread]), thread


@pytest.fixture
def no_collection():
    """Only reference counts free anything, as in the app between full collections."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(),
        Scenario(model="qwen3-8b", tokenizer="my folder/tokenizer.json", window=8192, reserve=0),
        scenario_with(r"replace:pattern='\d{1,3},\d{3}':text=N,drop-oldest", bare=True, offline=True, redact=True),
        scenario_with("none", message="-v, or --verbose?\nIt's unclear."),
        Scenario(message=""),
    ],
)
def test_a_command_line_gives_its_scenario_back(scenario):
    parser = ArgumentParser()
    add_conversation_options(parser)
    assert scenario_of(parser.parse_args(scenario.command_line())) == scenario


@pytest.mark.usefixtures("no_collection")
@pytest.mark.parametrize("redact", [False, True])
@pytest.mark.parametrize("policy", [None, "clip:100,summarize"])
def test_no_analysis_keeps_a_profile_alive(policy, redact):
    def analyse():
        full = Profiler().profile(*transcript_of(SAMPLES / "checkout.json"), scenario_with(policy, window=4000))
        inspector = Inspector(full, redact=redact)
        profile, last = inspector.profile, len(full.calls)
        call = CallWindow(profile, last)
        assert inspector.findings(last) is not None and inspector.find("the") and inspector.token_pages(last)
        assert spend(profile) and block_costs(profile) and outcome(profile).usd and order_of(call).stretches
        for grouping in GROUPINGS:
            assert outline([prompt_tree(call, grouping)], "cost", accounts(profile), 40)
        return weakref.ref(full), weakref.ref(profile)

    assert [reference() for reference in analyse()] == [None, None]


def test_a_profiler_keeps_no_old_replay():
    profiler = Profiler()
    # Long enough for the totals to save a checkpoint.
    source = transcript_of(chat(300, question=5, answer=5))
    entry = profiler.profile(*source, scenario_with("drop-oldest", window=900)).calls[0].entry
    gc.collect()
    assert not [holder for holder in gc.get_referrers(entry) if isinstance(holder, list | tuple)]


def test_a_new_scenario_does_not_wait_for_a_replay(monkeypatch):
    started, may_finish, real_replay = Event(), Event(), replay.replay

    def held_replay(*arguments, **keywords):
        if not started.is_set():
            started.set()
            may_finish.wait(30)
        return real_replay(*arguments, **keywords)

    monkeypatch.setattr(replay, "replay", held_replay)
    profiler, source = Profiler(), transcript_of(chat(5))
    with ThreadPoolExecutor() as pool:
        background = pool.submit(profiler.profile, *source, scenario_with("truncate", window=900))
        assert started.wait(30)
        profile = profiler.profile(*source, scenario_with("drop-oldest", window=1000))
        assert not background.done()
        may_finish.set()
    assert (profile.calls[-1].window, background.result().calls[-1].window) == (1000, 900)


@pytest.mark.parametrize("was_running", [True, False])
def test_the_garbage_collector_is_left_as_it_was_found(was_running):
    if not was_running:
        gc.disable()
    try:
        assert ctxtui.load([{"role": "user", "content": "Hello"}]).summary.calls == 1
        with pytest.raises(ctxtui.CtxtuiError):
            ctxtui.load([{"role": "nobody"}])
        assert gc.isenabled() == was_running
    finally:
        gc.enable()
