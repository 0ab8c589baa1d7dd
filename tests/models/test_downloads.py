"""Downloads and their progress, from a local stand-in for the hub that serves a made-up model."""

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

from ctxtui.models.tokenizers.loading import load_tokenizer
from ctxtui.progress import listening_to_progress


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
    listing = "import sys, ctxtui; ctxtui.load([{'role': 'user', 'content': 'hi'}], 'Toys/open'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert "huggingface_hub.constants" in loaded and "huggingface_hub.file_download" not in loaded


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
    from ctxtui.models.hub_downloads import DownloadProgress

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
