"""Models from folders and GGUF files. Each is made up unless it comes from `real_data`."""

import pytest

from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.lookup import chosen_model

HELLO = [{"role": "user", "content": "hi"}]
# Bytes a token at 16 bits: in the layers that see everything, and in those that slide.
CACHE_BYTES = {
    "qwen3-0.6b": (114_688, 0), "qwen3-1.7b": (114_688, 0), "qwen3-8b": (147_456, 0), "qwen3-32b": (262_144, 0),
    "qwen2.5-7b": (57_344, 0), "llama3.1:8b": (131_072, 0), "llama3.1:70b": (327_680, 0), "llama-3.2-3b": (114_688, 0),
    "mistral-7b": (131_072, 0), "gemma-3-4b": (20_480, 118_784), "gemma-3-27b": (81_920, 425_984),
    "gemma-4-e2b": (6_144, 12_288), "gemma-4-e4b": (16_384, 40_960), "gpt-oss-20b": (24_576, 24_576),
    "deepseek-v3": (70_272, 0), "smollm2-135m": (23_040, 0),
}  # fmt: skip


def cache_bytes(model):
    layers = model.architecture.layers
    return tuple(2 * sum(each.cached_values for each in layers if each.kind == kind) for kind in ("global", "sliding"))


@pytest.fixture
def gguf(tmp_path, gguf_bytes):
    def write(data=None, **changes):
        path = tmp_path / f"{len(list(tmp_path.glob('*.gguf')))}.gguf"
        path.write_bytes(gguf_bytes(**changes) if data is None else data)
        return str(path)

    return write


@pytest.mark.parametrize("name", CACHE_BYTES)
def test_the_catalogue_s_shapes_give_the_known_cache_sizes(name):
    assert cache_bytes(chosen_model(name)) == CACHE_BYTES[name]


def test_a_closed_model_has_no_architecture():
    assert chosen_model("gpt-4o").architecture is None


def test_a_folder_s_template_file_wins_and_its_faults_are_named(laid_out, model_folder, tmp_path):
    folder = model_folder("old")
    (folder / "chat_template.jinja").write_text("new {{ messages[0].content }}")
    assert laid_out(folder, HELLO).text == "new hi"
    (folder / "config.json").write_text('{\n"a": }')
    with pytest.raises(CtxtuiError, match=r"config.json:2:6: not valid JSON"):
        chosen_model(str(folder))
    with pytest.raises(CtxtuiError, match="no model here"):
        chosen_model(str(tmp_path))


def test_a_huge_gguf_file_is_read_by_its_header(laid_out, gguf):
    path = gguf()
    with open(path, "r+b") as file:  # noqa: PTH123
        file.truncate(40 << 30)
    model = chosen_model(path)
    assert (model.window, model.architecture.parameters, cache_bytes(model)) == (32_768, 6_400, (512, 0))
    assert [token.bytes for token in laid_out(model, HELLO).tokens] == [b"<|open|>", b"hi", b"<|end|>", b"<|open|>"]


def test_an_unknown_splitting_rule_makes_estimates(gguf):
    assert chosen_model(gguf()).exact
    assert not chosen_model(gguf(tokenizer__ggml__pre="novel")).exact


@pytest.mark.parametrize(("name", "window"), [("phi-3", 4096), ("gpt-2", 1024), ("deepseek-coder", 16384)])
def test_real_headers(real_data, name, window):
    model = chosen_model(str(real_data / "gguf" / f"{name}.gguf"))
    assert (model.window, model.template is not None) == (window, name == "phi-3")
    assert all(layer.kv_heads for layer in model.architecture.layers)


def test_a_header_cut_anywhere_is_an_error(gguf, gguf_bytes):
    whole = gguf_bytes()
    for end in [*range(60), *range(60, len(whole), 97)]:
        with pytest.raises(CtxtuiError, match=r"\.gguf: (not a GGUF file|the GGUF header is damaged at byte)"):
            chosen_model(gguf(whole[:end]))


def test_a_header_with_a_damaged_byte_counts_or_is_an_error(laid_out, gguf, gguf_bytes):
    whole, failures = gguf_bytes(), 0
    for place in [*range(420), *range(len(whole) - 300, len(whole))][::3]:
        try:
            laid_out(gguf(whole[:place] + b"\xfe" + whole[place + 1 :]), HELLO)
        except CtxtuiError:
            failures += 1
    assert failures > 50


def test_a_mixture_of_experts_leaves_its_skipped_experts_out_of_the_active_parameters(gguf):
    experts = {"expert_count": 8, "expert_used_count": 2, "feed_forward_length": 10, "leading_dense_block_count": 1}
    path = gguf(general__parameter_count=100_000, **{f"toy__{key}": value for key, value in experts.items()})
    assert chosen_model(path).architecture.active_parameters == 100_000 - 6 * 3 * 3 * 64 * 10


@pytest.mark.parametrize("file", ["chat_template.jinja", "tokenizer.json"])
def test_a_file_that_is_not_utf_8_is_an_error_that_names_the_byte(laid_out, model_folder, file):
    folder = model_folder("{{ messages[0].content }}")
    (folder / file).write_bytes("{señor".encode("cp1252"))
    with pytest.raises(CtxtuiError, match="byte 3 is not UTF-8"):
        laid_out(folder, HELLO)
