"""Every conversation and price here is made up."""

import json

import pytest
from hypothesis import given, settings
from hypothesis.strategies import booleans, integers, lists, sampled_from

import ctxtui
from ctxtui.analysis.cost.caching import prefixes
from ctxtui.analysis.cost.money import bills, block_costs, spend, total_usd
from ctxtui.analysis.outcome import outcome
from ctxtui.models.catalogue.prices import Period, Price, PriceHistory, Rates, Tier
from ctxtui.profiling import billing
from ctxtui.profiling.billing import cache_rule
from ctxtui.transcript import Subagent

SONNET, HAIKU = "claude-sonnet-4-5", "claude-haiku-4-5"
PRICES = {
    SONNET: Price(Rates(3, 15, 0.3, 3.75, 6), (Tier(200_000, Rates(6, 22.5, 0.6, 7.5, 12)),)),
    HAIKU: Price(Rates(1, 5, 0.1, 1.25, 2)),
    f"{HAIKU}-20251001": Price(Rates(1, 5, 0.1, 1.25, 2)),
    "gpt-4o": Price(Rates(2.5, 10, 1.25)),
    "gpt-4": Price(Rates(30, 60)),
}


@pytest.fixture
def fixed_prices(monkeypatch):
    histories = {name: PriceHistory([Period(price)]) for name, price in PRICES.items()}
    monkeypatch.setattr(billing, "prices_of", lambda name, server: histories.get(name))


def words(count, word="apple"):
    return " ".join([word] * count)


def chat(sizes, system=1_500):
    messages = [{"role": "system", "content": words(system, "rule")}]
    for size in sizes:
        messages += [{"role": "user", "content": words(size)}, {"role": "assistant", "content": words(20, "pear")}]
    return messages


def usage(fresh, read=0, written=0, output=100, hourly=False):
    lives = {"ephemeral_1h_input_tokens": written * hourly, "ephemeral_5m_input_tokens": written * (not hourly)}
    cached = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written, "cache_creation": lives}
    return {"input_tokens": fresh, "output_tokens": output, **cached}


def logged(tmp_path, *calls, unanswered=False, **options):
    """A Claude Code log of (model, usage) pairs."""
    records = []
    for number, (model, used) in enumerate(calls):
        reply = {"id": f"m{number}", "role": "assistant", "model": model, "stop_reason": "end_turn", "usage": used}
        records += [{"role": "user", "content": words(900)}, {**reply, "content": [{"type": "text", "text": "Done."}]}]
    records += [{"role": "user", "content": "And then?"}] * unanswered
    lines = [
        {
            "type": each["role"],
            "uuid": f"u{at}",
            "parentUuid": f"u{at - 1}" if at else None,
            "sessionId": "s",
            "message": each,
        }
        for at, each in enumerate(records)
    ]
    path = tmp_path / "log.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return ctxtui.load(path, **options)


def warm(count):
    later = ((SONNET, usage(0, 5_000 + 1_000 * number, 1_000)) for number in range(count - 1))
    return [(SONNET, usage(0, 0, 5_000)), *later]


@pytest.mark.usefixtures("fixed_prices")
class TestReportedUsage:
    def test_each_kind_of_token_has_its_rate(self, tmp_path):
        (bill,) = bills(logged(tmp_path, (SONNET, usage(1_000, 10_000, 2_000, 500))))
        assert (bill.input_usd, bill.output_usd) == pytest.approx((0.003 + 0.003 + 0.0075, 0.0075))
        assert not bill.estimated
        assert [bill.token_price(at)[0] for at in (10_000, 10_001, 12_001)] == [
            "a cache read",
            "a cache write",
            "input",
        ]

    def test_a_write_that_lasts_an_hour_costs_more(self, tmp_path):
        assert bills(logged(tmp_path, (SONNET, usage(0, 0, 10_000, hourly=True))))[0].input_usd == pytest.approx(0.06)

    def test_a_long_prompt_is_repriced_whole(self, tmp_path):
        found = bills(logged(tmp_path, (SONNET, usage(200_000)), (SONNET, usage(200_001))))
        assert [bill.usd for bill in found] == pytest.approx([0.6 + 0.0015, 1.200006 + 0.00225])

    def test_each_call_is_billed_on_its_own_model(self, tmp_path):
        found = bills(logged(tmp_path, (SONNET, usage(10_000)), (HAIKU, usage(11_000))))
        assert [bill.input_usd for bill in found] == pytest.approx([0.03, 0.011])

    def test_a_model_with_no_price_is_left_out_and_counted(self, tmp_path):
        spent = spend(logged(tmp_path, ("claude-imagined", usage(9_000)), (SONNET, usage(10_000))))
        assert (spent.running[-1], spent.unpriced, spent.estimated_at(2)) == (pytest.approx(0.0315), 1, True)

    def test_an_unsent_call_is_priced_but_not_added(self, tmp_path):
        profile = logged(tmp_path, (SONNET, usage(10_000)), unanswered=True)
        assert bills(profile)[-1].usd > 0.03
        assert total_usd(profile) == pytest.approx(0.0315)

    def test_subagents_are_added_at_the_call_that_started_them(self, tmp_path):
        inner = logged(tmp_path, (HAIKU, usage(10_000))).thread
        profile = logged(tmp_path, (SONNET, usage(10_000)), (SONNET, usage(11_000)))
        nested = inner._replace(subagents=[Subagent("inner", inner)])
        profile.thread = profile.thread._replace(
            subagents=[Subagent("outer", nested, profile.thread.calls[0].reply[0])]
        )
        assert spend(profile).running == pytest.approx([0.0315 + 2 * 0.0105, 0.0315 + 2 * 0.0105 + 0.0345])
        assert outcome(profile).usd == total_usd(profile)


@pytest.mark.usefixtures("fixed_prices")
class TestEstimates:
    def test_a_policy_that_never_acts_changes_nothing(self, tmp_path):
        assert bills(logged(tmp_path, *warm(4), policy="drop-oldest")) == bills(logged(tmp_path, *warm(4)))

    def test_dropping_old_turns_breaks_the_cache_and_costs_more(self, tmp_path):
        recorded = bills(logged(tmp_path, *warm(8)))[-1]
        dropped = bills(logged(tmp_path, *warm(8), window=9_500, policy="drop-oldest"))[-1]
        assert dropped.estimated
        assert dropped.prompt < recorded.prompt
        assert 0 < dropped.cache_read < 5_000
        assert dropped.usd > 2 * recorded.usd

    def test_a_cache_that_had_expired_is_cold_in_a_what_if_too(self, tmp_path):
        calls = [*warm(7), (SONNET, usage(0, 0, 12_000))]
        assert bills(logged(tmp_path, *calls, window=9_500, policy="drop-oldest"))[-1].cache_read == 0

    def test_another_model_bills_every_call_at_its_price(self, tmp_path):
        found = bills(logged(tmp_path, *warm(2), model="gpt-4o"))
        assert {(bill.model, bill.estimated) for bill in found} == {("gpt-4o", True)}

    def test_openai_caches_unasked_in_steps(self):
        first, second = bills(ctxtui.load(chat([300, 300]), "gpt-4o"))
        assert (first.cache_read, second.cache_read, second.cache_write) == (0, first.prompt // 128 * 128, 0)

    def test_a_short_prefix_is_not_cached(self):
        assert not any(bill.cache_read for bill in bills(ctxtui.load(chat([300, 300], system=10), "gpt-4o")))

    def test_a_model_with_no_cache_rate_has_no_cache(self):
        assert not any(bill.cache_read for bill in bills(ctxtui.load(chat([300, 300]), "gpt-4")))

    @pytest.mark.parametrize("marked", [False, True])
    def test_claude_caches_only_when_asked(self, marked):
        system = {"type": "text", "text": words(1_500), **({"cache_control": {"type": "ephemeral"}} if marked else {})}
        body = {"model": SONNET, "max_tokens": 99, "system": [system], "messages": chat([300, 300])[1:]}
        first, second = bills(ctxtui.load(body))
        assert (first.cache_write, second.cache_read) == (first.prompt * marked, first.prompt * marked)

    def test_a_rejected_call_costs_nothing(self):
        found = bills(ctxtui.load(chat([300, 3_000]), "gpt-4o", window=2_500, policy="reject"))
        assert [bill.usd > 0 for bill in found] == [True, False]

    def test_the_total_is_quadratic_in_the_calls(self):
        running = spend(ctxtui.load(chat([100] * 60, system=1), "gpt-4")).running
        assert running[59] / running[29] == pytest.approx(4, abs=0.1)

    def test_no_price_is_none_and_not_zero(self):
        profile = ctxtui.load(chat([10]), "qwen3-1.7b")
        assert (bills(profile), total_usd(profile), block_costs(profile)) == (None, None, None)


def test_a_changed_block_ends_the_shared_prefix():
    profile = ctxtui.load(chat([400] * 3), "gpt-4o", window=2_500, policy="drop-oldest")
    _, grown, broken = prefixes(profile)
    assert (grown.shared, grown.broken_by) == (profile.calls[0].prompt, None)
    assert (broken.shared, broken.broken_by) == (profile.blocks[0].tokens, 1)


@pytest.mark.parametrize(
    ("model", "minimum"),
    [(HAIKU, 4_096), ("claude-opus-4-7", 2_048), (SONNET, 1_024), ("claude-opus-5", 512), ("gemini-2.5-pro", 2_048)],
)
def test_the_shortest_prefix_that_is_cached(model, minimum):
    assert cache_rule(model).minimum == minimum


@settings(max_examples=25, deadline=None)
@given(lists(integers(1, 900), min_size=1, max_size=8), sampled_from([3_000, 4_000, 99_000]), booleans())
def test_block_costs_match_a_walk_through_every_prompt(sizes, window, cached):
    profile = ctxtui.load(chat(sizes), "gpt-4o" if cached else "gpt-4", window, policy="drop-oldest")
    expected = [0.0] * len(profile.blocks)
    for call, bill in zip(profile.calls, bills(profile), strict=True):
        start = 0
        for block in profile.window(call.call):
            read = min(block.tokens, max(0, bill.cache_read - start))
            usd = read * (bill.rates.cache_read or 0) + (block.tokens - read) * bill.rates.input
            expected[block.id] += usd / 1e6
            start += block.tokens
    assert block_costs(profile) == pytest.approx(expected, abs=1e-12)


@pytest.mark.usefixtures("fixed_prices")
def test_a_real_log_is_billed_as_its_own_summary_says(real_data):
    path = real_data / "transcripts" / "claude-code-stream" / "tools.jsonl"
    (used,) = json.loads(path.read_text().splitlines()[-1])["modelUsage"].values()
    # The summary also holds uncached calls that the log does not.
    cached = used["costUSD"] - (used["inputTokens"] * 1 + used["outputTokens"] * 5) / 1e6
    assert sum(bill.read_usd + bill.write_usd for bill in bills(ctxtui.load(path))) == pytest.approx(cached)
