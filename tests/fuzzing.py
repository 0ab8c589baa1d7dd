"""What the fuzzers share. CTXTUI_EXAMPLES sets how many examples are tried, from a fresh seed."""

import faulthandler
import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from ctxtui.cli.main import main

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
ODD_BYTES = [b"", b"\n", b'"', b"}", b"]", b"\n{\n", b"\\", b"\xe9", b"\0", b"\xff" * 8, b"-", b"9" * 30, b"\r"]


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
