import re

import pytest

import ctxtui
from ctxtui.models.tokenizers.protocol import markers_of

PROMPTS = {
    "qwen2.5-7b": "<|im_start|>user\nHello there<|im_end|>\n<|im_start|>assistant\n",
    "llama-3.1-8b": "<|start_header_id|>user<|end_header_id|>\n\nHello<|eot_id|><|start_header_id|>assistant",
    "gpt-oss-20b": "<|start|>user<|message|>Hi<|end|><|start|>assistant<|channel|>analysis<|message|>Hm",
}


@pytest.mark.parametrize(("model", "text"), PROMPTS.items())
def test_a_rendered_prompt_counts_as_its_own_tokens(tmp_path, model, text):
    (path := tmp_path / "prompt.txt").write_text(text)
    profile = ctxtui.load(path, model, offline=True)
    count = profile.counter.count
    pieces = re.split(r"(<\|\w+\|>)", text)
    assert profile.calls[-1].prompt == sum(1 if p in markers_of(count.tokenizer) else count(p) for p in pieces)
