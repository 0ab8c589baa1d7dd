import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# These change what is drawn.
for name in ("NO_COLOR", "FORCE_COLOR", "TEXTUAL_ANIMATIONS"):
    os.environ.pop(name, None)


REAL_HOME = str(Path.home())


@pytest.fixture
def real_home():
    return REAL_HOME


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test sees the user's own logs, models or settings. Downloads stay cached."""
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface"))
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "OLLAMA_", "CTXTUI_")):
            monkeypatch.delenv(name)
    return home


@pytest.fixture
def real_data():
    """The folder of real logs and billed requests, which is kept outside the project."""
    folder = Path(os.environ.get("REAL_DATA") or ROOT.parent / "shared")
    if not (folder / "transcripts").is_dir():
        pytest.skip("the real logs are not here; REAL_DATA names their folder")
    return folder


@pytest.fixture
def command():
    """Runs the installed command, with `stdin` as its input."""

    def run(*words, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        program = Path(sys.executable).with_name("ctxtui")
        done = subprocess.run([program, *map(str, words)], input=data, capture_output=True, timeout=120)
        return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())

    return run


@pytest.fixture
def anyio_backend():
    """For tests marked `anyio`."""
    return "asyncio"
