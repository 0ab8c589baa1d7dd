"""Each preset gives its system's documented numbers, harm included."""

import pytest

import ctxtui
from ctxtui.policies.bm25 import PASSAGE_CHARACTERS
from ctxtui.policies.plan import plan_for, preset_names
from ctxtui.policies.policy import parse_policy
from ctxtui.profiling.profiler import Profiler
from ctxtui.transcript import Transcript
from tests.conversations import chat, say, scenario_with, tool_use, words


def run(messages, preset, **options):
    report = ctxtui.load(messages, policy=preset, **{"bare": True, **options})
    return report, report.calls[-1], report.window(len(report.calls))


@pytest.mark.parametrize("name", preset_names())
def test_each_says_what_it_does_and_what_is_approximate(name):
    policy = plan_for(parse_policy(name))
    assert policy.description and policy.approximate
    assert f"Approximate: {policy.approximate}" in run(chat(1), name)[0].notes


@pytest.mark.parametrize(
    ("model", "window", "kept"), [("llama3.1:8b", None, 2051), ("qwen3-1.7b", None, 2050), ("qwen3-8b", 65_536, 32_770)]
)
def test_ollama_cuts_to_half_and_takes_the_system_prompt(model, window, kept):
    messages = [say("system", 300, "rule"), say("user", (window or 4096) + 500)]
    _, call, blocks = run(messages, "ollama", model=model, window=window, bare=False)
    assert call.prompt == kept
    assert not any("rule" in block.text for block in blocks)
    assert "the system prompt" in call.entry.note


def test_ollama_drops_messages_first_and_the_system_prompt_returns_after_a_cut():
    messages = [say("system", 300), say("user", 5000), say("assistant", 10), say("user", 10)]
    report, call, _ = run(messages, "ollama")
    assert report.calls[0].prompt == 2051
    assert (call.parts["system"], call.prompt) == (300, 320)


def test_ollama_can_lose_the_question_and_part_a_pair():
    _, call, _ = run([say("system", 10), say("user", 50), *tool_use("a", words(4086))], "ollama")
    assert "loses the latest question" in call.entry.note and "parts a tool call from its result" in call.entry.note


@pytest.mark.parametrize(("prompt", "rejected"), [(999, False), (1000, True)])
def test_llama_cpp_refuses_a_full_slot_whatever_the_cap(prompt, rejected):
    _, call, _ = run({"messages": [say("user", prompt)], "max_tokens": 500}, "llama.cpp", window=1000)
    assert (call.rejected, call.overflow) == (rejected, 0)


@pytest.mark.parametrize(("prompt", "rejected"), [(62_465, False), (62_466, True)])
def test_vllm_counts_max_tokens(prompt, rejected):
    _, call, _ = run({"messages": [say("user", prompt)], "max_tokens": 65_535}, "vllm", window=128_000)
    assert (call.rejected, call.overflow) == (rejected, int(rejected))


def test_lm_studio_keeps_the_system_prompt_and_the_first_message():
    _, call, window = run(chat(9), "lm-studio", window=2000)
    assert [block.id for block in window][:2] == [0, 1] and window[2].id > 2 and call.prompt <= 2000


def test_openrouter_removes_the_middle_and_counts_max_tokens():
    _, call, window = run({"messages": chat(9), "max_tokens": 400}, "openrouter", window=2000)
    ids = [block.id for block in window]
    assert ids[:3] == [0, 1, 2] and ids[-3:] == [17, 18, 19] and call.prompt <= 1600


def test_langchain_drops_the_system_prompt_first():
    _, call, _ = run(chat(5), "langchain", window=2000, reserve=400)
    assert (call.parts["system"], call.parts["history"], call.entry.note) == (0, 1250, "this loses the system prompt")


@pytest.mark.parametrize(
    ("preset", "window", "level"),
    [
        ("codex", None, 244_800),
        ("claude-code", 200_000, 167_000),
        ("claude-code", 1_000_000, 967_000),
        ("gemini-cli", None, 524_288),
    ],
)
def test_agents_compact_at_their_documented_level(preset, window, level):
    def compactions(prompt):
        return run([say("user", 100), say("assistant", prompt - 110), say("user", 10)], preset, window=window)[
            0
        ].compactions

    assert (compactions(level - 1), compactions(level)) == (0, 1)


def test_codex_keeps_the_newest_20_000_tokens_of_user_messages_and_no_replies():
    _, _, window = run(chat(3, system=100, question=15_000, answer=62_000), "codex")
    assert [(block.kind, block.tokens) for block in window if block.kind != "summary"] == [
        ("system", 100),
        ("user", 5_000),
        ("user", 15_000),
        ("user", 15_000),
    ]
    assert window[-2].kind == "summary"


def test_claude_code_clears_tool_results_before_it_summarizes():
    steps = [message for number in range(6) for message in tool_use(f"c{number}", words(30_000))]
    report, call, _ = run([say("user", 10), *steps], "claude-code", window=200_000)
    assert report.compactions == 0 and 90_000 < call.prompt < 90_100


def test_gemini_cli_keeps_the_newest_30_percent():
    _, _, window = run(chat(10, system=0, question=100, answer=900), "gemini-cli", window=20_000)
    assert sum(block.tokens for block in window if block.kind != "summary") == 3_100


def test_brello_keeps_six_clipped_messages_and_the_best_passages():
    prose = "The museum by the river opens at nine, and guided tours of the old harbour leave each hour from its gate. "
    answer = "The ferry sails at noon. "
    photo = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    messages = [say("system", 400)]
    for _ in range(5):
        messages.append({"role": "user", "content": f"<document>{prose * 20}</document>\n{prose * 5}"})
        messages.append({"role": "assistant", "content": f"See [1]. {prose * 9}"})
    messages[-2]["content"] = [{"type": "text", "text": prose * 5}, photo]
    messages.append(
        {"role": "user", "content": f"<document>{prose * 100}{answer}{prose * 100}</document>\nWhen is the ferry?"}
    )
    _, call, window = run(messages, "brello", model="qwen3-1.7b", bare=False)
    earlier = [block for block in window if 0 < block.block.turn < call.turn]
    assert len({id(block.block.message) for block in earlier}) == 6
    assert {block.kind: len(block.text) for block in earlier if "photo" not in block.text} == {
        "user": 300,
        "assistant": 600,
    }
    assert [block.text for block in earlier if "[" in block.text] == ["[shared a photo]"]
    assert (call.window, call.reserve) == (4096, 1200)
    (passages,) = [block for block in window if block.kind == "document"]
    assert passages.block.turn == call.turn and answer.strip() in passages.text and len(passages.text) <= 6000
    assert (window[0].text, window[-1].text.strip()) == (words(400), "When is the ferry?")
    assert call.overflow == 0


def test_brello_fills_its_6_000_characters_when_every_passage_matches():
    document = "The ferry sails at noon from the old harbour. " * 500
    _, _, window = run([{"role": "user", "content": f"<document>{document}</document>\nWhich ferry?"}], "brello")
    (passages,) = [block for block in window if block.kind == "document"]
    assert 6000 - PASSAGE_CHARACTERS < len(passages.text) <= 6000


@pytest.mark.parametrize(
    ("preset", "options", "stated", "expected"),
    [
        ("brello", {"window": 9000}, 20_000, 9000),
        ("ollama", {}, 20_000, 20_000),
        ("brello", {}, 20_000, 4096),
        ("ollama", {}, None, 4096),
        ("codex", {}, None, 131_072),
        ("vllm", {}, None, 131_072),
    ],
)
def test_the_window_is_the_first_that_is_stated(preset, options, stated, expected):
    report = ctxtui.load({"model": "llama-3.1-8b", "messages": chat(1)})
    thread = report.thread._replace(window=stated)
    profile = Profiler().profile(Transcript("", "", [thread]), thread, scenario_with(preset, **options))
    assert profile.model.window == expected
