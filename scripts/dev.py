"""Set up .venv, then run the app or the checks.

python3 scripts/dev.py run [ARGS]    ctxtui with ARGS, or playing a sample
python3 scripts/dev.py test [ARGS]   ruff, mypy, import-linter, then pytest with ARGS. With no ARGS, the tests that
                                     use the tokenizers package are also run with its other line.
"""

import compileall
import hashlib
import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
SAMPLE = [str(ROOT / "samples" / "trip.json"), "-m", "qwen3-1.7b", "-w", "1536", "-r", "300", "--play"]
PIP = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
LINTERS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
TOKENIZER_TESTS = [
    "tests/models/tokenizers/test_files.py",
    "tests/models/sources",
    "tests/models/framing/test_template.py",
    "tests/models/test_references.py",
]


def install(target: str) -> None:
    """Install the project into .venv, unless this pyproject.toml already has been."""
    digest = hashlib.sha256(target.encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{digest[:16]}"
    if stamp.exists():
        return
    print("Setting up .venv…", file=sys.stderr)
    if not (BIN / "pip").exists() and not (BIN / "pip.exe").exists():
        venv.create(VENV, with_pip=True)
    subprocess.run([*PIP, "--editable", target], cwd=ROOT, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    # As pip does for an ordinary install. Without it, PYTHONDONTWRITEBYTECODE makes every start slow.
    compileall.compile_dir(ROOT / "ctxtui", quiet=1)
    stamp.touch()


def run(arguments: list[str]) -> None:
    install(".")
    subprocess.run([str(BIN / "ctxtui"), *(arguments or SAMPLE)], check=True)


def test(arguments: list[str]) -> None:
    install(".[dev]")
    # Hundreds of processes start, and each would compile whatever has changed since the install.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with ThreadPoolExecutor() as pool:
        # These tests keep only one core busy, and so does mypy.
        other_tokenizers = None if arguments else pool.submit(test_other_tokenizers)
        for tool, *words in [*LINTERS, ["pytest", "-q", "-n", "auto", *arguments]]:
            subprocess.run([str(BIN / tool), *words], cwd=ROOT, check=True)
        if other_tokenizers:
            print(other_tokenizers.result(), end="")


def test_other_tokenizers() -> str:
    """Put the line of tokenizers that .venv lacks into a folder of its own, and test with that first on the path.

    Gives what it would print, so that this is not mixed with the other tests' output.
    """
    ask = [str(BIN / "python"), "-c", "import tokenizers; print(tokenizers.__version__)"]
    has_0x = subprocess.check_output(ask, text=True).startswith("0.")
    line, requirement = ("1", "tokenizers>=1,<2") if has_0x else ("0", "tokenizers<1")
    folder = VENV / f"tokenizers-{line}"
    if not (folder / "tokenizers").exists():
        subprocess.run([*PIP, "--no-deps", "--target", str(folder), requirement], check=True, stdin=subprocess.DEVNULL)
    environment = {**os.environ, "PYTHONPATH": str(folder)}
    version = subprocess.check_output(ask, text=True, env=environment)
    tests = [str(BIN / "pytest"), "-q", "-p", "no:cacheprovider", *TOKENIZER_TESTS]
    return f"With tokenizers {version}{subprocess.check_output(tests, cwd=ROOT, text=True, env=environment)}"


def main() -> int | str | None:
    if sys.version_info < (3, 11):  # noqa: UP036
        return "ctxtui needs Python 3.11 or later."
    command = {"run": run, "test": test}.get(sys.argv[1] if sys.argv[1:] else "")
    if command is None:
        return __doc__
    try:
        command(sys.argv[2:])
    except subprocess.CalledProcessError as failure:
        print(failure.output or "", end="")
        return failure.returncode
    return 0


if __name__ == "__main__":
    sys.exit(main())
