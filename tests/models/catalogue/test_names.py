"""A name finds its own model, with the window that its server gives it, and never another model."""

import json
import re
import tomllib

import pytest
from genai_prices.data import providers

from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.entries import find_model, known_models, ollama_tags
from ctxtui.models.catalogue.lookup import chosen_model, known_names, logged_model, price_of
from ctxtui.models.catalogue.rows import DATA, read_rows, read_shape

OVERRIDES = tomllib.loads((DATA / "overrides.toml").read_text("utf-8"))
KINDS = r"\b(thinking|base|coder|vl|mini|nano|lite|pro|flash|air|max|distill)\b"
SIZES = r"\b\d+b\b"


def is_another(spelling, name):
    """Whether a word or a size tells them apart. A name may leave its size out."""
    kinds, own_kinds, sizes, own_sizes = (
        set(re.findall(pattern, names.key(names.plain_id(each))))
        for pattern in (KINDS, SIZES)
        for each in (spelling, name)
    )
    return bool(kinds - own_kinds or (own_sizes and sizes - own_sizes))


@pytest.mark.parametrize(
    ("spelling", "server", "name", "window"),
    [
        ("qwen3-4b-instruct-2507", "", "qwen3-4b-instruct-2507", 262_144),
        ("Qwen3-4B-Thinking-2507-FP8", "", "qwen3-4b-thinking-2507", 262_144),
        ("qwen/qwen3-coder", "", "qwen3-coder-480b-a35b-instruct", 262_144),
        ("qwen3-coder", "openrouter", "qwen3-coder-480b-a35b-instruct", 262_144),
        ("qwen3-coder", "", "qwen3-coder:30b", 262_144),
        ("llama3.1", "openai", "llama3.1:8b", 131_072),
        ("qwen3:4b", "", "qwen3:4b", 262_144),
        ("qwen3:4b-q4_K_M", "", "qwen3:4b-q4_k_m", 40_960),
        ("deepseek-r1-0528", "", "deepseek-r1-0528", 163_840),
        ("deepseek/deepseek-v4-flash-20260731", "", "deepseek-v4-flash-0731", 1_048_576),
        ("us.deepseek.v3-v1:0", "", "deepseek-v3.1", 163_840),
        ("moonshotai/kimi-k2-instruct-0905", "groq", "kimi-k2-0905", 262_144),
        ("moonshotai/kimi-k2", "", "kimi-k2", 131_072),
        ("z-ai/glm-4.6", "", "glm-4.6", 204_800),
        ("accounts/fireworks/models/llama-v3p1-8b-instruct", "", "llama-3.1-8b", 131_072),
        ("us.amazon.nova-pro-v1:0", "", "nova-pro", 300_000),
        ("nvidia.nemotron-nano-9b-v2", "", "nemotron-nano-9b-v2", 131_072),
        ("gpt-35-turbo-instruct", "azure", "gpt-3.5-turbo-instruct", 4_096),
        ("gpt-5.1-chat-2025-11-13", "azure", "gpt-5.1-chat-latest", 128_000),
        ("gpt-oss:120b-cloud", "", "gpt-oss-120b", 131_072),
    ],
)
def test_a_name_finds_its_own_model(spelling, server, name, window):
    for model in (logged_model(spelling, server=server), chosen_model(spelling, offline=True, server=server)):
        assert (model.name, model.window) == (name, window)


@pytest.mark.parametrize(
    "name",
    [
        "qwen3-8b-instruct", "qwen3-8b-2611", "qwen3-8b-base", "qwen3-8b-thinking", "llama-3.1-8b-base", "glm-4.6-0131",
        "mistral-large-2701", "kimi-k2-preview", "qwen3-8b-fp8-abliterated", "someone/llama3.1", "chat", "gemini",
    ],
)  # fmt: skip
def test_a_name_that_adds_to_a_model_s_is_not_that_model(name):
    model = logged_model(name)
    assert (model.name, model.window, model.architecture) == (name, None, None)


def test_a_server_has_its_own_window_and_the_usual_one_is_still_told():
    served = chosen_model("qwen3-32b", server="dashscope")
    assert (served.window, chosen_model("qwen3-32b").window) == (131_072, 32_768)
    assert dict(served.limits) == {"dashscope": 131_072, "model card": 32_768, "model file": 40_960}
    assert served.architecture == chosen_model("qwen3-32b").architecture


def test_a_model_has_the_price_of_a_seller_s_name_for_it():
    assert price_of(chosen_model("qwen/qwen3-coder").name, "openrouter") == price_of("qwen/qwen3-coder", "openrouter")
    assert price_of("qwen3-coder-480b-a35b-instruct") not in (None, price_of("qwen3-coder-30b-a3b"))


def test_no_id_in_the_price_library_finds_a_model_of_another_size_or_kind():
    ids = {info.id for provider in providers for info in provider.models}
    found = {id: model.name for id in ids if (model := find_model(id))}
    assert len(found) > 800
    assert {id: name for id, name in found.items() if is_another(id, name)} == {}


def test_billed_models_find_their_own_kind_and_nearly_all_have_a_window(real_data):
    lines = [line for file in (real_data / "counts").glob("*.jsonl") for line in file.read_bytes().splitlines()]
    found = {name: logged_model(name) for name in {json.loads(line)["model"] for line in lines}}
    assert [name for name, model in found.items() if is_another(name, model.name)] == []
    assert sum(not model.window for model in found.values()) < len(found) / 50


def test_the_data_agrees_with_the_code_that_reads_it():
    """If this fails after a change to names.py or overrides.toml, run scripts/refresh_catalogue.py."""
    for index in (known_models(), ollama_tags()):
        assert all(index.find(name) == row and row.source for name, row in index.rows.items())
        assert all(read_shape(row.shape) for row in index.rows.values() if row.shape)
    assert {row.name for row in read_rows(DATA / "served.txt")} <= set(known_names())
    for name, entry in OVERRIDES.items():
        index = ollama_tags() if ":" in name else known_models()
        assert entry["source"]
        assert {index.find(spelling).name for spelling in (name, *entry.get("aliases", ()))} == {name}
        assert index.find(name).window == entry.get("window", index.find(name).window)
