"""Our counts against the makers' own code. Every conversation here is made up."""

import json

import pytest
import tokenizers
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ctxtui.models.catalogue.lookup import chosen_model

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
