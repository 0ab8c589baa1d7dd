"""What holds for any input, through the commands. CTXTUI_EXAMPLES sets how many are tried, from a fresh seed."""

import faulthandler
import gzip
import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout, suppress

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ctxtui import load
from ctxtui.bundled import bundled
from ctxtui.cli.main import main
from ctxtui.draw.palette import load_palette
from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.user import user_file
from ctxtui.settings import config_folder
from ctxtui.tui.themes import textual_theme
from tests.conftest import ROOT
from tests.formats.agents.test_every_format import FILES as AGENT_FIXTURES
from tests.formats.loading import FIXTURES, assistant, lines, only, said, system, user
from tests.formats.test_fixtures import outcome, places, zipped
from tests.models.conftest import gguf_bytes, tiny_tokenizer  # noqa: F401

LONG_RUN = int(os.environ.get("CTXTUI_EXAMPLES", 0))
tried = settings(
    max_examples=LONG_RUN or 100,
    derandomize=not LONG_RUN,
    database=None,
    phases=[Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
HANG_SECONDS = 60
SAMPLES = [path.read_bytes() for path in (*FIXTURES, *AGENT_FIXTURES)]
REQUEST = ROOT / "tests" / "formats" / "fixtures" / "openai-chat.json"
COMMANDS = [
    ["report"],
    ["report", "--json"],
    ["fit"],
    ["fit", "-w", "200", "--policy", "drop-oldest"],
    ["report", "--json", "-w", "150", "--policy", "claude-code"],
    ["report", "-w", "100", "--policy", "ollama"],
]
MODELS = [[], [], *(["-m", name] for name in ("gpt-5", "claude-opus-4-8", "gemini-3-pro", "gemini-2.5-pro"))]
MODELS += [["-m", name] for name in ("qwen3-8b", "gemma-4-e4b", "mistral-nemo", "gpt-oss-20b", "deepseek-v3")]
ODD_VALUES = [
    None, True, 0, -1, 1.5, 1e400, 10**23, 10**400, "", " ", "x", "\ud83d", "\0", "../x", "user", "assistant", "tool",
    "text", "image", [], [None], [[]], [{}], ["x"], {}, {"type": []}, {"type": "text"}, {"\ud83d": "\ud83d"},
]  # fmt: skip
ODD_BYTES = [b"", b"\n", b'"', b"}", b"]", b"\n{\n", b"\\", b"\xe9", b"\0", b"\xff" * 8, b"-", b"9" * 30, b"\r"]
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


def ends_cleanly(*words):
    """The command succeeds, or fails with a message. Anything that it raises fails the test."""
    output, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=2)
    try:
        with redirect_stdout(output), redirect_stderr(errors):
            status = main([*map(str, words), "--offline"])
    finally:
        faulthandler.cancel_dump_traceback_later()
    message = errors.buffer.getvalue().decode()
    assert status == 0 or message.splitlines()[-1].startswith("ctxtui: "), message
    assert "--help" not in message
    if status == 0 and ("--json" in words or words[0] == "fit"):
        json.loads(output.buffer.getvalue())
    return status


@st.composite
def spliced(draw, samples):
    data = draw(st.sampled_from(samples))
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        start, other = random.randint(0, len(data)), random.randint(0, len(data))
        piece = random.choice([*ODD_BYTES, data[other : other + 80], random.randbytes(1)])
        data = data[:start] + piece + data[start + random.choice([0, 1, len(piece), len(piece), 50, len(data)]) :]
    return data


def records_of(data):
    for texts in ([data], data.splitlines()):
        try:
            return [json.loads(text) for text in texts]
        except ValueError:
            continue
    return None


@st.composite
def reshaped(draw):
    """Valid JSON in which values were changed, left out, repeated or moved."""
    random = draw(st.randoms(use_true_random=True))
    records = records_of(random.choice([sample for sample in SAMPLES if records_of(sample)]))
    for _ in range(random.randint(1, 3)):
        if found := list(places(records)):
            (holder, key), (other, its_key) = random.choice(found), random.choice(found)
            action = random.choice(["odd", "odd", "move", "remove", "repeat"])
            value = json.loads(json.dumps(other[its_key] if action == "move" else random.choice(ODD_VALUES)))
            if action == "remove":
                del holder[key]
            elif action == "repeat" and isinstance(holder, list):
                holder.insert(random.randint(0, len(holder)), holder[key])
            else:
                holder[key] = value
    return lines(*records).encode()


@st.composite
def revalued(draw, samples):
    """TOML with a value of another type or size."""
    rows = draw(st.sampled_from(samples)).decode().splitlines()
    index = draw(st.sampled_from([index for index, row in enumerate(rows) if " = " in row]))
    rows[index] = f"{rows[index].partition(' = ')[0]} = {draw(st.sampled_from(ODD_TOML))}"
    return "\n".join(rows).encode()


def damaged_toml(samples):
    return spliced(samples) | revalued(samples) | st.binary()


PACKED = [gzip.compress(SAMPLES[0], mtime=0), zipped({"conversations.json": SAMPLES[0]})]
INPUTS = {"bytes": spliced(SAMPLES + PACKED) | st.binary(), "values": reshaped()}


@pytest.mark.parametrize("damage", INPUTS)
@tried
@given(data=st.data(), model=st.sampled_from(MODELS))
def test_no_input_gives_a_traceback(tmp_path, damage, data, model):
    (tmp_path / "input").write_bytes(data.draw(INPUTS[damage]))
    if ends_cleanly("count", tmp_path / "input", *model) == 0:
        for command in COMMANDS:
            ends_cleanly(*command, tmp_path / "input", *model)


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


@tried
@given(spliced(SAMPLES) | reshaped(), st.lists(st.integers(0, 4000), max_size=30))
def test_any_log_in_any_chunks_equals_the_whole(data, cuts):
    cuts = sorted(cuts)
    assert outcome(*(data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))) == outcome(data)


@pytest.mark.parametrize("respell", [str.upper, " {} ".format])
def test_a_type_or_role_spelt_another_way_changes_no_count(tmp_path, respell):
    def counts(records):
        (tmp_path / "input").write_text(lines(*records))
        return [call.parts for call in load(tmp_path / "input").calls]

    for records in filter(None, map(records_of, SAMPLES)):
        before = counts(records)
        for holder, key in list(places(records)):
            # A schema's types are text that the model reads, and so is the rest of the type that names a tool.
            if key in ("type", "role") and str(holder[key]) not in ("object", "string", "tool-tides"):
                holder[key] = respell(holder[key])
        assert counts(records) == before, records


def in_parts(messages, make):
    return [{"role": message["role"], **make(message["content"])} for message in messages]


FORMATS = {
    "openai-chat": lambda rules, turns: {"messages": [system(rules), *turns]},
    "anthropic": lambda rules, turns: {"system": rules, "messages": turns},
    "openai-responses": lambda rules, turns: {"instructions": rules, "input": turns},
    "ollama": lambda rules, turns: {"model": "phi3", "options": {}, "messages": [system(rules), *turns]},
    "gemini": lambda rules, turns: {
        "systemInstruction": {"parts": [{"text": rules}]},
        "contents": in_parts(turns, lambda text: {"parts": [{"text": text}]}),
    },
    "bedrock": lambda rules, turns: {
        "system": [{"text": rules}],
        "messages": in_parts(turns, lambda text: {"content": [{"text": text}]}),
    },
    "vercel-ai": lambda rules, turns: in_parts(
        [system(rules), *turns], lambda text: {"parts": [{"type": "text", "text": text}]}
    ),
    "langchain": lambda rules, turns: [
        {"type": {"user": "human", "assistant": "ai"}.get(turn["role"], "system"), "data": {"content": turn["content"]}}
        for turn in [system(rules), *turns]
    ],
    "sharegpt": lambda rules, turns: {
        "system": rules,
        "conversations": [{"from": turn["role"], "value": turn["content"]} for turn in turns],
    },
    "atif": lambda rules, turns: {
        "schema_version": "ATIF-v1",
        "steps": [
            {"source": turn["role"].replace("assistant", "agent"), "message": turn["content"]}
            for turn in [system(rules), *turns]
        ],
    },
}
PASTED = "Use this:\n<document>The tide turns at dawn and again at dusk.</document>\nWhen?"


@tried
@given(st.lists(st.text(min_size=1) | st.just(PASTED), min_size=2, max_size=7))
def test_a_conversation_gives_the_same_blocks_and_counts_in_every_format(texts):
    rules, *spoken = texts
    turns = [(assistant if index % 2 else user)(text) for index, text in enumerate(spoken)]
    bodies = {name: write(rules, turns) for name, write in FORMATS.items()}
    reports = {name: load(body, "qwen3-8b") for name, body in bodies.items()}
    assert [report.source.format for report in reports.values()] == list(FORMATS)
    for name, report in reports.items():
        assert said(only(bodies[name])) == said(only(bodies["openai-chat"])), name
        assert [call.prompt for call in report.calls] == [call.prompt for call in reports["openai-chat"].calls], name
