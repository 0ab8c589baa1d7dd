"""Measured speed, in Python, the report and its JSON."""

import json

import pytest

import ctxtui
from ctxtui.cli.main import main
from ctxtui.ledger.speed import Speed
from tests.captures import MadeUpCapture, answering, asking


@pytest.fixture
def capture(tmp_path):
    """Each of its calls takes a second."""
    return MadeUpCapture(tmp_path / "capture.jsonl")


def with_hidden_thinking(response):
    return {**response, "usage": {**response["usage"], "completion_tokens_details": {"reasoning_tokens": 30}}}


@pytest.mark.parametrize(
    ("response", "first_token", "speed"),
    [
        (answering("Soon.", 30, 41), 0.5, Speed(0.5, 1, 80, overall=False, estimated=False)),
        (answering("Soon.", 30, 41), None, Speed(None, 1, 41, overall=True, estimated=False)),
        (answering("Soon.", 30, 41), 0.999, Speed(0.999, 1, 41, overall=True, estimated=False)),
        (with_hidden_thinking(answering("Soon.", 30, 41)), 0.9, Speed(0.9, 1, 41, overall=True, estimated=False)),
        (answering(" tide" * 400), 0.5, Speed(0.5, 1, pytest.approx(800, rel=0.02), overall=False, estimated=True)),
        ({"error": {"message": "Overloaded"}}, None, None),
    ],
)
def test_the_rate_leaves_out_the_wait_only_where_the_writing_was_seen(capture, response, first_token, speed):
    capture.call(asking("When is high tide?"), response, first_token=first_token)
    assert ctxtui.load(capture.path).calls[-1].speed == speed


def test_the_report_sets_a_call_beside_the_shortest_and_a_what_if_has_no_speed(capture, capsys):
    capture.call(asking("When is high tide?"), answering("Soon.", 30, 41), first_token=0.2)
    capture.call(asking("When is high tide?", "Soon.", "tide " * 900), answering("No.", 945, 11), first_token=0.8)

    def report(*options):
        main(["report", str(capture.path), *options])
        return capsys.readouterr().out

    assert "first token in 800 ms, then 50 tokens/s" in report()
    assert "at 30 tokens: first token in 200 ms, then 50 tokens/s" in report()
    assert [call["speed"]["first_token"] for call in json.loads(report("--json", "--redact"))["calls"]] == [0.2, 0.8]
    assert "first token" not in report("-p", "drop-oldest") and "speed" not in report("--json", "-m", "gpt-4.1")
