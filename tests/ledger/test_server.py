"""Calls that a server refused or cut, and the cost of side calls. All requests are made up."""

import pytest

import ctxtui
from ctxtui.analysis.check import CheckLimits, failures
from ctxtui.analysis.cost.money import total_usd
from ctxtui.analysis.inspector import Inspector
from ctxtui.report.json import report_json
from tests.formats.loading import assistant, lines, request, system, user

QUESTION = user("When does the ferry leave the outer harbour?")
REPLY = assistant("It sails at six if the wind holds steady.")


@pytest.fixture
def load(tmp_path):
    def load(*records, **options):
        (tmp_path / "log.jsonl").write_text(lines(*records))
        return ctxtui.load(tmp_path / "log.jsonl", offline=True, **options)

    return load


def refused(message, body=None, status=400):
    error = {"error": {"message": message}}
    return {"request": body or request(QUESTION), "response": {"status_code": status, "body": error}}


def answered(body, prompt, reply=REPLY):
    usage = {"prompt_tokens": prompt, "completion_tokens": 10}
    return {"request": body, "response": {"choices": [{"message": reply}], "usage": usage}}


def on_ollama(words, reported, **options):
    body = {"model": "llama3.1:8b", "messages": [user("tide " * words)], "options": options}
    return {"request": body, "response": {"message": REPLY, "done": True, "prompt_eval_count": reported}}


def failed_checks(report):
    return [failure.check for failure in failures(Inspector(report), report.calls, CheckLimits(), ())]


@pytest.mark.parametrize(
    ("message", "figures"),
    [
        ("prompt is too long: 9000 tokens > 8192 maximum", (9000, "reported", 8192, 0, 808)),
        ("input length and `max_tokens` exceed context limit: 8000 + 500 > 8192", (8000, "reported", 8192, 500, 308)),
        ("The input token count exceeds the maximum number of tokens allowed 8192", (8193, "estimated", 8192, 0, 1)),
    ],
)
def test_a_refusal_is_an_overflow_with_the_servers_figures(load, message, figures):
    report = load(refused(message, request(QUESTION, max_tokens=500)))
    (call,) = report.calls
    assert (call.prompt, call.quality, report.model.window, call.reserve, call.overflow) == figures
    assert (call.rejected, failed_checks(report), total_usd(report)) == (True, ["overflow"], 0)


@pytest.mark.parametrize("model", ["gpt-4o", "made-up-model"])
def test_a_refusal_without_figures_fails_the_check_and_invents_none(load, model):
    report = load(refused("Input is too long for requested model.", request(QUESTION, model=model)))
    assert (report.calls[0].overflow, report.calls[0].reported, failed_checks(report)) == (0, None, ["overflow"])


def test_a_redacted_report_keeps_a_refusal(load):
    report = load(refused("prompt is too long: 9000 tokens > 8192 maximum"))
    (call,) = report_json(Inspector(report, redact=True), 1)["calls"]
    assert (call["rejected"], call["overflow"], call["error"]["status"]) == (True, 808, 400)


def test_a_shortened_retry_follows_its_refusal_in_one_conversation(load):
    long = request(user("tide " * 9000), REPLY, QUESTION)
    report = load(refused("prompt is too long: 9030 tokens > 8192 maximum", long), answered(request(QUESTION), 16))
    assert (report.source.conversations, [call.overflow for call in report.calls]) == (1, [838, 0])
    assert total_usd(report) == total_usd(load(answered(request(QUESTION), 16)))
    assert report.notes[-1].startswith("Call 1: the server refused it")


def test_a_larger_window_is_a_what_if_without_the_refusal(load):
    report = load(refused("prompt is too long: 9000 tokens > 8192 maximum"), window="16k")
    assert (report.origin, report.calls[0].prompt, failed_checks(report)) == ("what-if", 9000, [])


@pytest.mark.parametrize("retries", [0, 1])
def test_another_failure_is_not_billed_and_is_no_overflow(load, retries):
    success = answered(request(QUESTION), 16)
    report = load(refused("Slow down.", status=429), refused("Overloaded", status=529), *[success] * retries)
    assert (report.source.conversations, len(report.calls), failed_checks(report)) == (1, 1, [])
    assert total_usd(report) == retries * total_usd(load(success))


def test_an_error_can_follow_on_its_own_line(load):
    report = load(request(QUESTION), {"error": {"message": "prompt is too long: 9000 tokens > 8192 maximum"}})
    assert (report.calls[0].overflow, report.warnings) == (808, [])


@pytest.mark.parametrize(
    ("record", "window"),
    [
        (on_ollama(3000, 1024, num_ctx=1024), 1024),
        (on_ollama(3000, 515, num_ctx=1024), 1024),
        (on_ollama(3000, 2048), 2048),
        (on_ollama(20_000, 8192), 8192),
    ],
)
def test_a_silent_cut_is_an_overflow(load, record, window):
    report = load(record)
    (call,) = report.calls
    assert (call.window, call.overflow, failed_checks(report)) == (
        window,
        call.prompt + call.reserve - window,
        ["overflow"],
    )
    assert (call.reported, call.quality) == (record["response"]["prompt_eval_count"], "estimated")


def test_a_low_count_of_a_prompt_that_fits_is_no_overflow(load):
    assert failed_checks(load(on_ollama(3000, 40, num_ctx=8192))) == []


def test_num_ctx_holds_whichever_model_counts_the_request(load):
    assert load(on_ollama(10, 20, num_ctx=1024), model="qwen3:8b").model.window == 1024


@pytest.mark.parametrize("redact", [False, True])
def test_a_side_call_is_in_the_total_on_its_own_model(load, redact):
    first = answered(request(QUESTION), 1000)
    title = answered(request(system("Write titles."), QUESTION, REPLY, user("Name it."), model="gpt-4o-mini"), 900)
    total = total_usd(Inspector(load(first, title), redact=redact).profile)
    alone = answered(request(user("Name it."), model="gpt-4o-mini"), 900)
    assert total == pytest.approx(total_usd(load(first)) + total_usd(load(alone)))


def test_a_gateways_record_holds_its_error_among_the_requests_fields(load):
    record = request(QUESTION, status="failure", error_str="prompt is too long: 9000 tokens > 8192 maximum")
    assert load(record).calls[0].overflow == 808
