"""Our counts against the makers' own code. Every conversation here is made up."""

import json
import os
import re
from pathlib import Path

import pytest
import tokenizers
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment

from ctxtui.models.catalogue.families import family_model
from ctxtui.models.catalogue.lookup import chosen_model
from ctxtui.models.framing.dialects.rules import rules_for

ASK, ANSWER = {"role": "user", "content": "Où est la gare ? 🚉"}, {"role": "assistant", "content": "Two streets north."}
CONVERSATIONS = [
    [ASK],
    [{"role": "system", "content": "Answer in 12 words."}, ASK, ANSWER, {"role": "user", "content": "谢谢! And then?"}],
    [{"role": "user", "content": "\n\n  def f(x):\n\treturn 1234.5  \n"}, ANSWER, {"role": "user", "content": "user"}],
]
TOOL = {
    "type": "function",
    "function": {
        "name": "find_station",
        "description": "Finds the nearest station.",
        "parameters": {"type": "object", "properties": {"town": {"type": "string"}}, "required": ["town"]},
    },
}
CALL = {"id": "a1b2c3d4e", "type": "function", "function": {"name": "find_station", "arguments": '{"town":"Pau"}'}}
AGENT = [
    ASK,
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": CALL["id"], "name": "find_station", "content": "Gare de Pau"},
]


@pytest.mark.parametrize("messages", CONVERSATIONS)
def test_smollm2_has_the_ids_of_its_template_rendered_by_jinja_and_tokenized_whole(smollm2, laid_out, messages):
    template = json.loads((smollm2 / "tokenizer_config.json").read_text())["chat_template"]
    environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    prompt = environment.from_string(template).render(messages=messages, add_generation_prompt=True)
    tokenizer = tokenizers.Tokenizer.from_file(str(smollm2 / "tokenizer.json"))
    if not tokenizers.__version__.startswith("0."):
        tokenizer = tokenizer.compile()
    ours = laid_out("HuggingFaceTB/SmolLM2-135M-Instruct", messages)
    assert ours.ids == tokenizer.encode(prompt, add_special_tokens=False).ids
    assert ours.total == len(ours.ids)


def test_smollm2_has_the_ids_that_transformers_gives(smollm2, laid_out, reference):
    theirs = reference("transformers", folder=str(smollm2), conversations=CONVERSATIONS, tools=None)
    assert [laid_out(smollm2, messages).ids for messages in CONVERSATIONS] == theirs


def test_smollm2_s_own_config_agrees_with_the_catalogue(smollm2):
    own, listed = chosen_model(str(smollm2)), chosen_model("smollm2-135m")
    assert (own.window, own.architecture.layers) == (listed.window, listed.architecture.layers)


@pytest.mark.parametrize(("name", "tekken"), [("mistral-nemo", True), ("mistral-7b", False)])
@pytest.mark.parametrize("tools", [None, [TOOL]])
def test_mistral_has_the_ids_that_mistral_common_gives(laid_out, reference, name, tekken, tools):
    conversations = [*CONVERSATIONS, AGENT]
    theirs = reference("mistral_common", tekken=tekken, conversations=conversations, tools=tools)
    assert [laid_out(name, messages, tools=tools).ids for messages in conversations] == theirs


@pytest.mark.parametrize(("name", "package"), [("llama-3-8b", "llama_models"), ("qwen3-8b", "qwen_agent")])
def test_a_prompt_has_the_ids_that_its_maker_s_tokenizer_gives(laid_out, reference, name, package):
    ours = [laid_out(name, messages) for messages in CONVERSATIONS]
    assert [each.ids for each in ours] == reference(package, texts=[each.text for each in ours])


@pytest.mark.parametrize(
    ("name", "file", "start"),
    [
        ("qwen2.5-7b", "Qwen-Qwen2.5-7B-Instruct", ""),
        ("qwen3-8b", "Qwen-Qwen3-0.6B", ""),
        ("qwen3-coder-30b", "Qwen3-Coder", ""),
        ("qwen3.5-4b", "Qwen3.5-4B", ""),
        ("glm-4.6", "GLM-4.6", ""),
        ("glm-4.7-flash", "GLM-4.7-Flash", ""),
        ("minimax-m2", "MiniMax-M2", ""),
        ("deepseek-v4-pro", "deepseek-ai-DeepSeek-V4", "<｜begin▁of▁sentence｜>"),
        ("llama-3.1-8b", "meta-llama-Llama-3.1-8B-Instruct", "<|begin_of_text|>"),
        ("gemma-4-31b", "google-gemma-4-31B-it", "<bos>"),
    ],
)
def test_a_family_s_sizes_are_those_of_its_maker_s_template(laid_out, name, file, start):
    if "CHAT_TEMPLATES" not in os.environ:
        pytest.skip("CHAT_TEMPLATES does not name a copy of llama.cpp's models/templates")
    environment = SandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    environment.filters["tojson"] = lambda value, **style: json.dumps(value, **{"ensure_ascii": False, **style})
    template = environment.from_string(Path(os.environ["CHAT_TEMPLATES"], f"{file}.jinja").read_text("utf-8"))
    model = family_model(name)
    parsed = {**CALL, "function": {**CALL["function"], "arguments": {"town": "Pau"}}}
    agent = [ASK, {"role": "assistant", "content": "", "tool_calls": [parsed]}, AGENT[2]]
    for sent, given, tools, slack in [(CONVERSATIONS[1], CONVERSATIONS[1], None, 0), (AGENT, agent, [TOOL], 2)]:
        ours = laid_out(model, sent, tools=tools)
        prompt = template.render(messages=given, tools=tools, bos_token=start, add_generation_prompt=True)
        parts = re.split(f"({rules_for(model.framing, '', '')['markers']})", prompt)
        assert abs(ours.total - sum(map(ours.counter.count, parts[::2])) - len(parts[1::2])) <= slack
