"""Finds the command, runs it, and turns failures into a message and an exit status."""

import codecs
import os
import sys
from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError

COMMANDS = {
    "report": "print one screen of text, or JSON",
    "count": "print the size of the last prompt",
    "find": "say when a phrase entered the window, when it left and why",
    "fit": "print the last call as a policy leaves it, as a request body",
    "cost": "attention, memory, time and money at a length",
    "check": "for CI: exit 1 if a call overflows, is over budget or has lost a phrase",
    "diff": "say what changed between the last prompts of two files",
    "record": "play a conversation into a GIF or an asciicast, or save a call as an SVG",
    "demo": "watch a captioned tour, or one lesson",
    "models": "list the models, with window, tokenizer and count quality",
    "completion": "print a script for completion in the shell",
}


class Arguments(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CtxtuiError(f"{message}. See {self.prog} --help.")


class Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"ctxtui {version('ctxtui')}")
        parser.exit()


def main(words: list[str]) -> int:
    _write_anything(ascii_only="--ascii" in words)
    try:
        status = _run_command(words)
        sys.stdout.flush()
    except CtxtuiError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        return _fail("there is not enough memory for this input.")
    except OSError as error:
        # Python flushes again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        place = "output" if error.filename is None or "--redact" in words else error.filename
        return 141 if isinstance(error, BrokenPipeError) else _fail(f"{place}: {(error.strerror or 'failed').lower()}.")
    return status


def _run_command(words: list[str]) -> int:
    completing = "_ARGCOMPLETE" in os.environ
    words = os.environ.get("COMP_LINE", "").split(" ")[1:-1] if completing else words
    name = words[0] if words and words[0] in COMMANDS else ""
    command = import_module(f"ctxtui.cli.{name or 'app'}")
    listing = "commands:\n" + "\n".join(f"  {word:12}{does}" for word, does in COMMANDS.items())
    parser = Arguments(
        prog=f"ctxtui {name}".strip(),
        usage=f"%(prog)s {command.USAGE}",
        description=command.__doc__,
        epilog=None if name else listing,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if completing and name:
        parser.add_argument("command")
    command.configure(parser)
    parser.add_argument("--ascii", action="store_true", help="draw with ASCII characters alone")
    parser.add_argument("--version", action=Version, nargs=0, help="print the version")
    if completing:
        import_module("ctxtui.cli.completion").complete(parser, () if name else COMMANDS)
    options = parser.parse_intermixed_args(words[bool(name) :])
    try:
        status: int = command.run(options)
    except CtxtuiError as error:
        from ctxtui.cli.options import said

        return _fail(said(error, options))
    return status


def _write_anything(ascii_only: bool) -> None:
    """What an output's encoding lacks is written as its nearest ASCII."""

    def nearest(error: UnicodeError) -> tuple[str, int]:
        from ctxtui.draw.ascii import asciified

        assert isinstance(error, UnicodeEncodeError)
        return asciified(error.object[error.start : error.end]), error.end

    codecs.register_error("nearest-ascii", nearest)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        elif isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="ascii" if ascii_only else None, errors="nearest-ascii")


def _fail(message: str) -> int:
    with suppress(OSError):
        print(f"ctxtui: {plain(message)}", file=sys.stderr)
    return 2
