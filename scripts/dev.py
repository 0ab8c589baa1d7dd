"""Set up .venv, then run the app or the checks.

python3 scripts/dev.py run [ARGS]    ctxtui with ARGS, or playing a sample
python3 scripts/dev.py test [ARGS]   ruff, mypy, import-linter, then pytest with ARGS
"""

import compileall
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
SAMPLE = [str(ROOT / "samples" / "trip.json"), "-m", "qwen3-1.7b", "-w", "1536", "-r", "300", "--play"]


def install(target: str) -> None:
    """Install the project into .venv, unless this pyproject.toml already has been."""
    digest = hashlib.sha256(target.encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{digest[:16]}"
    if stamp.exists():
        return
    print("Setting up .venv…", file=sys.stderr)
    if not (BIN / "pip").exists() and not (BIN / "pip.exe").exists():
        venv.create(VENV, with_pip=True)
    pip = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--editable", target], cwd=ROOT, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    # As pip does for an ordinary install. Without it, PYTHONDONTWRITEBYTECODE makes every start slow.
    compileall.compile_dir(ROOT / "ctxtui", quiet=1)
    stamp.touch()


def run(arguments: list[str]) -> None:
    install(".")
    subprocess.run([str(BIN / "ctxtui"), *(arguments or SAMPLE)], check=True)


def test(arguments: list[str]) -> None:
    install(".[dev]")
    checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    for tool, *words in [*checks, ["pytest", "-q", "-n", "auto", *arguments]]:
        subprocess.run([str(BIN / tool), *words], cwd=ROOT, check=True)


def main() -> int | str | None:
    if sys.version_info < (3, 11):  # noqa: UP036
        return "ctxtui needs Python 3.11 or later."
    command = {"run": run, "test": test}.get(sys.argv[1] if sys.argv[1:] else "")
    if command is None:
        return __doc__
    try:
        command(sys.argv[2:])
    except subprocess.CalledProcessError as failure:
        return failure.returncode
    return 0


if __name__ == "__main__":
    sys.exit(main())
