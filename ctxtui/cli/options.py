"""The options that every command reading a conversation takes, and the reading itself."""

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import cast

from ctxtui.analysis.inspector import Inspector
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.formats.loader import Input
from ctxtui.formats.overrides import OverrideOptions, read_overrides
from ctxtui.formats.parser import Parser
from ctxtui.ledger.profile import Profile
from ctxtui.policies.policy import Policy, parse_policy
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.source.files import chunks, opened
from ctxtui.transcript import Transcript
from ctxtui.units import parse_tokens


def add_conversation_options(parser: ArgumentParser, *, file: bool = True) -> None:
    """A command that takes several files declares them itself, and sets `options.file` before each load."""
    if file:
        parser.add_argument("file", nargs="?", metavar="FILE", help="a transcript, or - for a pipe (the default)")
    add = parser.add_argument_group("model and budget").add_argument
    add("-m", "--model", help="default: the model that the file names")
    add("--tokenizer", metavar="NAME", help="a built-in name, hub id, tokenizer.json or .tiktoken file")
    add("-w", "--window", type=_tokens, metavar="N", help="tokens: 8k is 8,000 and 8ki 8,192")
    add("-r", "--reserve", type=_tokens, metavar="N", help="tokens set aside for the reply")
    add(
        "-p",
        "--policy",
        type=parse_policy,
        help="a step such as drop-oldest, a preset such as ollama, several, or a TOML file",
    )
    add("--bare", action="store_true", help="count text alone, with no message framing")
    add("--redact", action="store_true", help="show sizes and shapes, and no text, name or path")
    add("--offline", action="store_true", help="use no network")
    add = parser.add_argument_group("input").add_argument
    add("--system", type=Path, metavar="FILE", help="add a system prompt")
    add("--tools", type=Path, metavar="FILE", help="add tool definitions, as JSON")
    add("--request", type=Path, metavar="FILE", help="take both from a captured request of the same agent")
    add("--doc", type=Path, metavar="FILE", action="append", default=[], help="add a document; repeatable")
    add("--message", metavar="TEXT", help="add a next message")
    add("--split", metavar="REGEX", help="text that matches is a document")
    add("--conversation", type=int, metavar="N", help="which one in the file (default the first)")
    add("--call", type=int, metavar="N", help="which call (default the last)")
    add("--format", help="skip detection")
    add("--encoding", metavar="NAME", help="of any of these files that is not Unicode, such as latin-1")


def scenario_of(options: Namespace) -> Scenario:
    return Scenario(**{name: getattr(options, name) for name in Scenario._fields if name != "edits"})


def overrides_of(options: Namespace) -> OverrideOptions:
    return OverrideOptions(options.system, options.tools, options.request, tuple(options.doc), options.split)


def path_of(options: Namespace) -> Path | None:
    return None if options.file in (None, "-") else Path(options.file)


def input_of(options: Namespace, *, pipe: int | None = None, follow: bool = False) -> Input:
    """The input that the options describe. The file descriptor `pipe` is read if they name no file."""
    path = path_of(options)
    return Input(
        path=path,
        pipe=None if path else pipe,
        follow=follow,
        format=options.format,
        overrides=overrides_of(options),
        encoding=options.encoding,
    )


@contextmanager
def input_stream(options: Namespace) -> Iterator[BufferedReader | None]:
    """The file or the pipe. None if there is neither, and the terminal was not asked for with `-`."""
    if path := path_of(options):
        with opened(path) as file:
            yield file
    elif sys.stdin is None or (options.file is None and sys.stdin.isatty()):
        yield None
    else:
        yield cast(BufferedReader, sys.stdin.buffer)


def load_transcript(options: Namespace) -> Transcript:
    overrides, path = read_overrides(overrides_of(options)), path_of(options)
    needs_input = not overrides.with_message(options.message).make_a_conversation
    parser, received = Parser(str(path or "stdin"), path, overrides, options.format), False
    with input_stream(options) as stream:
        if stream is None and needs_input:
            raise CtxtuiError("no input. Name a file, pipe one in, or give --message.")
        for data in chunks(stream) if stream else ():
            received = True
            parser.feed(data)
    if received or options.file or needs_input:
        parser.finish()
    return parser.transcript(options.message)


def load_inspector(options: Namespace) -> Inspector:
    transcript = load_transcript(options)
    thread = transcript.conversation(1 if options.conversation is None else options.conversation)
    profile = Profiler().profile(transcript, thread, scenario_of(options))
    inspector = Inspector(profile, redact=options.redact)
    warn(inspector.profile)
    return inspector


def warn(profile: Profile) -> None:
    for warning in profile.warnings:
        print(plain(f"ctxtui: {profile.source.name}: {warning}"), file=sys.stderr)


def said(error: CtxtuiError, options: Namespace) -> str:
    """An error's message, less the names of files and all that it quotes under --redact."""
    message = str(error)
    if getattr(options, "redact", False):
        given = (word for value in vars(options).values() for word in (value if isinstance(value, list) else [value]))
        given = (word.text if isinstance(word, Policy) else word for word in given)
        paths = {
            str(Path(word))
            for word in given
            if isinstance(word, str | Path) and ({".", "/", "\\"} & set(str(word)) or os.path.lexists(word))
        }
        for path in sorted(paths - {"."}, key=len, reverse=True):
            message = message.replace(path, "file")
        message = re.sub(r"(?<!\w)(['\"]).*\1", "…", message)
    return plain(message)


def _tokens(typed: str) -> int:
    try:
        return parse_tokens(typed)
    except CtxtuiError as error:
        raise ArgumentTypeError(str(error).removesuffix(".")) from None
