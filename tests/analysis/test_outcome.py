import ctxtui
from ctxtui.analysis.outcome import outcome
from tests.conversations import chat


def run(policy):
    return outcome(ctxtui.load(chat(6), window=2000, reserve=400, policy=policy, bare=True))


def test_losses_add_up_call_by_call():
    assert list(run("drop-oldest").losses) == [(0, None)] * 5 + [(250, 1), (500, 1)]


def test_a_clipped_block_loses_only_what_was_cut():
    assert run("clip:100").losses[-1] == (600, 1)


def test_calls_that_do_not_fit_are_counted_and_still_in_the_totals():
    whole, trimmed = run(None), run("drop-oldest")
    assert (whole.failed_calls, trimmed.failed_calls, whole.sent_tokens - trimmed.sent_tokens) == (1, 0, 750)
