"""Past a limit the command refuses and names it. Below them all, awkward input loads, draws and exports."""

import base64
import gzip
import json
import random
import struct
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from ctxtui import load
from ctxtui.errors import CtxtuiError
from ctxtui.models.framing import sandbox
from ctxtui.models.tokenizers.huggingface import byte_alphabet
from ctxtui.source import limits
from tests.formats.loading import assistant, request, user
from tests.models.conftest import gguf_bytes, model_folder, tiny_tokenizer  # noqa: F401
from tests.tui.driving import Driver

MB = limits.MB
CPU_SECONDS = 60
ODD = "a\0\x07\x1b[2J\x1b]0;title\x07\x9b\r\b\u202edcba\u2066\u200b\u200d\ufeff\u2028e\u0301\ufdd0" + "1\ufdd1\ufdd2 "
TEMPLATE = "{% for m in messages %}<|open|>{{ m.content }}<|end|>{% endfor %}{{ tools | tojson }}<|open|>"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def capped(*words, pieces=(), memory=1500 * MB):
    """Runs the command under a cap on memory and time. `pieces` may be endless."""
    caps = f'ulimit -d {memory // 1024}; ulimit -t {CPU_SECONDS}; exec "$@"'
    line = ["sh", "-c", caps, "sh", Path(sys.executable).with_name("ctxtui"), *map(str, words)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, bufsize=0, pipesize=MB, **pipes) as process:
        with suppress(BrokenPipeError):
            for piece in pieces:
                process.stdin.write(piece)
        output, errors = process.communicate(timeout=4 * CPU_SECONDS)
    return process.returncode, output.decode(), errors.decode()


def refusal(*words, **options):
    status, output, errors = capped(*words, **options)
    assert (status, output, errors.count("\n")) == (2, "", 1), errors
    return errors


def endless(start, piece):
    yield start
    block = piece * (MB // len(piece))
    while True:
        yield block


def saved(folder, value):
    path = folder / "request.json"
    path.write_text(json.dumps(value))
    return path


@on_linux
class TestPastALimit:
    def test_size(self, tmp_path):
        with (tmp_path / "huge.jsonl").open("wb") as file:
            file.truncate(limits.INPUT.size + 1)
        assert "huge.jsonl: it is past the limit of 8 GB" in refusal("report", file.name, memory=200 * MB)

    def test_a_line_that_never_ends(self):
        pieces = endless(b'{"role": "user", "content": "a"}\n{"role": "user", "content": "', b"a")
        assert ":2: it is past the limit of 1 GB for one line" in refusal(
            "report", "-", pieces=pieces, memory=3000 * MB
        )

    @pytest.mark.parametrize("piece", [b"tide ", b" ", b"tide\n"])
    def test_text_that_never_ends(self, piece):
        assert "limit of 256 MB for text" in refusal("report", "-", pieces=endless(b"", piece))

    def test_yaml(self):
        pieces = [b"messages:\n", b"- role: user\n  content: a\n" * (2 * MB)]
        assert "limit of 32 MB for YAML" in refusal("report", "-", pieces=pieces)

    @pytest.mark.parametrize("opening", ["[", '{"a":'])
    def test_nesting(self, opening):
        pieces = [('{"messages": ' + opening * 200_000).encode()]
        assert "limit of 200 levels" in refusal("report", "-", pieces=pieces, memory=200 * MB)

    def test_gzip(self, tmp_path):
        path = tmp_path / "bomb.gz"
        path.write_bytes(gzip.compress(b'{"messages": "') + gzip.compress(b"a" * (16 * MB)) * 1000)
        assert "limit of 500 times its size" in refusal("report", path, memory=200 * MB)

    def test_zip(self, tmp_path):
        with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("conversations.json", b" " * (40 * MB))
        assert "limit of 500 times its size" in refusal("report", archive.filename, memory=200 * MB)

    @pytest.mark.parametrize(
        ("template", "limit"),
        [
            ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", " steps"),
            ("{{ 'x' * 10**7 }}", " characters"),
            ("{{ 'x' * 10**10 }}", " steps"),
            ("{% set n = namespace(s='x') %}{% for a in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}", " steps"),
            ("{{ [[1]] | tojson(indent=10**10) }}", " MB"),
        ],
    )
    def test_a_templates_work(self, tmp_path, model_folder, template, limit):  # noqa: F811
        errors = refusal("report", saved(tmp_path, [user("hi")]), "-m", model_folder(template))
        assert "chat template" in errors and limit in errors


def test_a_slow_template_is_stopped_and_the_next_one_runs(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(CtxtuiError, match="past its limit"):
        patch.setattr(sandbox, "BASE_SECONDS", 0.001)
        sandbox.render("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", {}, 1)
    assert sandbox.render("{{ word }}", {"word": "tide"}, 1) == "tide"


def test_a_templates_limits_leave_room_for_a_long_message():
    source = "{% set n = namespace(s=text) %}{% for a in range(20) %}{% set n.s = n.s ~ '.' %}{% endfor %}{{ n.s }}"
    assert len(sandbox.render(source, {"text": "a" * (10 * MB)}, 1)) == 10 * MB + 20


@on_linux
def test_many_values_on_a_line_that_is_cut_off_are_read():
    status, output, errors = capped("count", "-", pieces=[json.dumps(user("hi")).encode() * 30_000, b'{"role": "us'])
    assert (status, "cut off" in errors) == (0, True)
    assert int(output) > 30_000


def tool(name, parameters):
    return {"type": "function", "function": {"name": name, "description": "Gives a tide.", "parameters": parameters}}


def long_line(size):
    words = random.Random(1).choices(["tide", "harbour", "rises", "at", "06:40,", "the", "Kelpøy."], k=size // 5)
    return [user(" ".join(words))]


def inline_image(size):
    png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 640, 480) + random.Random(1).randbytes(size)
    url = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return [user([{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": {"url": url}}])]


def many_tools(count):
    parameters = {"type": "object", "properties": {"port": {"type": "string"}}}
    return request(user("hi"), tools=[tool(f"tide_{number}", parameters) for number in range(count)])


AWKWARD = {
    "one line": (long_line, 10 * MB),
    "one character": (lambda size: [user("a" * size)], 1_000_000),
    "spaces": (lambda size: [user(" " * size)], 1_000_000),
    "tiny messages": (lambda count: [(assistant if n % 2 else user)(str(n)) for n in range(count + 1)], 30_000),
    "tools": (many_tools, 500),
    "image": (inline_image, 5 * MB),
    "odd characters": (lambda count: [user(ODD * count), assistant(ODD), user(ODD)], 1000),
}
MODELS = ["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-pro", "gemini-3-pro", "qwen3-8b", "llama-2-7b", "gpt-oss-20b"]
each_awkward = pytest.mark.parametrize("name", AWKWARD)


def awkward(name, share=1):
    make, size = AWKWARD[name]
    body = make(size // share)
    return body if isinstance(body, dict) else request(*body)


@on_linux
@each_awkward
def test_awkward_input_is_reported_and_exported(tmp_path, name):
    body = awkward(name)
    path = saved(tmp_path, body)
    status, output, errors = capped("report", path)
    assert (status, errors) == (0, "")
    assert not set(output) & set("\0\x07\x1b\x9b\r\b\u202e\u2066")
    status, output, errors = capped("fit", path, "-w", "100m")
    assert status == 0, errors
    assert json.loads(output) == body


@pytest.mark.anyio
@each_awkward
async def test_awkward_input_is_drawn(tmp_path, name):
    body = awkward(name, share=3 if name == "tiny messages" else 1)
    async with Driver(saved(tmp_path, body), window=100_000_000).running() as driver:
        for key in ("end", "2", "3", "4", "1", "enter"):
            assert driver.app.is_running and driver.text.strip()
            assert not set(driver.text) & set("\0\x07\x1b\x9b\r\b\u202e\u2066")
            await driver.do(key)


@pytest.fixture
def back_ends(tmp_path, model_folder, gguf_bytes):  # noqa: F811
    """Options for each provider, and for each kind of file that a tokenizer can come from."""
    merging, pieces, ranks = (tmp_path / name for name in ("merging.gguf", "pieces.gguf", "bytes.tiktoken"))
    merging.write_bytes(gguf_bytes())
    tokens = ["<unk>", "<|open|>", "<|end|>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "aa", "▁▁"]
    vocabulary = {"model": "llama", "tokens": tokens, "token_type": [2, 3, 3] + [6] * 256 + [1] * 4}
    pieces.write_bytes(gguf_bytes(**{f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}))
    spelt = [*byte_alphabet().values(), b"aa", b"  "]
    ranks.write_text("".join(f"{base64.b64encode(token).decode()} {rank}\n" for rank, token in enumerate(spelt)))
    models = [*MODELS, str(model_folder(TEMPLATE)), str(merging), str(pieces)]
    return [*({"model": model} for model in models), {"tokenizer": str(ranks)}]


@each_awkward
def test_every_back_end_takes_awkward_input(back_ends, name):
    body = awkward(name, share={"one line": 20, "tiny messages": 75}.get(name, 1))
    for options in back_ends:
        report = load(body, window="100m", **options)
        assert report.calls[-1].prompt > 0, options
        assert len(report.fit()["messages"]) == len(body["messages"]), options


def nested(depth):
    schema = '{"type":"array","items":' * depth + "{}" + "}" * depth
    call = {"type": "tool_use", "id": "a", "name": "tide", "input": "DEEP"}
    result = {"type": "tool_result", "tool_use_id": "a", "content": schema}
    messages = [user("hi"), assistant([call]), user([result])]
    return json.dumps({"tools": [{"name": "tide", "input_schema": "DEEP"}], "messages": messages}).replace(
        '"DEEP"', schema
    )


def test_nesting_is_read_up_to_the_limit_and_never_crashes_past_it(tmp_path, back_ends):
    path = tmp_path / "nested.json"
    for depth in (limits.NESTING, 330, 490, *range(880, 1000, 20), 1400, 5000, 9000):
        path.write_text(nested(depth))
        for options in back_ends:
            try:
                report = load(path, window="100m", **options)
                assert report.fit() and isinstance(report.findings, list)
            except CtxtuiError as error:
                assert depth > limits.NESTING and "nested" in str(error), (options, depth)
