"""No model, policy or theme file, however damaged, gives a traceback."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from ctxtui.bundled import bundled
from ctxtui.draw.palette import load_palette
from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.user import user_file
from ctxtui.settings import config_folder
from ctxtui.tui.themes import textual_theme
from tests.conftest import ROOT
from tests.fuzzing import COMMANDS, MODELS, ends_cleanly, spliced, tried
from tests.models.conftest import gguf_bytes, tiny_tokenizer  # noqa: F401

REQUEST = ROOT / "tests" / "formats" / "fixtures" / "openai-chat.json"
ODD_TOML = ['""', '"x"', '"\\u0000"', '"~x/y"', "0", "-1", "1.5", "nan", "inf", "1e300", "9" * 400, "true", "[]", "[1]",
            '[["x"]]', "{}", "{ x = 1 }", "1979-05-27", "[" * 2000 + "]" * 2000]  # fmt: skip
USERS_MODEL = b"""[mine]
like = "qwen3-8b"
window = "32k"
output_cap = 4096
tokenizer = "llama3"
keeps_thinking = true

[mine.price]
input = 1
output = 2.5

[mine.shape]
layers = 4
heads = 4
kv_heads = 2
key_dim = 64
span = 512
global_every = 2
parameters = 1e9
"""


@st.composite
def revalued(draw, samples):
    """TOML with a value of another type or size."""
    rows = draw(st.sampled_from(samples)).decode().splitlines()
    index = draw(st.sampled_from([index for index, row in enumerate(rows) if " = " in row]))
    rows[index] = f"{rows[index].partition(' = ')[0]} = {draw(st.sampled_from(ODD_TOML))}"
    return "\n".join(rows).encode()


def damaged_toml(samples):
    return spliced(samples) | revalued(samples) | st.binary()


@tried
@given(data=st.data())
def test_no_gguf_header_gives_a_traceback(tmp_path, gguf_bytes, data):  # noqa: F811
    keys = ["toy." + key for key in ("context_length", "block_count", "embedding_length", "expert_count")]
    keys += [f"toy.attention.{key}" for key in ("head_count", "head_count_kv", "key_length", "sliding_window_pattern")]
    keys += [f"tokenizer.ggml.{key}" for key in ("model", "pre", "tokens", "token_type", "merges", "scores")]
    keys += ["tokenizer.ggml.bos_token_id", "tokenizer.chat_template", "general.architecture"]
    odd = st.sampled_from([0, 1, 2**32 - 1, -1.5, float("nan"), True, "", "llama", "gemma4", [0], [1.5], ["x"], [""]])
    changed = st.dictionaries(st.sampled_from(keys), odd, min_size=1, max_size=3).map(lambda new: gguf_bytes(**new))
    header = data.draw(changed | spliced([gguf_bytes()]))
    # Tokenizers are remembered by their path.
    path = tmp_path / f"{hash(header)}.gguf"
    path.write_bytes(header)
    ends_cleanly("report", REQUEST, "-m", path)
    ends_cleanly("cost", REQUEST, "-m", path)
    path.unlink()


@tried
@given(damaged_toml([USERS_MODEL]))
def test_no_file_of_models_gives_a_traceback(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_bytes(text)
    for command in ("report", "cost", "fit"):
        ends_cleanly(command, REQUEST, "-m", "mine")


@tried
@given(text=damaged_toml([path.read_bytes() for path in sorted((ROOT / "ctxtui/policies/presets").glob("*.toml"))]))
def test_no_policy_file_gives_a_traceback(tmp_path, text):
    path = tmp_path / f"{hash(text)}.toml"
    path.write_bytes(text)
    for command in ("report", "fit"):
        ends_cleanly(command, REQUEST, "-w", "80", "--policy", path)
    path.unlink()


@tried
@given(text=damaged_toml([path.read_bytes() for path in sorted(bundled("themes").glob("*.toml"))]))
def test_no_theme_gives_a_traceback(text):
    with suppress(CtxtuiError):
        theme_of(text)


def theme_of(text):
    folder = config_folder() / "themes"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mine.toml").write_bytes(text)
    return textual_theme(load_palette("mine")).to_color_system().generate()


def test_the_undamaged_files_are_accepted(tmp_path, gguf_bytes):  # noqa: F811
    """Otherwise the tests above would pass on refusals alone."""
    (tmp_path / "toy.gguf").write_bytes(gguf_bytes())
    user_file().parent.mkdir(parents=True)
    user_file().write_bytes(USERS_MODEL)
    options = [*MODELS, ["-m", "mine"], ["-m", tmp_path / "toy.gguf"]]
    options += [["--policy", ROOT / "ctxtui/policies/presets/ollama.toml"]]
    assert [option for option in options if ends_cleanly("report", REQUEST, *option)] == []
    assert theme_of((bundled("themes") / "dark.toml").read_bytes())
    assert [command for command in COMMANDS if ends_cleanly(*command, REQUEST)] == []
