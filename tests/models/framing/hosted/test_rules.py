import pytest

from ctxtui.formats.wire import openai_chat
from ctxtui.models.framing.hosted.rules import for_request, framing_rules, hosted_model, rules_for
from ctxtui.models.model import Model
from ctxtui.models.token_counter import token_counter_for
from ctxtui.transcript import Request


@pytest.mark.parametrize(
    ("name", "tokenizer"),
    [
        ("gpt-3.5-turbo-0125", "cl100k_base"),
        ("gpt-35-turbo", "cl100k_base"),
        ("gpt-4", "cl100k_base"),
        ("gpt-4-32k", "cl100k_base"),
        ("ft:gpt-4o-mini-2024-07-18:acme::1", "o200k_base"),
        ("gpt-4.1", "o200k_base"),
        ("o3", "o200k_base"),
        ("gpt-12", "o200k_base"),
        ("claude-3-5-sonnet-20241022", "claude_v3"),
        ("claude-opus-4-20250514", "claude_v3"),
        ("claude-sonnet-4.6", "claude_v3"),
        ("claude-opus-4-7", "claude_v4.7"),
        ("claude-opus-4-10", "claude_v4.7"),
        ("claude-ballad-7", "claude_v4.7"),
        ("gemini-1.5-flash", "gemma2"),
        ("gemini-2.5-pro", "gemma3"),
        ("gemini-flash-latest", "gemma3"),
    ],
)
def test_an_id_finds_its_vocabulary(name, tokenizer):
    assert hosted_model(name).tokenizer == tokenizer


def test_claude_and_unmeasured_generations_are_estimates():
    measured = ["gpt-35-turbo", "gpt-5.6", "o3", "gemini-3.5-flash", "gpt-4o-2024-08-06", "ft:gpt-4.1-mini:acme::1"]
    estimated = ["claude-sonnet-4-5", "gpt-6", "gpt-12", "gemini-4-pro", "gemini-flash-latest"]
    estimated += [
        "gpt-5.7",
        "gpt-4o-search-preview",
        "gpt-audio",
        "o1-mini",
        "o5",
        "gpt-3.5-turbo-0301",
        "gemini-3.8-flash",
        "gemini-1.5-pro",
        "gemini-2.0-flash-exp",
    ]
    assert [name for name in measured + estimated if hosted_model(name).exact] == measured


@pytest.mark.parametrize("name", ["gpt-oss-20b", "gemma-3-4b", "olmo2", "openchat", "gpt-neo", ""])
def test_other_models_are_not_hosted(name):
    assert hosted_model(name) is None


@pytest.mark.parametrize(
    ("name", "keeps_thinking", "reserve_counts"),
    [
        ("claude-sonnet-4-20250514", False, True),
        ("claude-opus-4-4", False, True),
        ("claude-sonnet-4-5", False, False),
        ("claude-opus-4-5", True, False),
        ("claude-sonnet-5", True, False),
        ("gpt-4o", False, True),
        ("gpt-5.5", False, True),
        ("gpt-5.6-sol", True, True),
        ("gemini-2.5-pro", True, False),
    ],
)
def test_thinking_and_the_reserve_go_by_generation(name, keeps_thinking, reserve_counts):
    model = hosted_model(name)
    assert (model.keeps_thinking, model.reserve_counts) == (keeps_thinking, reserve_counts)


@pytest.mark.parametrize("framing", ["openai", "unheard-of"])
def test_a_model_of_no_known_provider_is_framed_as_gpt_4o_is(framing):
    assert framing_rules(Model("grok-3", None, "o200k_base", framing)) == ("openai", rules_for("openai", "gpt-4o"))


def test_one_hosted_layout_serves_every_call():
    assert token_counter_for(hosted_model("gpt-4o")).framing.additive


def greeting(server="", **fields):
    prompt = openai_chat.prompt({"messages": [{"role": "user", "content": "Hello"}], **fields})
    return prompt._replace(request=prompt.request._replace(server=server))


def test_a_server_that_no_bill_has_confirmed_gives_an_estimate(counts):
    assert counts("gpt-4o", greeting(), greeting("openai"), greeting("other"), greeting("groq")) == [8, 8, "~8", "~8"]


def test_a_field_that_may_add_tokens_gives_an_estimate(counts):
    prompts = [greeting(temperature=1), greeting(maxTokens=5), greeting(persona=None), greeting(persona="pirate")]
    assert counts("gpt-4o", *prompts) == [8, 8, 8, "~8"]


def test_the_most_particular_table_wins():
    rules = {"a": 0, "b": 0, "c": 0, "api": {"a": 1, "b": 1, "c": 1}, "server": {"b": 2, "c": 2, "api": {"c": 3}}}
    found = for_request(rules, Request("api", server="server"))
    assert (found["a"], found["b"], found["c"]) == (1, 2, 3)
