"""What a usage costs, from the file to the total. Every call here is made up."""

import json
import re
import warnings
from datetime import UTC, datetime
from pathlib import Path

import pytest
from genai_prices import extract_usage
from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis.strategies import integers, sampled_from

import ctxtui
from ctxtui.analysis.cost.money import spend
from ctxtui.models.catalogue import prices
from ctxtui.models.catalogue.lookup import price_of
from ctxtui.profiling.redact import redacted
from ctxtui.report.cost import calls_json, calls_text

SONNET = "claude-sonnet-4-5"
OPENAI, ANTHROPIC = "https://api.openai.com/v1/chat/completions", "https://api.anthropic.com/v1/messages"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"
ASKED = [{"role": "user", "content": "Go"}]
WHEN = "2026-12-15T12:00:00Z"
# 1,000 fresh tokens, 20,000 read, 30,000 written for an hour and 100 of output, on Sonnet 4.5.
HOURLY_USD = (1_000 * 3 + 20_000 * 0.3 + 30_000 * 6 + 100 * 15) / 1e6
LIVES = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 30_000}
CLAUDES = {"input_tokens": 1_000, "output_tokens": 100, "cache_read_input_tokens": 20_000,
           "cache_creation_input_tokens": 30_000, "cache_creation": LIVES}  # fmt: skip


def exchange(model, usage, api="chat", url=None, time=WHEN, request=None, **more):
    """A logged request with its response, to which `more` is added."""
    body, response = {"model": model, "messages": ASKED, **(request or {})}, {"model": model, "usage": usage}
    if api == "chat":
        response["choices"] = [{"message": {"role": "assistant", "content": "A"}}]
    elif api == "anthropic":
        response |= {"content": [{"type": "text", "text": "A"}], "stop_reason": "end_turn"}
    elif api == "responses":
        body, response["output"] = {"model": model, "input": ASKED}, []
    elif api == "bedrock":
        body = {"modelId": model, "messages": [{"role": "user", "content": [{"text": "Go"}]}]}
        response = {"output": {"message": {"content": [{"text": "A"}]}}, "usage": usage}
    elif api == "gemini":
        body = {"model": model, "contents": [{"role": "user", "parts": [{"text": "Go"}]}]}
        response = {
            "modelVersion": model,
            "usageMetadata": usage,
            "candidates": [{"content": {"parts": [{"text": "A"}]}}],
        }
    return {"url": url, "timestamp": time, "request": body, "response": response | more}


def tokens(prompt, output=100, **more):
    return {"prompt_tokens": prompt, "completion_tokens": output, **more}


def cost(record, **options):
    return ctxtui.load(record, **options).cost


def claude_code(tmp_path, *turns, name="log.jsonl"):
    """A log of user texts, and of replies as (content, usage)."""
    lines = []
    for number, turn in enumerate(turns):
        record = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None, "sessionId": "s"}
        if isinstance(turn, tuple):
            reply = {
                "id": f"m{number}",
                "model": SONNET,
                "stop_reason": "end_turn",
                "content": turn[0],
                "usage": turn[1],
            }
            record |= {"type": "assistant", "message": {"role": "assistant", **reply}}
        else:
            record |= turn if isinstance(turn, dict) else {"type": "user", "message": {"role": "user", "content": turn}}
        lines.append(json.dumps(record))
    (tmp_path / name).write_text("\n".join(lines) + "\n")
    return ctxtui.load(tmp_path / name)


def claudes(fresh, read=0, written=0, output=100, **more):
    cached = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return {"input_tokens": fresh, "output_tokens": output, **cached, **more}


def langchain(**fields):
    reply = {"type": "ai", "content": "A", "response_metadata": {"model_name": SONNET}} | fields
    return [{"type": "human", "data": {"type": "human", "content": "Go"}}, {"type": "ai", "data": reply}]


def pydantic_ai(usage, model=SONNET, **more):
    question = {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Go"}]}
    answer = {"kind": "response", "parts": [{"part_kind": "text", "content": "A"}], "model_name": model}
    return [question, answer | {"usage": usage, "timestamp": WHEN, **more}]


def span(**attributes):
    attributes |= {"gen_ai.request.model": SONNET, "gen_ai.operation.name": "chat"}
    pairs = [{"key": key, "value": {"stringValue": str(value)}} for key, value in attributes.items()]
    return {
        "resourceSpans": [
            {"scopeSpans": [{"spans": [{"traceId": "t", "spanId": "s", "name": "chat", "attributes": pairs}]}]}
        ]
    }


WRAPPED = {
    "anthropic": exchange(SONNET, CLAUDES, "anthropic"),
    "bedrock": exchange(
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        {"inputTokens": 1_000, "outputTokens": 100, "cacheReadInputTokens": 20_000, "cacheWriteInputTokens": 30_000,
         "cacheDetails": [{"ttl": "1h", "inputTokens": 30_000}]},
        "bedrock",
    ),
    "litellm": exchange(SONNET, tokens(51_000, prompt_tokens_details={
        "cached_tokens": 20_000, "cache_creation_tokens": 30_000, "cache_creation_token_details": LIVES})),
    "a gateway that keeps cached tokens apart": exchange(SONNET, tokens(
        1_000, total_tokens=51_100, cache_read_input_tokens=20_000, cache_creation=LIVES)),
    "langchain": langchain(usage_metadata={"input_tokens": 51_000, "output_tokens": 100, "input_token_details": {
        "cache_read": 20_000, "cache_creation": 0, **LIVES}}),
    "langchain, with the provider's figures": langchain(
        usage_metadata={"input_tokens": 51_000, "output_tokens": 100},
        response_metadata={"model_name": SONNET, "usage": CLAUDES}),
    "pydantic-ai": pydantic_ai({"input_tokens": 51_000, "output_tokens": 100, "cache_read_tokens": 20_000,
                                "cache_write_tokens": 30_000, "details": {"ephemeral_1h_input_tokens": 30_000}}),
    "vercel": {"model": SONNET, "messages": ASKED, "usage": {"inputTokens": 51_000, "raw": CLAUDES}},
    "vercel 5": {"model": SONNET, "messages": ASKED, "usage": {"inputTokens": 1_000, "outputTokens": 100},
                 "providerMetadata": {"anthropic": {"usage": CLAUDES}}},
    "opentelemetry": span(**{"gen_ai.usage.input_tokens": 51_000, "gen_ai.usage.output_tokens": 100,
                             "gen_ai.usage.cache_read.input_tokens": 20_000,
                             "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens": 30_000}),
    "langfuse": [{"id": "o", "traceId": "t", "type": "GENERATION", "model": SONNET, "input": ASKED, "output": "A",
                  "usageDetails": {"input": 1_000, "output": 100, "input_cache_read": 20_000,
                                   "input_cache_creation": 30_000, "input_ephemeral_1h_input_tokens": 30_000}}],
}  # fmt: skip


@pytest.mark.parametrize("wrapper", WRAPPED)
def test_one_hour_cache_writes_cost_the_same_in_every_wrapper(wrapper):
    report = ctxtui.load(WRAPPED[wrapper])
    assert (report.cost.usd, report.cost.estimated) == (pytest.approx(HOURLY_USD), False)
    assert (report.calls[0].prompt, report.warnings) == (51_000, [])


def test_every_pass_is_billed_on_its_own_model_and_only_the_last_is_the_window():
    steps = [
        {"type": "compaction", **claudes(150_000, output=2_000)},
        {"type": "message", **claudes(40_000)},
        {"type": "advisor_message", "model": "claude-opus-4-5", **claudes(60_000, output=4_000)},
        {"type": "message", **claudes(41_000)},
    ]
    usage = claudes(81_000, output=200, iterations=steps, server_tool_use={"web_search_requests": 2})
    report = ctxtui.load(exchange(SONNET, usage, "anthropic"))
    extras = {"compaction": 0.48, "iteration": 0.1215, "advisor": 0.4, "web search": 0.02}
    assert dict(report.cost.bills[0].extras) == pytest.approx(extras)
    assert report.calls[0].prompt == 41_000
    assert report.cost.usd == spend(redacted(report)).usd == pytest.approx(0.1245 + sum(extras.values()))
    assert "advisor $0.40" in calls_text(report, 1)


def test_a_fallback_pays_for_the_model_that_declined_only_if_that_wrote_something():
    def usd(output):
        steps = [
            {"type": "message", "model": "claude-opus-4-5", **claudes(1_000, output=output)},
            {"type": "fallback_message", "model": SONNET, **claudes(900)},
        ]
        return cost(exchange(SONNET, claudes(900, iterations=steps), "anthropic")).usd

    assert (usd(0), usd(40)) == pytest.approx((0.0042, 0.0102))


def test_pydantic_ai_s_sums_are_billed_whole_and_its_advisor_is_named_as_lacking():
    details = {"compaction_input_tokens": 150_000, "advisor_input_tokens": 9_000, "advisor_output_tokens": 50}
    report = ctxtui.load(pydantic_ai({"input_tokens": 230_000, "output_tokens": 100, "details": details}))
    assert (report.calls[0].prompt, report.model.window) == (80_000, 200_000)
    assert (report.cost.usd, report.cost.lacks) == (pytest.approx(0.6915), ["1 advisor with no known price"])


@pytest.mark.parametrize(
    ("usage", "output"),
    [
        (tokens(1_000, total_tokens=1_160, completion_tokens_details={"reasoning_tokens": 60}), 160),
        (tokens(1_000, total_tokens=1_100, completion_tokens_details={"reasoning_tokens": 60}), 100),
        (tokens(1_000, total_tokens=1_100, completion_tokens_details={"reasoning_tokens": 120}), 100),
        (tokens(1_000, completion_tokens_details={"reasoning_tokens": 500}), 600),
        (tokens(1_000, total_tokens=1_400), 400),
    ],
)
def test_reasoning_beside_the_completion_is_billed_once(usage, output):
    assert cost(exchange("grok-4", usage)).usd == pytest.approx((1_000 * 3 + output * 15) / 1e6)


def test_tools_have_fees_and_one_without_a_price_is_named():
    items = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "search")]
    usage = {"input_tokens": 1_000, "output_tokens": 0}
    spent = cost(exchange("gpt-5", usage, "responses", output=[*items, {"type": "code_interpreter_call"}]))
    assert (dict(spent.bills[0].extras), spent.lacks) == (
        {"web search": 0.02},
        ["1 code interpreter fee with no known price"],
    )


@pytest.mark.parametrize(("model", "usd"), [("gemini-2.5-flash", 0.035), ("gemini-3-flash-preview", 0.028)])
def test_gemini_bills_grounding_by_the_prompt_or_by_the_query(model, usd):
    grounded = {"groundingMetadata": {"webSearchQueries": ["a", "b", "a"], "groundingChunks": [{"web": {}}]}}
    spent = cost(exchange(model, {"promptTokenCount": 10, "candidatesTokenCount": 5}, "gemini", candidates=[grounded]))
    assert spent.bills[0].extra_usd == pytest.approx(usd)


@pytest.mark.parametrize(
    ("record", "factor"),
    [
        (exchange("gpt-5", tokens(10_000), service_tier="flex"), 0.5),
        (exchange("gpt-5", tokens(10_000), service_tier="priority"), 2),
        (exchange("gpt-5", tokens(10_000), request={"service_tier": "priority"}), 2),
        (exchange("gpt-5", tokens(10_000), request={"service_tier": "priority"}, service_tier="default"), 1),
        (exchange("gpt-5", tokens(10_000), service_tier="default") | {"custom_id": "a"}, 0.5),
        (exchange(SONNET, claudes(10_000, service_tier="batch"), "anthropic"), 0.5),
        (exchange("claude-opus-4-6", claudes(10_000, speed="fast", service_tier="standard"), "anthropic"), 6),
        (exchange("claude-opus-4-6", claudes(10_000, inference_geo="us"), "anthropic"), 1.1),
        (
            exchange(
                "us.anthropic.claude-sonnet-4-5-20250929-v1:0", {"inputTokens": 10_000, "outputTokens": 100}, "bedrock"
            ),
            1.1,
        ),
    ],
)
def test_tiers_and_regions_change_the_price(record, factor):
    report = ctxtui.load(record)
    rates = price_of(report.model.name).rates
    assert report.cost.usd == pytest.approx(factor * (10_000 * rates.input + 100 * rates.output) / 1e6)
    assert not report.cost.estimated


def test_a_tier_with_no_price_is_billed_as_standard_and_says_so():
    report = ctxtui.load(exchange(SONNET, claudes(10_000, speed="fast"), "anthropic"))
    assert "Total ~$0.032+ at list prices, without 1 fast tier surcharge with no known price." in calls_text(report, 1)


def test_the_server_chooses_the_price_and_an_unknown_one_makes_it_an_estimate():
    def bill(url, **options):
        spent = cost(exchange("openai/gpt-oss-120b", tokens(10_000), url=url), **options)
        return spent and (spent.bills[0].price.seller, spent.estimated)

    assert bill("https://api.groq.com/openai/v1/chat/completions") == bill(None, server="groq") == ("groq", False)
    assert bill("https://api.cerebras.ai/v1/chat/completions") == ("cerebras", False)
    assert bill(None) == bill("http://gateway.example/v1/chat/completions") == ("openrouter", True)
    assert bill(None, server="ollama") is None


@pytest.mark.parametrize("model", ["openai/gpt-4o", "nobody/unlisted"])
@pytest.mark.parametrize(
    ("stated", "usd"),
    [
        ({"cost": 0.001}, 0.001),
        ({"cost": 0.5}, 0.5),
        ({"cost": 0, "is_byok": False}, 0),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        ({"cost_in_usd_ticks": 30_000_000}, 0.003),
    ],
)
def test_what_the_server_says_it_charged_is_the_bill(model, stated, usd):
    spent = cost(exchange(model, tokens(10_000, **stated), url="https://openrouter.ai/api/v1/chat/completions"))
    assert (spent.usd, spent.estimated, spent.lacks) == (pytest.approx(usd), False, [])


@pytest.mark.parametrize(
    ("model", "time", "rate"),
    [
        ("o3", "2025-06-09T23:59:59Z", 10),
        ("gpt-4o", "0001-01-01T00:00:00+09:00", 2.5),
        ("o3", "2025-06-09T23:00:00-02:00", 2),
        ("deepseek-v4-pro", "2026-06-01T02:00:00Z", 0.435),
        ("deepseek-v4-pro", "2026-09-01T02:00:00Z", 1.32),
        ("deepseek-v4-pro", "2026-09-01T05:00:00Z", 0.66),
        ("deepseek-v4-pro", "2026-09-05T02:00:00Z", 0.66),
    ],
)
def test_a_call_is_priced_at_its_own_time(model, time, rate):
    spent = cost(exchange(model, tokens(10_000), time=time))
    assert (spent.bills[0].rates.input, spent.estimated) == (rate, False)


def test_a_call_with_no_time_gets_the_price_list_s_day_and_is_an_estimate_only_if_that_matters():
    changed, steady = (cost(exchange(model, tokens(10_000), time=None)) for model in ("o3", "gpt-4o"))
    assert (changed.bills[0].rates.input, changed.estimated, steady.estimated) == (2, True, False)
    assert prices.list_day() in changed.assumes[0]


def test_nothing_that_prices_a_call_reads_the_clock():
    source = Path(ctxtui.__file__).parent
    files = [*source.glob("models/catalogue/*.py"), *source.glob("analysis/cost/*.py"), source / "profiling/billing.py"]
    assert [file.name for file in files if re.search(r"\.(now|today|time)\(\w*\)", file.read_text("utf-8"))] == []


@pytest.mark.parametrize("fixture", ["claude-code", "codex", "pi", "gemini-cli", "qwen-code", "copilot-cli"])
def test_agents_logs_give_each_call_its_time(fixture):
    lines = next(Path(__file__).parents[1].glob(f"formats/**/{fixture}.jsonl")).read_text("utf-8").splitlines()
    calls = ctxtui.load([json.loads(line) | {"timestamp": WHEN} for line in lines]).thread.calls
    assert {call.time for call in calls} == {datetime.fromisoformat(WHEN).timestamp()}


def test_a_total_names_the_subagents_and_compactions_that_the_log_lacks(tmp_path):
    def task(id):
        return {"type": "tool_use", "id": id, "name": "Task", "input": {"description": "Look", "prompt": "Look around"}}

    results = [{"type": "tool_result", "tool_use_id": id, "content": "Seen", "is_error": id == "c"} for id in "abc"]
    compaction = {"type": "system", "subtype": "compact_boundary"}
    report = claude_code(
        tmp_path, "Go", ("Yes", claudes(900)), "On", (list(map(task, "abc")), claudes(1_000)), results, compaction,
        "This session is being continued from a previous conversation", ("Done", claudes(900)),
    )  # fmt: skip
    lacks = ["2 subagents missing from the log", "1 compaction call missing from the log"]
    assert report.cost.lacks == spend(redacted(report)).lacks == calls_json(report, 3)["lacks"] == lacks
    assert calls_json(report, 1)["lacks"] == []
    assert f"Total $0.013+ at list prices, without {'; '.join(lacks)}." in calls_text(report, 3)


def test_what_only_a_stream_s_totals_show_is_billed(tmp_path):
    reply = {
        "id": "m",
        "role": "assistant",
        "model": SONNET,
        "content": "Yes, that is done.",
        "usage": claudes(1_000, output=1),
    }
    totals = {
        SONNET: {"inputTokens": 1_500, "outputTokens": 300},
        "claude-haiku-4-5": {"inputTokens": 2_000, "outputTokens": 100, "webSearchRequests": 1},
    }
    records = [{"type": "assistant", "message": reply}, {"type": "result", "subtype": "success", "modelUsage": totals}]
    assert cost([record | {"session_id": "s"} for record in records]).usd == pytest.approx(0.009 + 0.0025 + 0.01)


def test_cached_tokens_given_twice_are_counted_once_and_leave_the_window_alone(tmp_path):
    page = " ".join(["apple"] * 2_000)
    turns = [("Go", claudes(110_000)), (page, claudes(112_010, 110_000)), (page, claudes(114_020, 112_000))]
    report = claude_code(tmp_path, *(each for asked, usage in turns for each in (asked, ("Yes", usage))))
    assert ([call.prompt for call in report.calls], report.model.window) == ([110_000, 112_010, 114_020], 200_000)
    assert "call 2 and 1 other cannot be true: it gives the cached tokens twice" in report.warnings[0]
    assert report.cost.estimated and report.cost.usd == pytest.approx((114_030 * 3 + 222_000 * 0.3 + 4_500) / 1e6)


def test_a_lone_call_that_fits_only_with_its_cached_tokens_once_is_corrected(tmp_path):
    report = claude_code(tmp_path, "Go", ("Yes", claudes(150_000, 149_000)))
    assert (report.calls[0].prompt, report.model.window, len(report.warnings)) == (150_000, 200_000, 1)


def test_a_cache_that_holds_only_the_instructions_is_no_fault(tmp_path):
    page = " ".join(["apple"] * 9_000)
    usages = [claudes(9_000, 0, 4_000), claudes(18_100, 4_000), claudes(27_200, 4_000)]
    report = claude_code(tmp_path, *(each for usage in usages for each in (page, ("Yes", usage))))
    assert (report.warnings, report.cost.estimated) == ([], False)


@pytest.mark.parametrize(
    ("prompt", "details", "expected"),
    [
        (10, {"cached_tokens": 5_000}, (5_010, 5_000, 0)),
        (5_000, {"cached_tokens": 9_000}, (5_000, 5_000, 0)),
        (5_000, {"cached_tokens": 4_000, "cache_write_tokens": 4_000}, (5_000, 4_000, 1_000)),
        (5_000, {"cached_tokens": 900_000}, (5_000, 5_000, 0)),
    ],
)
def test_more_cached_tokens_than_prompt_tokens_get_a_warning(prompt, details, expected):
    report = ctxtui.load(exchange("gpt-4o", tokens(prompt, prompt_tokens_details=details)))
    bill = report.cost.bills[0]
    assert ((bill.prompt, bill.cache_read, bill.cache_write), report.model.window) == (expected, 128_000)
    assert "cannot be true" in report.warnings[0] and bill.estimated


def test_a_running_total_is_not_taken_for_a_prompt(tmp_path):
    usages = [claudes(90_000), claudes(180_110, output=200), claudes(270_330, output=300)]
    report = claude_code(tmp_path, *(each for usage in usages for each in ("Go", ("Yes", usage))))
    assert ([call.prompt for call in report.calls], report.model.window) == ([90_000, 90_110, 90_220], 200_000)


def test_a_sum_over_a_server_s_passes_is_billed_and_is_no_prompt(tmp_path):
    usages = [claudes(90_000), claudes(280_000), claudes(95_000)]
    report = claude_code(tmp_path, *(each for usage in usages for each in ("Go", ("Yes", usage))))
    assert (report.calls[1].prompt, report.model.window) == (pytest.approx(95_000, abs=20), 200_000)
    assert report.cost.usd == pytest.approx((465_000 * 3 + 300 * 15) / 1e6)


def shapes(fresh, read, written, hourly, output, thinking, audio):
    """The same call in each API's shape, with genai-prices' names for its provider and that shape."""
    prompt, hourly = fresh + read + written, min(hourly, written)
    lives = {"ephemeral_1h_input_tokens": hourly, "ephemeral_5m_input_tokens": written - hourly}
    cached, reasoned = {"cached_tokens": read, "cache_write_tokens": written}, {"reasoning_tokens": thinking}
    chat = tokens(prompt, output + thinking, prompt_tokens_details=cached, completion_tokens_details=reasoned)
    spoken = tokens(fresh + audio, output, prompt_tokens_details={"audio_tokens": audio})
    beside = tokens(prompt, output, total_tokens=prompt + output + thinking, completion_tokens_details=reasoned)
    responses = {"input_tokens": prompt, "output_tokens": output, "input_tokens_details": cached}
    claude = claudes(
        fresh, read, written, output, cache_creation=lives, server_tool_use={"web_search_requests": audio % 4}
    )
    converse = {"inputTokens": fresh, "outputTokens": output, "cacheReadInputTokens": read,
                "cacheWriteInputTokens": written, "cacheDetails": [{"ttl": "1h", "inputTokens": hourly}]}  # fmt: skip
    gemini = {"promptTokenCount": fresh + read + audio, "cachedContentTokenCount": read, "candidatesTokenCount": output,
              "thoughtsTokenCount": thinking, "toolUsePromptTokenCount": written,
              "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": audio + read // 2}],
              "cacheTokensDetails": [{"modality": "AUDIO", "tokenCount": read // 2}]}  # fmt: skip
    return {
        "chat": ("openai", "chat", exchange("gpt-5.6-sol", chat, url=OPENAI)),
        "audio": ("openai", "chat", exchange("gpt-4o-audio-preview", spoken, url=OPENAI)),
        "responses": ("openai", "responses", exchange("gpt-5.6-terra", responses, "responses", OPENAI)),
        "anthropic": ("anthropic", "default", exchange("claude-opus-4-6", claude, "anthropic", ANTHROPIC)),
        "bedrock": ("aws", "default", exchange("us.anthropic.claude-sonnet-4-6", converse, "bedrock")),
        "gemini": ("google", "default", exchange("gemini-3-flash-preview", gemini, "gemini", GEMINI)),
        "xai": ("x-ai", "chat", exchange("grok-4.3", beside | {"prompt_tokens_details": {"cached_tokens": read}})),
        "openrouter": ("openrouter", "chat", exchange("anthropic/claude-opus-4.6", chat, url="https://openrouter.ai/")),
    }


SIZES = integers(0, 60_000)
DAYS = ["2026-02-01T12:00:00Z", "2026-09-01T12:00:00Z", WHEN]


@pytest.mark.parametrize("shape", shapes(*[1] * 7))
@settings(max_examples=25, deadline=None)
@given(integers(10, 60_000), integers(0, 250_000), SIZES, SIZES, integers(5, 9_000), SIZES, SIZES, sampled_from(DAYS))
def test_a_bill_is_what_genai_prices_makes_of_the_same_response(
    shape, fresh, read, written, hourly, output, thinking, audio, day
):
    provider, flavor, record = shapes(fresh, read, written, hourly, output, thinking, audio)[shape]
    response = {"model": record["request"].get("modelId")} | record["response"]
    with warnings.catch_warnings(action="ignore"):
        theirs = extract_usage(response, provider_id=provider, api_flavor=flavor)
    usd = theirs.calc_price(genai_request_timestamp=datetime.fromisoformat(day)).total_price
    assert cost(record | {"timestamp": day}).usd == pytest.approx(float(usd))


def test_the_price_list_has_genai_prices_rates_for_the_large_makers():
    noon = datetime.fromisoformat(prices.list_day()).replace(hour=12, tzinfo=UTC)
    makers = [provider for provider in providers if provider.id in ("openai", "anthropic", "x-ai")]
    models = [model for maker in makers for model in maker.models if not re.search(":|ft-|-oss", model.id)]
    rates = {model.id: vars(model.get_prices(noon)).get("output_mtok") for model in models}
    theirs = {id: float(getattr(rate, "base", rate)) for id, rate in rates.items() if rate and price_of(id)}
    assert len(theirs) > 100
    assert {id: price_of(id).rates.output for id in theirs} == theirs


def test_codex_s_tier_holds_from_the_event_that_sets_it():
    lines = next(Path(__file__).parents[1].glob("formats/**/codex.jsonl")).read_text("utf-8").splitlines()
    header, *records = map(json.loads, lines)
    fast = {"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}}
    spent = cost([header, {"type": "event_msg", "payload": fast}, *records])
    assert {bill.tier for bill in spent.bills} == {"priority"}
