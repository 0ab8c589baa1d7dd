"""A count depends on the request alone: not on the size of the input, nor on the line before it."""

import json
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ctxtui
from ctxtui.ledger import sizes
from ctxtui.ledger.call_window import CallWindow
from ctxtui.policies import replay
from tests.conversations import chat, requests, tool_use, words

MODELS = st.sampled_from([None, "gpt-5", "gemini-2.5-flash", "qwen3-8b", "deepseek-r1", "gpt-oss-20b"])


def test_no_line_changes_the_count_of_another(command):
    text = "The harbour master keeps a ledger of every boat that leaves before dawn. "
    question = [{"role": "user", "content": text}]
    bodies = [
        {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": question},
        {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": text * 3000}]},
        {"model": "llama3.2", "messages": question},
        {"model": "llama3.2", "messages": question, "options": {"num_ctx": 512}},
        {"model": "gpt-4o", "messages": chat(130, question=2, answer=2)},
        {"model": "gpt-4o", "messages": chat(131, question=2, answer=2)},
    ]
    alone = [ctxtui.load(body).calls[-1].prompt for body in bodies]
    for step in (1, -1):
        done = command("count", "--lines", stdin="\n".join(map(json.dumps, bodies[::step])))
        assert list(map(int, done.stdout.split())) == alone[::step]


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "gemini-3-flash-preview", "qwen3-8b", "gemma-3-4b"])
def test_a_long_thread_that_is_sized_in_runs_counts_as_one_layout(model):
    messages = []
    for turn in range(100):
        pairs = [tool_use(f"c{turn}_{n}", words(3)) for n in range(20 if turn in (63, 64) else 1)]
        calls = {"role": "assistant", "tool_calls": [pair[0]["tool_calls"][0] for pair in pairs]}
        messages += [*chat(0, 0, 2), calls, *(pair[1] for pair in pairs)]
        messages.append({"role": "assistant", "content": "<think>Let me see.</think>Done."})
    report = ctxtui.load({"model": model, "messages": [*messages, *chat(0, 0, 2)]})
    pieces = sizes.lay_out(report.thread.blocks, report.calls[-1].request, report.counter)
    assert report.calls[-1].prompt == sum(piece.tokens for piece in pieces)


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-flash", "qwen3-8b"])
def test_a_system_message_at_every_turn_is_not_laid_out_again_at_every_call(model):
    roles = ("system", "user", "assistant")
    messages = [{"role": role, "content": f"Turn {turn}."} for turn in range(120) for role in roles]
    body = {"model": model, "messages": messages}
    with patch.object(sizes, "lay_out", wraps=sizes.lay_out) as lay_out:
        prompts = [call.prompt for call in ctxtui.load(body).calls]
    *_, longest_run, _ = sorted(len(call.args[0]) for call in lay_out.call_args_list)
    assert longest_run < 60
    for turn in (5, 60, 118):
        assert prompts[turn] == ctxtui.load(body | {"messages": messages[: 3 * turn + 2]}).calls[-1].prompt


def test_a_prompt_that_is_too_long_to_render_whole_is_an_estimate():
    body = {"model": "gemma-4-31b", "messages": chat(3, question=20, answer=20)}
    whole = ctxtui.load(body).calls[-1]
    with patch.object(sizes, "RENDERED_TOKENS", 50):
        in_runs = ctxtui.load(body).calls[-1]
    assert (whole.quality, in_runs.quality) == ("counted", "estimated")
    assert in_runs.prompt == pytest.approx(whole.prompt, rel=0.1)


@pytest.mark.parametrize("model", ["llama-3.3-70b", "qwen3-8b", "gemma-3-4b", "gpt-oss-20b"])
def test_a_question_that_is_asked_again_is_laid_out_behind_few_turns(tmp_path, model):
    history, bodies = [{"role": "system", "content": "Be brief."}], []
    for turn in range(12):
        for take in ("Where", "When exactly"):
            question = {"role": "user", "content": f"{take} is ferry {turn}?"}
            bodies.append({"model": model, "messages": [*history, question]})
        history += [question, {"role": "assistant", "content": f"At pier {turn}."}]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, bodies)))
    with patch.object(sizes, "lay_out", wraps=sizes.lay_out) as lay_out:
        prompts = [call.prompt for call in ctxtui.load(tmp_path / "log.jsonl").calls]
    *_, longest_run, _ = sorted(len(call.args[0]) for call in lay_out.call_args_list)
    assert longest_run < 12
    assert prompts[-12:] == [ctxtui.load(body).calls[-1].prompt for body in bodies[-12:]]


@contextmanager
def recounting_only_the_last_call():
    with patch.object(sizes, "RECOUNTED_TOKENS", 0), patch.object(replay, "RECOUNTED_BLOCKS", 0):
        yield


@settings(max_examples=40, deadline=None)
@given(requests(), MODELS, st.sampled_from([None, "keep-last:1", "clip:20"]))
def test_the_limits_on_recounting_do_not_change_the_last_call(request, model, policy):
    recounted = ctxtui.load(request, model, policy=policy, offline=True)
    with recounting_only_the_last_call():
        assert ctxtui.load(request, model, policy=policy, offline=True).calls[-1].prompt == recounted.calls[-1].prompt


@settings(max_examples=40, deadline=None)
@given(requests(), MODELS, st.sampled_from(["drop-oldest", "truncate"]), st.integers(200, 1500))
def test_past_those_limits_a_cut_last_call_is_still_a_count_of_what_it_holds(request, model, policy, window):
    with recounting_only_the_last_call():
        report = ctxtui.load(request, model, window, 0, policy, offline=True)
    call = CallWindow(report, len(report.calls))
    assert call.prompt == sum(piece.tokens for piece in sizes.lay_out(call.sent_blocks, call.request, report.counter))
