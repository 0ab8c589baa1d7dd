"""A fix's price is what replaying it gives. Every conversation here is made up."""

import json

import pytest

import ctxtui
from ctxtui.analysis.cost.money import bills
from ctxtui.analysis.findings import conversation_findings, findings
from ctxtui.analysis.findings.stale import SIZED_RESULTS
from tests.analysis.made_up import assistant, body, chat, prose, reading, system, tool, user, written

ORDER = "Never book a flight before nine."
NOTHING_CHANGED = "clip:kind=tool_result:tokens=1m"


def claude_log(path, results, pauses=(), pause=600, compact_at=None):
    """A Claude Code log with a read at each call. The cache has expired at the calls in `pauses`."""
    lines, prompt, cached, seconds = [], 20_000, 0, 0

    def add(role, content, message=(), **more):
        stamp = f"2026-03-02T{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}Z"
        link = {"uuid": f"u{len(lines)}", "parentUuid": f"u{len(lines) - 1}" if lines else None, "sessionId": "s"}
        message = {"role": role, "content": content, **dict(message)}
        lines.append({"type": role, "timestamp": stamp, "message": message, **link, **more})

    add("user", "Review the parser.")
    for number, result in enumerate([*results, None], 1):
        seconds += pause if number in pauses else 5
        if number == compact_at:
            boundary = {"type": "system", "subtype": "compact_boundary", "sessionId": "s", "parentUuid": None}
            lines.append(boundary | {"uuid": f"u{len(lines)}", "logicalParentUuid": f"u{len(lines) - 1}"})
            add("user", "The parser is under review.", isCompactSummary=True)
            prompt, cached = 20_020, 19_990
        read = 0 if number in pauses else cached
        usage = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": prompt - read - 3}
        reply = {"id": f"m{number}", "model": "claude-sonnet-4-5", "usage": usage | {"output_tokens": 60}}
        if result is None:
            add("assistant", [{"type": "text", "text": "Done."}], reply)
            break
        use = {"type": "tool_use", "id": f"t{number}", "name": "Read", "input": {"file_path": f"/app/f{number}.py"}}
        add("assistant", [use], reply)
        add("user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": result}])
        cached, prompt = prompt - 3, prompt + 70 + len(result) * 4 // 9
    return written(path / "log.jsonl", *lines)


def only(rule, source, **options):
    (finding,) = conversation_findings(ctxtui.load(source, **options), [rule])
    return finding


def replayed_saving(source, policy, /, **options):
    return ctxtui.load(source, **options).cost.usd - ctxtui.load(source, **options | {"policy": policy}).cost.usd


def small(count):
    return [prose(seed, 100) for seed in range(count)]


TURNS = chat(8)
APPS = {
    "unused-tools": (body(reading(*small(10)), tools=[tool("read"), tool("idle", 300)]), {}),
    "oversized-result": (body(reading(prose(1), prose(2, 3000), *small(3))), {}),
    "stale-results": (body(reading(*(prose(seed) for seed in range(40)))), {}),
    "repeated-content": (body(reading(prose(1, 900), prose(2), prose(1, 900), *small(3))), {}),
    "reply-room": (body(chat(12)), {"window": 4000}),
    "buried-instruction": (body([*TURNS[:8], user(ORDER), assistant(), *TURNS[8:], user("Book it.")]), {}),
}


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5"])
@pytest.mark.parametrize("rule", APPS)
def test_replaying_a_fix_gives_the_figure_claimed(rule, model):
    source, options = APPS[rule]
    finding = only(rule, source | {"model": model}, **options)
    replayed = replayed_saving(source | {"model": model}, finding.policy, **options)
    assert replayed != 0
    assert finding.saves_usd == pytest.approx(replayed, rel=0.02)


@pytest.mark.parametrize("model", ["gpt-4o", "mistral-7b"])
def test_clearing_many_results_is_priced_from_a_sample_as_a_replay_prices_it(model):
    source = body(reading(*(prose(seed, 40 + seed) for seed in range(130))), model=model)
    finding = only("stale-results", source, window="1m")
    assert len(finding.blocks) > SIZED_RESULTS
    assert finding.saves_usd == pytest.approx(replayed_saving(source, finding.policy, window="1m"), rel=0.02)


@pytest.mark.parametrize("pauses", [(), (4, 7)])
def test_a_fault_before_a_compaction_is_found_and_priced_as_its_replay(tmp_path, pauses):
    log = claude_log(tmp_path, [prose("a", 100), prose("b", 6000), *small(8)], pauses, compact_at=9)
    finding = only("oversized-result", log)
    assert finding.calls == [3]
    assert finding.fix.startswith("Add to CLAUDE.md: “Keep tool results under 2,000 tokens: read long files")
    assert finding.saves_usd == pytest.approx(replayed_saving(log, finding.policy), rel=0.01)
    assert "oversized-result" not in [each.rule for each in ctxtui.load(log).findings]


def test_a_fix_is_priced_with_the_policy_in_force():
    source, options = body(reading(prose(2, 3000), *small(15))), {"window": 8000, "policy": "drop-oldest"}
    finding = only("oversized-result", source, **options)
    assert finding.saves_usd == pytest.approx(replayed_saving(source, finding.policy, **options))


def test_a_replay_keeps_the_logs_bill_and_its_expiries(tmp_path):
    log = claude_log(tmp_path, [prose("b", 3000), *small(5)], pauses=[4])
    recorded = bills(ctxtui.load(log))
    assert [bill.usd for bill in bills(ctxtui.load(log, policy=NOTHING_CHANGED))] == [bill.usd for bill in recorded]
    clipped = bills(ctxtui.load(log, policy="clip:kind=tool_result:tokens=50"))
    assert [number for number, bill in enumerate(clipped, 1) if not bill.cache_read] == [1, 4]
    assert all(after.usd < before.usd for before, after in zip(recorded[1:], clipped[1:], strict=True))


def test_the_logs_own_compaction_costs_the_same_after_a_simulated_one(tmp_path):
    log = claude_log(tmp_path, [prose("b", 3000), *small(8)], compact_at=8)
    replayed = bills(ctxtui.load(log, policy="summarize:at=4:tokens=100:recent=0%"))
    assert [bill.usd for bill in replayed[7:]] == [bill.usd for bill in bills(ctxtui.load(log))[7:]]


def test_a_replay_is_not_billed_for_more_than_the_usage_shows():
    reply = {"object": "chat.completion", "choices": [{"message": assistant()}], "usage": {"prompt_tokens": 100}}
    source = {"request": body([user(prose(1, 100))]), "response": reply}
    assert ctxtui.load(source).calls[0].parts["hidden"] < 0
    assert replayed_saving(source, NOTHING_CHANGED) == 0


def test_the_call_that_writes_a_summary_is_billed():
    before, compacted = bills(ctxtui.load(body(chat(6)), policy="summarize:at=5:tokens=200"))[3:5]
    ((name, usd),) = compacted.extras
    # gpt-4o reads its cache at $1.25 a million, and writes a reply at $10.
    assert (name, usd) == ("summary", pytest.approx(before.prompt * 1.25e-6 + 200 * 10e-6, rel=0.1))


def test_what_costs_more_than_it_saves_is_not_offered(tmp_path):
    messages = reading(*(prose(seed, 900) for seed in range(3)), *(prose(f"new{seed}", 500) for seed in range(10)))
    assert findings(ctxtui.load(body(messages, model="gpt-4")), 14, ["stale-results"])
    assert not findings(ctxtui.load(body(messages, model="gpt-5")), 14, ["stale-results"])


def test_what_is_needed_for_room_leads_and_gives_its_price():
    source = body([*chat(30), user("Go on.")], model="gpt-5", tools=[tool("idle", 900)])
    first, *others = conversation_findings(ctxtui.load(source, window=16_000))
    assert (first.rule, first.policy) == ("reply-room", "drop-oldest")
    assert first.saves_usd < 0 < others[0].saves_usd
    assert "That adds ~$" in first.fix


def test_a_trifle_is_a_finding_on_its_call_only():
    rows = json.dumps([{"id": number} for number in range(150)], indent=4)
    profile = ctxtui.load(body([*chat(30), user(rows)]))
    assert [finding.rule for finding in profile.findings] == ["wasteful-encoding"]
    assert conversation_findings(profile) == []


def test_a_small_tool_unused_by_one_question_is_a_finding_on_its_call_only():
    profile = ctxtui.load(body(reading("ok"), tools=[tool("read"), tool("idle", 100)]))
    assert [finding.rule for finding in profile.findings] == ["unused-tools"]
    assert conversation_findings(profile) == []


def test_with_no_price_findings_rank_by_the_tokens_sent():
    messages = reading(*small(8), prose(2, 3000))
    found = conversation_findings(ctxtui.load(body(messages, model="my-own", tools=[tool("read"), tool("idle", 600)])))
    assert [(each.rule, each.saves_usd) for each in found] == [("unused-tools", None), ("oversized-result", None)]
    assert found[0].saves < found[1].saves


def test_before_a_long_break_the_saving_is_that_of_a_summary(tmp_path):
    results = [prose("a", 20_000), *small(5)]
    finding = only("broken-cache", log := claude_log(tmp_path, results, pauses=[3, 5], pause=7300))
    paused = ctxtui.load(log).cost.usd
    assert finding.calls == [3, 5]
    assert finding.message.endswith("it expired in a pause of 2 hours.")
    assert finding.fix.startswith("Before a long break, type /compact.")
    assert 0 < finding.saves_usd < 0.8 * (paused - ctxtui.load(claude_log(tmp_path, results)).cost.usd)


def test_an_expiry_that_no_summary_would_win_back_is_not_offered(tmp_path):
    log = claude_log(tmp_path, small(6), pauses=[3, 5], pause=7300)
    assert not conversation_findings(ctxtui.load(log), ["broken-cache"])


@pytest.mark.parametrize(("pause", "fix"), [(400, "Send the next message"), (1_800, "Before a long break")])
def test_only_a_message_that_was_just_late_is_to_be_sent_sooner(tmp_path, pause, fix):
    profile = ctxtui.load(claude_log(tmp_path, [prose("a", 20_000), *small(3)], pauses=[3], pause=pause))
    profile.agent = profile.agent._replace(hourly_cache="")
    assert conversation_findings(profile, ["broken-cache"])[0].fix.startswith(fix)


def test_a_change_of_model_is_priced_less_what_the_cheaper_one_saved(tmp_path):
    def with_first(calls, model):
        log = claude_log(tmp_path, small(calls + 1), pauses=[calls + 1], pause=5)
        log.write_text(log.read_text().replace("claude-sonnet-4-5", model, calls))
        return ctxtui.load(log)

    (finding,) = conversation_findings(changed := with_first(2, "claude-haiku-4-5"), ["broken-cache"])
    throughout = ctxtui.load(claude_log(tmp_path, small(3)))
    assert finding.saves_usd == pytest.approx(changed.cost.usd - throughout.cost.usd, rel=0.02)
    assert not conversation_findings(with_first(12, "claude-haiku-4-5"), ["broken-cache"])


def test_the_hourly_cache_is_offered_less_what_its_writes_cost(tmp_path):
    finding = only("broken-cache", claude_log(tmp_path, small(6), pauses=[3, 5]))
    paused = ctxtui.load(tmp_path / "log.jsonl").cost.usd
    unbroken = bills(ctxtui.load(claude_log(tmp_path, small(6))))
    assert finding.fix.startswith("Set ENABLE_PROMPT_CACHING_1H=1")
    assert finding.saves_usd == pytest.approx(paused - sum(bill._replace(hourly=1).usd for bill in unbroken))


def test_an_agents_user_is_told_of_idle_servers_and_not_of_built_in_tools():
    messages = [system("You are Claude Code, a coding agent."), *reading("ok")]
    built_in = [tool("read"), tool("write", 300), tool("mcp__web__open"), tool("mcp__mail__send", 300)]
    messages[2]["tool_calls"][0]["function"]["name"] = "mcp__web__open"
    finding = only("unused-tools", body(messages, tools=built_in))
    assert finding.title == "MCP server mail is never used"
    assert finding.fix.endswith("run /mcp disable mail.")
    assert not conversation_findings(ctxtui.load(body(messages, tools=built_in[:3])), ["unused-tools"])


def test_fixes_on_real_logs_replay_to_their_figures(real_data):
    files = [file for agent in ("claude-code", "codex") for file in (real_data / "transcripts" / agent).glob("*.jsonl")]
    found = [(file, each) for file in files for each in conversation_findings(ctxtui.load(file)) if each.policy]
    assert len(found) > 5
    for file, finding in found:
        assert finding.saves_usd == pytest.approx(replayed_saving(file, finding.policy), rel=0.05, abs=0.001)


def test_a_compaction_before_a_rewind_is_priced_as_its_replay(tmp_path):
    path = claude_log(tmp_path, [prose(seed, 9_000) for seed in range(4)] + small(60))
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    again = {"message": {"role": "user", "content": "Start again."}, "uuid": "again", "parentUuid": "u8"}
    answer = {"message": lines[9]["message"] | {"id": "last"}, "uuid": "last", "parentUuid": "again"}
    path = written(tmp_path / "rewound.jsonl", *lines, lines[0] | again, lines[-1] | answer)
    finding = only("late-compaction", path)
    assert finding.saves_usd == pytest.approx(replayed_saving(path, finding.policy), abs=1e-6)
