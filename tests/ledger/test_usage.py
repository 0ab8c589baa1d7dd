"""Where a log has the provider's usage."""

import json

import pytest

import ctxtui
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from tests.conversations import chat, claude_log, say, words

THOUGHT = {"type": "thinking", "thinking": "", "signature": "s"}
ANSWER = {"type": "text", "text": words(40)}


def hidden(report):
    return [call.parts["hidden"] for call in report.calls]


def load(tmp_path, steps, **options):
    return ctxtui.load(claude_log(tmp_path / "log.jsonl", steps), **options)


def test_the_reported_total_wins_and_the_rest_is_not_in_the_log(tmp_path):
    call = load(tmp_path, [(words(100), "Yes.", 9000, None)]).calls[0]
    assert (call.prompt, call.reported, call.quality) == (9000, 9000, "reported")
    assert call.parts["hidden"] == 9000 - call.parts["message"] > 8800


def test_tokenizer_error_goes_to_the_blocks_and_not_to_the_hidden_part(tmp_path):
    report = load(tmp_path, [(words(1000), words(100), 9000 + 1350 * n, None) for n in range(8)])
    assert len(set(hidden(report))) == 1
    assert (
        report.calls[-1].parts["history"] + report.calls[-1].parts["message"] - report.calls[0].parts["message"]
        == 1350 * 7
    )


def test_something_unlogged_moves_the_hidden_part(tmp_path):
    before, after, same = hidden(
        load(tmp_path, [(words(100), words(100), prompt, None) for prompt in (9000, 14_210, 14_420)])
    )
    assert after - before == pytest.approx(5000, abs=30) and same == after


def test_the_output_count_sizes_unlogged_thinking(tmp_path):
    report = load(tmp_path, [("Why?", [THOUGHT, ANSWER], 9000, 2040), ("And?", [ANSWER], 11_048, 40)])
    thinking = next(block for block in report.blocks if block.kind == "thinking")
    assert thinking.tokens == pytest.approx(2000, abs=15) and thinking.quality == "estimated"
    assert (thinking.entered, len(set(hidden(report)))) == (2, 1)


def test_the_usage_shows_when_thinking_was_dropped(tmp_path):
    report = load(tmp_path, [("Why?", [THOUGHT, ANSWER], 9000, 2040), ("And?", [ANSWER], 9048, 40)])
    assert next(block for block in report.blocks if block.kind == "thinking").entered is None
    assert len(set(hidden(report))) == 1


def test_a_next_call_carries_the_hidden_part_as_an_estimate(tmp_path):
    sent, unsent = load(tmp_path, [("Hi", "Hello", 9000, None)], message="More").calls
    assert (unsent.sent, unsent.quality, unsent.reported) == (False, "estimated", None)
    assert unsent.parts["hidden"] == sent.parts["hidden"]


def test_a_system_prompt_takes_its_share_out_of_the_hidden_part(tmp_path):
    (tmp_path / "system.txt").write_text(words(3000))
    plain, named = (
        load(tmp_path, [("Hi", "Hello", 9000, None)], system=file).calls[0] for file in (None, tmp_path / "system.txt")
    )
    assert named.prompt == 9000
    assert plain.parts["hidden"] - named.parts["hidden"] == pytest.approx(named.parts["system"], abs=5)


def test_a_window_that_the_usage_exceeds_is_never_shown(tmp_path):
    assert load(tmp_path, [("Hi", "Hello", 300_000, None)]).model.window == 1_000_000
    report = load(tmp_path, [("Hi", "Hello", 3_000_000, None)])
    assert report.model.window is None and "the true one is unknown" in report.warnings[0]


def test_a_prompt_on_another_model_says_nothing_of_this_one_s_window():
    def call(model, prompt, *texts):
        messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
        choices, usage = [{"message": {"role": "assistant", "content": "Yes"}}], {"prompt_tokens": prompt}
        response = {"model": model, "choices": choices, "usage": usage}
        return {"request": {"model": model, "messages": messages}, "response": response}

    report = ctxtui.load([call("gpt-4o", 50_000, "Hi"), call("gpt-4", 30, "Hi", "Yes", "Go on")])
    assert "A prompt of 50,000 went to gpt-4o, and is over gpt-4's 8,192: no window is shown." in report.warnings


def test_a_prompt_billed_far_below_its_text_was_cut(tmp_path):
    assert "probably cut the prompt" in load(tmp_path, [(words(9000), "Hello", 2051, None)]).warnings[0]


def test_under_another_model_nothing_is_reported(tmp_path):
    report = load(tmp_path, [("Hi", "Hello", 9000, None)], model="gpt-4o")
    assert (report.origin, report.calls[0].quality) == ("what-if", "estimated")
    assert report.calls[0].prompt == pytest.approx(9000, abs=10)


def test_each_request_of_a_series_counts_as_it_does_alone_when_a_tool_is_added(tmp_path):
    tools = [{"type": "function", "function": {"name": name, "description": "Does it."}} for name in "abc"]
    bodies = [{"model": "gpt-4o", "messages": chat(n, 20, 9, 5), "tools": tools[: n + 1]} for n in range(3)]
    (tmp_path / "series.jsonl").write_text("\n".join(map(json.dumps, bodies)))
    alone = [ctxtui.load(body).calls[-1].prompt for body in bodies]
    assert [call.prompt for call in ctxtui.load(tmp_path / "series.jsonl").calls] == alone


def test_a_long_request_counts_as_one_layout_of_it_does():
    report = ctxtui.load({"model": "gpt-4o", "messages": [*chat(400, 10, 3, 2), say("user", 4)]})
    whole = report.counter.lay_out(report.thread.blocks, report.thread.calls[-1].request)
    assert report.calls[-1].prompt == sum(piece.tokens for piece in whole)


def test_a_growing_log_gives_what_loading_it_whole_gives(tmp_path):
    steps = [(words(20 + n % 7), [THOUGHT, ANSWER], 9000 + 130 * n + 900 * (n // 90), 100) for n in range(400)]
    log = claude_log(tmp_path / "log.jsonl", steps)
    parser, profiler, lines = Parser("log", None, Overrides()), Profiler(), log.read_bytes().splitlines(keepends=True)
    for start in range(0, len(lines), 37):
        parser.feed(b"".join(lines[start : start + 37]))
        transcript = parser.transcript()
        grown = profiler.profile(transcript, transcript.conversations[0], Scenario())
    whole = ctxtui.load(log)
    assert [call[:-1] for call in grown.calls] == [call[:-1] for call in whole.calls]
    assert [block[:-1] for block in grown.blocks] == [block[:-1] for block in whole.blocks]


def test_the_hidden_part_of_a_real_log_stays_put(real_data):
    figures = hidden(ctxtui.load(real_data / "transcripts/claude-code/attachments.jsonl"))
    assert max(figures) - min(figures) < 1000


def test_a_request_that_continues_a_stored_prompt_is_no_count():
    report = ctxtui.load(
        {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}], "cachedContent": "cachedContents/a"}
    )
    assert report.calls[0].quality == "estimated" and "stored" in " ".join(report.notes)
