"""Finds the command, runs it, and turns failures into a message and an exit status."""

import gc
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module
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
    "models": "list the models, with window, tokenizer and count quality",
}


class Arguments(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CtxtuiError(f"{message}. See {self.prog} --help.")


def main(words: list[str]) -> int:
    name = words[0] if words and words[0] in COMMANDS else ""
    command = import_module(f"ctxtui.cli.{name or 'app'}")
    listing = "commands:\n" + "\n".join(f"  ctxtui {word:8}{does}" for word, does in COMMANDS.items())
    parser = Arguments(
        prog=f"ctxtui {name}".strip(),
        usage=f"%(prog)s {command.USAGE}",
        description=command.__doc__,
        epilog=None if name else listing,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    try:
        status: int = command.run(parser.parse_intermixed_args(words[bool(name) :]))
        sys.stdout.flush()
    except CtxtuiError as error:
        print(f"ctxtui: {plain(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def run() -> NoReturn:
    # A transcript is millions of objects with no cycles; the default threshold scans them over and over.
    gc.set_threshold(200_000, 50, 1_000)
    sys.exit(main(sys.argv[1:]))
