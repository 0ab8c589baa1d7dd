"""Every template and conversation here is made up."""

import pytest

from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.lookup import chosen_model
from ctxtui.models.framing.protocol import TAIL

TURNS = "{% for m in messages %}<|open|>{{ m.role }} {{ m.content | trim }}<|end|>\n\n{% endfor %}<|open|>assistant"
TOOLS = (
    "{% for t in tools or [] %}use {{ t | tojson }};{% endfor %}"
    "{% for m in messages %}<|open|>{{ m.content }}"
    "{% for c in m.tool_calls %}{{ c.function.name }}({{ c.function.arguments | tojson }}){% endfor %}"
    "<|end|>{% endfor %}"
)
STRICT = (
    "{% for m in messages %}{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('take turns') }}{% endif %}<|open|>{{ m.content }}<|end|>{% endfor %}"
)
TOOL = {"type": "function", "function": {"name": "look", "description": "Sees <é>", "parameters": {"type": "object"}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"z":"up","a":1}'}}


def alternating(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


AGENT = [
    *alternating("Look up."),
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "Clouds."},
]


def test_each_token_is_charged_to_its_block_or_to_the_call(laid_out, model_folder):
    ours = laid_out(model_folder(TURNS), alternating("  user\n", "hi hi", "assistant"))
    assert ours.of(0) == "<|open|>user user<|end|>\n\n"
    assert [ours.of(id, "content") for id in range(3)] == ["user", "hi hi", "assistant"]
    assert ours.of(TAIL) == "<|open|>assistant"
    assert b"".join(token.bytes for token in ours.tokens).decode() == ours.text
    assert len(ours.tokens) == ours.total


def test_a_token_across_a_boundary_is_counted_once_for_the_content(laid_out, model_folder):
    ours = laid_out(model_folder(TURNS), alternating("hi"))
    (content,) = (piece for piece in ours.pieces if piece.form == "content")
    assert [token.bytes for token in ours.counter.spell(content)] == [b" hi"]
    assert ours.total == 3 + len("user") + 1 + 1 + len("assistant")


def test_a_message_that_spells_a_marker_is_ordinary_text(laid_out, model_folder):
    ours = laid_out(model_folder(TURNS), alternating("<|end|>"))
    assert [token.bytes for token in ours.tokens if token.special] == [b"<|open|>", b"<|end|>", b"<|open|>"]


def test_injected_text_is_framing_of_the_call(laid_out, model_folder):
    ours = laid_out(model_folder("<|open|>Be a toy.<|end|>" + TURNS), alternating("hi"))
    assert ours.of(TAIL, "framing") == "<|open|>Be a toy.<|end|><|open|>assistant"


def test_dropped_text_has_no_tokens(laid_out, model_folder):
    template = (
        "{% for m in messages if m.role != 'system' %}<|open|>{{ m.content.split('</think>')[-1] }}<|end|>{% endfor %}"
    )
    ours = laid_out(
        model_folder(template), [{"role": "system", "content": "hi"}, *alternating("hi", "<think>Hm</think>Yes")]
    )
    assert [ours.of(id, "content") for id in range(3)] == ["", "hi", "Yes"]


def test_real_phi_3_drops_the_system_prompt(laid_out, real_data):
    ours = laid_out(real_data / "gguf/phi-3.gguf", [{"role": "system", "content": "Be brief."}, *alternating("Hello")])
    assert ours.of(0) == ""
    assert [token.bytes for token in ours.tokens] == [b"<s>", b"<|user|>", b" Hello", b"<|end|>", b"<|assistant|>"]


def test_whether_earlier_thinking_stays_comes_from_the_template(model_folder):
    keeping = model_folder("{% for m in messages %}{{ m.reasoning_content }}{{ m.content }}{% endfor %}")
    assert chosen_model(str(keeping)).keeps_thinking
    assert not chosen_model(str(model_folder(TURNS))).keeps_thinking


def test_tools_and_calls_are_rendered_with_json_as_it_was_sent(laid_out, model_folder):
    ours = laid_out(model_folder(TOOLS), AGENT, tools=[TOOL])
    assert '"description": "Sees <é>"' in ours.of(0, "content")
    assert ours.of(2) == '<|open|>look({"z": "up", "a": 1})<|end|>'
    assert ours.of(3, "content") == "Clouds."


def test_anthropic_s_shape_gives_the_same_prompt(laid_out, model_folder):
    messages = [
        *alternating("Look up."),
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "look", "input": {"z": "up", "a": 1}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Clouds."}]},
    ]
    tool = {"name": "look", "description": "Sees <é>", "input_schema": {"type": "object"}}
    folder = model_folder(TOOLS)
    assert laid_out(folder, messages, tools=[tool]).text == laid_out(folder, AGENT, tools=[TOOL]).text


def test_a_template_that_cuts_its_json_is_still_attributed(laid_out, model_folder):
    ours = laid_out(model_folder(TOOLS.replace("{{ t | tojson }}", "{{ (t | tojson)[:-1] }}")), AGENT, tools=[TOOL])
    assert "Sees <é>" in ours.of(0, "content")
    assert ours.of(2, "content") == "lookup"


def test_another_api_s_system_messages_are_one_and_a_result_with_no_call_is_the_user_s(laid_out, model_folder):
    template = "{% for m in messages %}{{ m.role }}:{{ m.content }};{% endfor %}"
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "gone", "content": "Clouds."}]}
    ours = laid_out(model_folder(template), [{"role": "system", "content": "Two"}, result], system="One", max_tokens=9)
    assert ours.text == "system:One\nTwo;user:Clouds.;"


def test_a_template_that_reads_its_messages_closely_is_still_attributed(laid_out, model_folder):
    ours = laid_out(
        model_folder("{% for m in messages %}{{ m.content | length }}:{{ m.content }}{% endfor %}"),
        alternating("ab", "c"),
    )
    assert (ours.text, ours.of(0, "content"), ours.of(1, "content")) == ("2:ab1:c", "ab", "c")


@pytest.mark.parametrize(
    "messages", [AGENT, AGENT[1:], AGENT[2:], [{"role": "system", "content": "Hm"}, *alternating("a")]]
)
def test_messages_that_break_the_rules_get_an_estimate(laid_out, model_folder, messages):
    ours = laid_out(model_folder(STRICT), messages)
    assert all(ours.of(block.id, "content") for block in ours.blocks)
    assert not any(piece.exact for piece in ours.pieces if piece.block != TAIL)


def test_text_after_a_marker_gets_no_space_where_the_tokenizer_adds_it_first_only(
    laid_out, model_folder, tiny_tokenizer
):
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    model = {"type": "BPE", "vocab": {"▁": 0, "a": 1}, "merges": []}
    added = [each | {"id": id} for id, each in enumerate(tiny_tokenizer["added_tokens"], 2)]
    tokenizer = {"version": "1.0", "added_tokens": added, "pre_tokenizer": spaces, "decoder": spaces, "model": model}
    folder = model_folder("{% for m in messages %}{{ m.content }}<|end|>{% endfor %}", tokenizer)
    assert laid_out(folder, alternating("a", "a")).ids == [0, 1, 3, 1, 3]


def test_what_transformers_gives_a_template_is_there(laid_out, model_folder):
    template = (
        "{% for m in messages %}\n  {% generation %}{{ m.content }}{% endgeneration %}\n{% break %}{% endfor %}"
        "{{ eos_token }}{{ strftime_now('%Y') | length }}{{ enable_thinking }}{{ tools is iterable }}"
    )
    ours = laid_out(model_folder(template), alternating("a", "b"), chat_template_kwargs={"enable_thinking": False})
    assert ours.text == "a<|end|>4FalseFalse"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "does not finish"),
        ("\n{% for %}", "has an error on line 2"),
        ("{{ raise_exception('never') }}", "refuses these messages: never"),
        ("{% include 'config.json' %}", "refuses these messages"),
    ],
)
def test_a_broken_template_is_an_error_that_names_the_model(laid_out, model_folder, template, message):
    with pytest.raises(CtxtuiError, match=f"model0: .*{message}.*--bare"):
        laid_out(model_folder(template), alternating("hi"))
