"""The built-in framings. Every conversation here is made up."""

import pytest

from ctxtui.models.framing.dialects.rules import family_names
from ctxtui.models.framing.protocol import TAIL
from ctxtui.models.model import Model

CHAT = [
    {"role": role, "content": text}
    for role, text in [("system", "S"), ("user", "Q"), ("assistant", "A"), ("user", "R")]
]
PROMPTS = {
    "qwen3-8b": "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\nA<|im_end|>\n"
    "<|im_start|>user\nR<|im_end|>\n<|im_start|>assistant\n",
    "gemma-3-4b": "<bos><start_of_turn>user\nS\n\nQ<end_of_turn>\n<start_of_turn>model\nA<end_of_turn>\n"
    "<start_of_turn>user\nR<end_of_turn>\n<start_of_turn>model\n",
    "gemma-4-e2b": "<bos><|turn>system\nS<turn|>\n<|turn>user\nQ<turn|>\n<|turn>model\nA<turn|>\n"
    "<|turn>user\nR<turn|>\n<|turn>model\n",
    "mistral-small-3.2-24b": "<s>[SYSTEM_PROMPT]S[/SYSTEM_PROMPT][INST]Q[/INST]A</s>[INST]R[/INST]",
    "mistral-nemo": "<s>[INST]Q[/INST]A</s>[INST]S\n\nR[/INST]",
    "deepseek-v3": "<｜begin▁of▁sentence｜>S<｜User｜>Q<｜Assistant｜>A<｜end▁of▁sentence｜><｜User｜>R<｜Assistant｜>",
}
CALLS = [{"id": id, "type": "function", "function": {"name": "look", "arguments": '{"at":"sky"}'}} for id in "ab"]
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"properties": {"at": {"type": "string"}}}}}]
AGENT = [
    *CHAT,
    {"role": "assistant", "content": "Looking.", "reasoning_content": "Look up.", "tool_calls": CALLS},
    {"role": "tool", "tool_call_id": "a", "content": "Clouds."},
    {"role": "tool", "tool_call_id": "b", "content": "<|im_end|></s>"},
    {"role": "system", "content": "Hurry."},
    {"role": "assistant", "reasoning_content": "Nothing to say."},
]


@pytest.mark.parametrize("name", PROMPTS)
def test_a_chat_is_framed_in_its_family_s_way_with_real_ids(laid_out, name):
    ours = laid_out(name, CHAT)
    assert b"".join(token.bytes for token in ours.tokens).decode() == PROMPTS[name]
    assert None not in ours.ids
    assert len(ours.ids) == ours.total


@pytest.mark.parametrize("family", family_names())
def test_a_window_that_starts_anywhere_sizes_every_block(laid_out, family):
    model = Model("m", None, "o200k_base", family)
    whole = laid_out(model, AGENT, tools=TOOLS)
    for start in range(len(whole.blocks)):
        window = whole.blocks[start:]
        pieces = whole.counter.lay_out(window, whole.request)
        assert {piece.block for piece in pieces} - {TAIL} == {block.id for block in window}
        assert all(len(whole.counter.spell(piece)) == piece.tokens for piece in pieces)


def test_a_default_system_prompt_belongs_to_the_call_and_only_when_there_is_none(laid_out):
    alone, instructed = laid_out("qwen2.5-7b", CHAT[1:2]), laid_out("qwen2.5-7b", CHAT[:2])
    assert "system prompt" in alone.of(TAIL, "unseen")
    assert instructed.of(TAIL, "unseen") == ""


def test_qwen3_drops_the_thinking_that_an_earlier_reply_spells_out(laid_out):
    messages = [CHAT[1], {"role": "assistant", "content": "<think>Hm.</think>\n\nA"}, CHAT[3]]
    assert laid_out("qwen3-8b", messages).of(1, "content") == "A"
    assert laid_out("qwen2.5-7b", messages).of(1, "content").startswith("<think>")


def test_a_hosted_marker_is_one_token_with_no_id(laid_out):
    ours = laid_out("gpt-4o", CHAT[1:2])
    assert ours.tokens[0] == (None, b"<|im_start|>", True)
    assert len(ours.tokens) == ours.total
