"""Folders, GGUF files, Ollama and the hub. Every model here is made up unless it comes from `real_data`."""

import json
import subprocess
import sys
import threading
from base64 import b64encode
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import tiktoken.load

from ctxtui import load
from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.lookup import chosen_model, logged_model
from ctxtui.models.framing.protocol import TAIL
from ctxtui.models.tokenizers.loading import load_tokenizer
from ctxtui.progress import listening_to_progress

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


def test_sliding_and_shared_layers_from_a_config_and_a_header(model_folder, gguf):
    kinds = (["sliding_attention"] * 4 + ["full_attention"]) * 7
    config = {
        "num_hidden_layers": 35, "num_attention_heads": 8, "num_key_value_heads": 1, "head_dim": 256,
        "global_head_dim": 512, "sliding_window": 512, "layer_types": kinds, "num_kv_shared_layers": 20,
    }  # fmt: skip
    header = {
        "head_count": 8, "head_count_kv": [1] * 35, "key_length": 512, "value_length": 512, "key_length_swa": 256,
        "value_length_swa": 256, "sliding_window": 512, "shared_kv_layers": 20,
        "sliding_window_pattern": [kind == "sliding_attention" for kind in kinds],
    }  # fmt: skip
    file = gguf(toy__block_count=35, **{f"toy__attention__{key}": value for key, value in header.items()})
    for name in (str(model_folder(text_config=config)), file):
        assert chosen_model(name).architecture.layers == chosen_model("gemma-4-e2b").architecture.layers


def test_latent_layers_from_a_config(model_folder):
    sizes = {"kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128, "v_head_dim": 128}
    folder = model_folder(num_hidden_layers=61, num_attention_heads=128, **sizes)
    assert chosen_model(str(folder)).architecture.layers == chosen_model("deepseek-v3").architecture.layers


def test_state_space_layers_from_a_config(model_folder):
    linear = {
        "conv_kernel_dim": 4,
        "key_head_dim": 128,
        "num_key_heads": 16,
        "num_value_heads": 48,
        "value_head_dim": 128,
    }
    sizes = {"num_attention_heads": 24, "head_dim": 256, **{f"linear_{key}": value for key, value in linear.items()}}
    layers = chosen_model(
        str(model_folder(num_hidden_layers=64, full_attention_interval=4, **sizes))
    ).architecture.layers
    assert sum(layer.state_values for layer in layers) == 48 * (3 * 10_240 + 128 * 6_144)


def test_a_window_that_is_stated_but_unused_does_not_slide(model_folder):
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 8, "sliding_window": 4}
    assert cache_bytes(chosen_model(str(model_folder(**sizes)))) == (0, 64)
    assert cache_bytes(chosen_model(str(model_folder(**sizes, use_sliding_window=False)))) == (64, 0)


def test_a_folder_s_template_file_wins_and_its_faults_are_named(laid, model_folder, tmp_path):
    folder = model_folder("old")
    (folder / "chat_template.jinja").write_text("new {{ messages[0].content }}")
    assert laid(folder, HELLO).text == "new hi"
    (folder / "config.json").write_text('{\n"a": }')
    with pytest.raises(CtxtuiError, match=r"config.json:2:6: not valid JSON"):
        chosen_model(str(folder))
    with pytest.raises(CtxtuiError, match="no model here"):
        chosen_model(str(tmp_path))


def test_a_huge_gguf_file_is_read_by_its_header(laid, gguf):
    path = gguf()
    with open(path, "r+b") as file:  # noqa: PTH123
        file.truncate(40 << 30)
    model = chosen_model(path)
    assert (model.window, model.architecture.parameters, cache_bytes(model)) == (32_768, 6_400, (512, 0))
    assert [token.bytes for token in laid(model, HELLO).tokens] == [b"<|open|>", b"hi", b"<|end|>", b"<|open|>"]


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


def test_a_header_with_a_damaged_byte_counts_or_is_an_error(laid, gguf, gguf_bytes):
    whole, failures = gguf_bytes(), 0
    for place in [*range(420), *range(len(whole) - 300, len(whole))][::3]:
        try:
            laid(gguf(whole[:place] + b"\xfe" + whole[place + 1 :]), HELLO)
        except CtxtuiError:
            failures += 1
    assert failures > 50


@pytest.fixture
def install(scratch_home, gguf_bytes):
    def make(name, tag="latest", **layers):
        folder = scratch_home / ".ollama" / "models"
        manifest = folder / "manifests" / "registry.ollama.ai" / "library" / name / tag
        manifest.parent.mkdir(parents=True)
        (folder / "blobs").mkdir()
        listed = []
        for kind, data in {"model": gguf_bytes(), **layers}.items():
            (folder / "blobs" / f"sha256-{kind}").write_bytes(data)
            listed.append({"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{kind}"})
        manifest.write_text(json.dumps({"layers": listed}))
        return manifest

    return make


def test_an_installed_tag_brings_its_file_system_prompt_and_num_ctx(laid, install):
    install("pirate", system=b"Say arr.", params=b'{"num_ctx": 8192}')
    model = chosen_model("pirate")
    assert (model.window, dict(model.limits)) == (8192, {"num_ctx": 8192, "model file": 32_768})
    assert model.name == logged_model("ollama/pirate:latest").name
    assert "Say arr." in laid(model, HELLO).of(TAIL)
    assert "Say arr." not in laid(model, [{"role": "system", "content": "Be plain."}, *HELLO]).text


def test_an_installed_tag_wins_over_the_catalogue_and_its_go_template_makes_estimates(laid, install):
    install("llama3.1", "8b", template=b"{{ .Prompt }}", system=b"Say arr.")
    model = chosen_model("llama3.1:8b")
    assert (model.window, model.exact, dict(model.limits)["Ollama's default"]) == (32_768, False, 4096)
    assert "<|end_header_id|>\n\nSay arr.<|eot_id|>" in laid(model, HELLO).text


def test_a_request_gets_the_installed_num_ctx_and_not_the_default(install):
    install("pirate", params=b'{"num_ctx": 32768}')
    body = {"model": "pirate", "options": {}, "messages": HELLO}
    assert (load(body).model.window, load({**body, "model": "llama3.1"}).model.window) == (32_768, 4096)
    assert not any("is assumed" in note for note in load(body).notes)
    assert load({**body, "options": {"num_ctx": 2000}}).model.window == 2000


def test_a_damaged_manifest_is_an_error_but_stops_no_log(install):
    install("llama3.1", "8b").write_text("{}")
    with pytest.raises(CtxtuiError, match="ollama pull"):
        chosen_model("llama3.1:8b")
    assert logged_model("llama3.1:8b").window == 131_072


@pytest.fixture
def hub(model_folder, monkeypatch, tmp_path):
    """A stand-in hub, whose models behave as their names say."""
    folder, asked = model_folder("<|open|>{{ messages[0].content }}"), []
    refusals = {"gated": (401, "GatedRepo"), "missing": (401, "RepoNotFound")}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file = folder / self.path.partition("/main/")[2]
            status, code = refusals.get(
                self.path.split("/")[2], (200, "") if file.is_file() else (404, "EntryNotFound")
            )
            body = file.read_bytes() if status == 200 else b""
            self.send_response(status)
            headers = {
                "X-Error-Code": code,
                "X-Repo-Commit": "a" * 40,
                "ETag": sha1(body).hexdigest(),
                "Content-Length": len(body),
                "X-HF-Warning": "a made-up warning, which the library logs",
            }
            for key, value in headers.items():
                self.send_header(key, value)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.folder = asked, folder
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


def test_a_hub_model_is_fetched_once_and_never_offline(hub, command):
    count = ("count", "-m", "Toys/open", "--message", "hi")
    assert "Run once without --offline" in command(*count, "--offline").stderr
    assert hub.asked == []
    first = command(*count)
    assert first.stdout == "2\n", first.stderr
    hub.asked.clear()
    assert command(*count).stdout == command(*count, "--offline").stdout == "2\n"
    assert hub.asked == []


@pytest.mark.parametrize(("name", "fix"), [("gated", "Accept its terms"), ("missing", "Check the spelling")])
def test_a_refusal_from_the_hub_comes_with_its_fix(hub, command, name, fix):
    done = command("count", "-m", f"Toys/{name}", "--message", "hi")
    assert (done.returncode, fix in done.stderr, done.stderr.count("\n")) == (2, True, 1)


def test_an_unreachable_hub_is_an_error_that_offers_the_built_in_model(hub, command):
    hub.shutdown()
    hub.server_close()
    done = command("count", "-m", "Qwen/Qwen3-1.7B", "--message", "hi")
    assert done.returncode == 2
    assert "unreachable" in done.stderr
    assert "-m qwen3-1.7b needs no download" in done.stderr


# huggingface_hub reads its settings on import, so this runs in a process of its own.
LOAD_WITH_A_LISTENER = """
import json, shutil, types
from ctxtui.models.catalogue.lookup import chosen_model
from ctxtui.models.token_counter import token_counter_for
from ctxtui.progress import listening_to_progress

shutil.disk_usage = lambda path: types.SimpleNamespace(free=0)  # The library warns of a full disk.
reports = []
with listening_to_progress(reports.append):
    token_counter_for(chosen_model("Toys/open"))
print(json.dumps(reports))
"""


def test_a_hub_download_reports_its_bytes_and_prints_nothing(hub, monkeypatch):
    def reports():
        done = subprocess.run([sys.executable, "-c", LOAD_WITH_A_LISTENER], capture_output=True, text=True)
        assert done.stderr == ""
        return json.loads(done.stdout)

    monkeypatch.setenv("TQDM_POSITION", "-1")  # The library then draws its bars without a terminal.
    tokenizer = hub.folder / "tokenizer.json"
    tokenizer.write_text(tokenizer.read_text().ljust(600_000))
    first = reports()
    assert first[0] == ["downloading", 0, None, "Toys/open/config.json"]
    assert [(done, total) for _, done, total, name in first if name == "Toys/open/tokenizer.json"] == [
        (0, None),
        (0, 600_000),
        (262_144, 600_000),
        (524_288, 600_000),
        (600_000, 600_000),
    ]
    assert reports() == []


def test_progress_from_the_thread_of_a_xet_download_reaches_the_listener(capfd):
    xet = pytest.importorskip("huggingface_hub.utils._xet_progress_reporting")
    from ctxtui.models.sources.hub import DownloadProgress

    reports = []
    with listening_to_progress(reports.append):
        progress = DownloadProgress("toy")
    with xet.XetDownloadProgressReporter(reconstruction_desc="", total=90, log_level=0, tqdm_class=progress) as bars:
        for received, written in [(40, 0), (70, 90)]:
            state = SimpleNamespace(
                total_bytes=90,
                total_bytes_completed=written,
                total_bytes_completion_rate=1,
                total_transfer_bytes_completed=received,
                total_transfer_bytes_completion_rate=1,
            )
            thread = threading.Thread(target=bars.update_progress, args=(state,))
            thread.start()
            thread.join()
    assert [(each.done, each.total) for each in reports] == [(0, 90), (40, 90), (90, 90)]
    assert capfd.readouterr() == ("", "")


def test_a_tiktoken_download_is_reported_and_a_cached_one_is_not(hub, monkeypatch, tmp_path, capfd):
    ranks = b"".join(b"%s %d\n" % (b64encode(bytes([byte])), byte) for byte in range(256))
    (hub.folder / "toy.tiktoken").write_bytes(ranks)

    def toy():
        ranks = tiktoken.load.load_tiktoken_bpe(f"http://127.0.0.1:{hub.server_port}/Toys/open/main/toy.tiktoken")
        return {"name": "toy", "pat_str": ".", "mergeable_ranks": ranks, "special_tokens": {}}

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "tiktoken"))
    monkeypatch.setattr(tiktoken.registry, "ENCODING_CONSTRUCTORS", {"toy": toy, "same_file": toy})
    monkeypatch.setattr(tiktoken.registry, "ENCODINGS", {})
    reports = []
    with listening_to_progress(reports.append):
        assert load_tokenizer("tiktoken:toy").encode("a") == load_tokenizer("tiktoken:same_file").encode("a") == [97]
    size = len(ranks)
    assert reports == [("downloading", 0, None, "toy.tiktoken"), ("downloading", size, size, "toy.tiktoken")]
    assert capfd.readouterr() == ("", "")
