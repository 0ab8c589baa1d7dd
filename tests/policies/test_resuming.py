"""A replay that is resumed as a log grows must be the one that is made from nothing."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtui.analysis.cost.money import total_usd
from ctxtui.analysis.findings import conversation_findings
from ctxtui.analysis.sources import source_totals
from ctxtui.bundled import bundled
from ctxtui.draw.block_list import listing
from ctxtui.draw.scale import lengths_from
from ctxtui.draw.timeline import outline
from ctxtui.formats.loader import Input
from ctxtui.ledger import block_columns, sized_thread
from ctxtui.ledger.call_window import CallWindow
from ctxtui.policies import replay
from ctxtui.policies.plan import policy_choices
from ctxtui.policies.policy import parse_policy
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario

WRITTEN = {
    "clip": "clip:8", "replace": "replace:pattern=pear:text=x", "off": "off:kind=tool_result:earlier=true",
    "clear-tool-results": "clear-tool-results:1", "retrieve": "retrieve:90",
}  # fmt: skip
POLICIES = ["none", *(WRITTEN.get(name, name) for name in policy_choices())]
WORDS = ["pear", "graft", "ladder", "cider", "meadow", "wasp", "blossom", "quince", "harvest", "frost", "prune."]
EVENTS = ["ask", "ask", "answer", "answer", "tool", "tool", "tool", "rewind", "compact", "tools"]


@pytest.fixture(autouse=True, scope="module")
def early_checkpoints():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sized_thread, "CHECKPOINT_CALLS", 4)
        patch.setattr(block_columns, "MOST_SPARE_IDS", 25)
        patch.setattr(replay, "RECOUNTED_BLOCKS", 40)
        yield


def lines_of(events, chance, with_usage, result=str):
    """A made-up Claude Code log."""
    lines, prompt = [], 100

    def text():
        return " ".join(chance.choices(WORDS, k=chance.randint(3, 60)))

    def write(kind, content=None, back=1, **fields):
        nonlocal prompt
        message = {"role": kind, "content": content, "id": f"reply{len(lines)}", "model": "claude-sonnet-4-5"}
        if kind == "assistant" and with_usage:
            message["usage"] = {"input_tokens": prompt, "output_tokens": 40}
        prompt += len(str(content)) // 4
        chain = {"sessionId": "s", "uuid": str(len(lines)), "parentUuid": str(max(0, len(lines) - back))}
        lines.append(json.dumps({"type": kind, **chain, "message": message, **fields}) + "\n")

    for event in ["ask", *events]:
        if event in ("ask", "rewind"):
            write("user", f"<document>{text()}</document>\n{text()}", back=4 if event == "rewind" else 1)
        elif event == "compact":
            write("system", subtype="compact_boundary")
            write("user", text(), isCompactSummary=True)
        elif event == "tools":
            tools = [{"name": chance.choice(WORDS), "description": text()}]
            write("attachment", attachment={"type": "prompt_snapshot", "systemPrompt": [text()], "tools": tools})
        elif event == "answer":
            write("assistant", [{"type": "thinking", "thinking": text()}, {"type": "text", "text": text()}])
        else:
            id = f"call{len(lines)}"
            write("assistant", [{"type": "tool_use", "id": id, "name": "Look", "input": {"at": chance.choice(WORDS)}}])
            write("user", [{"type": "tool_result", "tool_use_id": id, "content": result(text())}])
    return lines


def growing(lines):
    parser = Input().parser()
    for line in lines:
        parser.feed(line.encode())
        transcript = parser.transcript()
        if transcript.conversations and transcript.conversation(1).calls:
            yield transcript, transcript.conversation(1)


def resumed_and_plain(lines, scenario):
    profiler, earlier = Profiler(), None
    for transcript, thread in growing(lines):
        resumed = profiler.profile(transcript, thread, scenario, growing=True)
        if earlier:
            resumed.continue_from(earlier)
        yield resumed, profiler.profile(transcript, thread, scenario)
        earlier = resumed


def facts(profile):
    """With each block under its number, which is its id where none are spare."""
    sized, number = profile.sized, profile.sized.number

    def renumbered(by_id):
        return {number(id): value for id, value in by_id.items()}

    def entry(each):
        by_id = {name: renumbered(getattr(each, name)) for name in ("removed", "turned_away", "asked", "moved")}
        return each._replace(added=list(map(number, each.added)), recalled=set(map(number, each.recalled)), **by_id)

    blocks = [
        (*each[1:5], each.block._replace(id=number(each.id), origin=each.block.origin and number(each.block.origin)))
        for each in profile.blocks
        if not sized.is_spare(each.id)
    ]
    calls = [call._replace(entry=entry(call.entry)) for call in profile.calls]
    listed = list(map(number, listing(CallWindow(profile, len(calls)), set()).rows))
    unseen = [(number(id), numbers) for id, numbers in sized.unseen]
    drawn = outline(profile), lengths_from(profile), listed
    return blocks, calls, drawn, sized.pinned, unseen, sized.without_thinking, profile.notes, profile.limits


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=4, deadline=None, derandomize=True)
@given(
    events=st.lists(st.sampled_from(EVENTS), min_size=14, max_size=20),
    before=st.sampled_from(["", "", "summarize,", "clip:30,", "pin:matching=wasp wasp,"]),
    window=st.integers(300, 900),
    with_usage=st.booleans(),
    chance=st.randoms(use_true_random=True),
)
def test_a_resumed_replay_is_the_one_from_the_start(policy, events, before, window, with_usage, chance):
    scenario = Scenario(window=window, reserve=50, policy=parse_policy(policy if policy == "none" else before + policy))
    for resumed, plain in resumed_and_plain(lines_of(events, chance, with_usage), scenario):
        assert facts(resumed) == facts(plain)


def test_spare_ids_change_no_finding_and_no_source():
    lines = (bundled("samples") / "ferry.jsonl").read_text("utf-8")
    [(resumed, plain)] = resumed_and_plain([lines], Scenario(policy=parse_policy("clip:2000")))

    def summed(profile):
        found = [each._replace(blocks=len(each.blocks)) for each in conversation_findings(profile)]
        return found, [(each.name, each.tokens, each.usd) for each in source_totals(profile)], total_usd(profile)

    assert resumed.sized.spare and conversation_findings(plain) and summed(resumed) == summed(plain)


def test_minify_remembers_boilerplate_across_lines():
    banner = "\n".join(f"This is line {each} of a notice that the tool prints at every run." for each in "abc")
    lines = lines_of(["tool"] * 9, random.Random(0), with_usage=True, result=lambda text: f"{banner}\n{text}")
    for resumed, plain in resumed_and_plain(lines, Scenario(policy=parse_policy("minify"))):
        assert facts(resumed) == facts(plain)
    assert "[as above" in plain.sized.blocks[-1].text


def test_keep_fields_goes_back_for_a_field_that_is_used_later():
    order = json.dumps({"carrier": "Heron Post", "tracking": "7f3a91c2e5", "weight": 4417, "dock": "Pier Nineteen"})
    lines = lines_of([*["tool", "answer", "ask"] * 4, "answer"], random.Random(0), True, result=lambda _: order)
    lines = [line.replace('"text": "', '"text": "Heron Post brings it. ') for line in lines]
    lines[-1] = lines[-1].replace("brings it.", "has it as 7f3a91c2e5.")
    kept = []
    for resumed, plain in resumed_and_plain(lines, Scenario(policy=parse_policy("keep-fields"))):
        assert facts(resumed) == facts(plain)
        kept.append(any("7f3a91c2e5" in block.text for block in plain.sized.blocks if block.origin is not None))
    assert kept[-2:] == [False, True]


@pytest.mark.parametrize("policy", ["summarize", "minify", "keep-fields", "pin:matching=wasp,retrieve"])
def test_a_new_line_replays_only_the_last_calls_unless_the_terms_change(monkeypatch, policy):
    applied, apply = [], replay._apply_recorded
    monkeypatch.setattr(replay, "_apply_recorded", lambda entry, *more: (applied.append(entry), apply(entry, *more)))
    *_, before, after = growing(lines_of(["tool"] * 30, random.Random(0), with_usage=True))
    profiler = Profiler()

    def calls_replayed(state, window):
        applied.clear()
        profiler.profile(*state, Scenario(window=window, policy=parse_policy(policy)), growing=True)
        return len(applied)

    assert calls_replayed(before, 900) == 30
    assert calls_replayed(after, 900) <= 4
    assert calls_replayed(after, 800) == 31
