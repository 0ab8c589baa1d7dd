"""The options that every command reading a conversation takes, and the reading itself."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from ctxtui.analysis.inspector import Inspector
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.formats.loader import Input, conversation_files, load
from ctxtui.formats.override_files import OverrideOptions
from ctxtui.ledger.profile import Profile
from ctxtui.policies.policy import Policy, parse_policy
from ctxtui.profiling.prefill import as_sent
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.servers import parse_server
from ctxtui.transcript import Transcript
from ctxtui.units import parse_tokens

THEME_HELP = "such as dark, light, high-contrast or colour-blind (default: the last one used)"


def add_conversation_options(parser: ArgumentParser, *, file: bool = True) -> None:
    """With `file=False` the command declares its files itself, and sets `options.files` before each load."""
    if file:
        parser.add_argument(
            "files", nargs="*", metavar="PATH", help="a conversation, files or folders (default: -, a pipe)"
        )
    parser.add_argument("--last", action="store_true", help="read this project's newest capture or agent log")
    parser.set_defaults(log=None, sorted_files=None)
    add = parser.add_argument_group("model and budget").add_argument
    add("-m", "--model", metavar="NAME", help="a name from ctxtui models, a hub id or a GGUF (default: the file's)")
    add("--server", type=parse_server, metavar="NAME", help="who serves it, such as vertex, bedrock, groq or ollama")
    add("--tokenizer", metavar="NAME", help="a built-in name, hub id, tokenizer.json or .tiktoken file")
    add("-w", "--window", type=_tokens, metavar="N", help="the window in tokens: 8k is 8,000 and 8ki 8,192")
    add("-r", "--reserve", type=_tokens, metavar="N", help="the tokens set aside for the reply")
    add(
        "-p",
        "--policy",
        type=parse_policy,
        help="what to cut: steps such as drop-oldest, a preset such as ollama, a TOML file, or none",
    )
    add("--bare", action="store_true", help="count text alone, with no message framing")
    add("--redact", action="store_true", help="show sizes and shapes, and no text, name or path")
    add("--offline", action="store_true", help="use no network")
    add = parser.add_argument_group("input").add_argument
    add("--system", type=Path, metavar="FILE", help="add a system prompt")
    add("--tools", type=Path, metavar="FILE", help="add tool definitions, as JSON")
    add("--request", type=Path, metavar="FILE", help="take the system prompt and tools from a captured request")
    add("--doc", type=Path, metavar="PATH", action="append", default=[], help="add files as documents; repeatable")
    add("--message", metavar="TEXT", help="add a next message")
    add("--split", metavar="REGEX", help="treat the text that matches as a document")
    add("--conversation", type=int, metavar="N", help="which conversation of the file (default: the first)")
    add("--call", type=_call, metavar="N", help="which call, or peak for the largest (default: the last)")
    add("--format", metavar="NAME", help="read it as this format, such as text or codex (default: detect it)")
    add("--encoding", metavar="NAME", help="the encoding of files that are not Unicode, such as latin-1")


def add_all_option(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list and sum all the conversations in a file")


def sums_conversations(options: Namespace) -> bool:
    """For a command with `--all`: whether it is to list conversations, and not describe one."""
    return options.all or names_many_conversations(options)


def find_last(options: Namespace) -> None:
    """Put the log that `--last` means into the options. If it is to be followed, there may be none yet."""
    from ctxtui.formats.discovery import latest_log

    if options.files:
        raise CtxtuiError("--last finds a file itself. Give one or the other.")
    is_followed = getattr(options, "follow", False) and sys.stdout.isatty()
    options.log = latest_log(Path.cwd(), is_followed=is_followed)
    if options.log:
        options.files = [str(options.log.path)]
    elif not is_followed:
        raise CtxtuiError(
            f"there is no capture or agent log for {Path.cwd()}. "
            "Record a program with ctxtui run -- COMMAND, or run ctxtui alone to list all logs."
        )


def scenario_of(options: Namespace) -> Scenario:
    return Scenario(**{name: getattr(options, name) for name in Scenario._fields if name != "edits"})


def overrides_of(options: Namespace) -> OverrideOptions:
    return OverrideOptions(
        system=options.system,
        tools=options.tools,
        request=options.request,
        docs=tuple(options.doc),
        split=options.split,
    )


def paths_of(options: Namespace) -> list[Path]:
    return [Path(file) for file in dict.fromkeys(options.files) if file != "-"]


def conversations_of(options: Namespace) -> list[Path]:
    """`conversation_files` for the options' paths, which are sorted only once. Those beside a pipe are documents."""
    if options.sorted_files is None or options.sorted_files[0] != options.files:
        paths = [] if "-" in options.files else paths_of(options)
        options.sorted_files = options.files, conversation_files(paths, options.format, options.encoding)
    return list(options.sorted_files[1])


def names_many_conversations(options: Namespace) -> bool:
    """Whether the paths are several conversations, or a folder of them."""
    files = conversations_of(options)
    return len(files) > 1 or (bool(files) and files != paths_of(options))


def one_by_one(options: Namespace) -> list[list[str]]:
    """For a command that takes each path by itself, each value to give `options.files`.

    A folder of conversations stands for its files.
    """
    each: list[list[str]] = []
    for file in dict.fromkeys(options.files):
        inside = conversation_files([Path(file)], options.format, options.encoding) if Path(file).is_dir() else []
        each += [[str(path)] for path in inside or [file]]
    return each or [[]]


def reading_options(options: Namespace) -> Input:
    """An input with nothing to read yet."""
    return Input(format=options.format, overrides=overrides_of(options), encoding=options.encoding)


def input_of(options: Namespace, *, pipe: int | None = None, follow: bool = False) -> Input:
    """The input that the options describe. The file descriptor `pipe` is read if they name no path, or name `-`."""
    paths = paths_of(options)
    source = reading_options(options)._replace(pipe=pipe if "-" in options.files or not paths else None, follow=follow)
    return source.at(options.log) if options.log else source.of(paths, conversations_of(options))


def command_input(options: Namespace) -> Input:
    """The paths, or else standard input. A terminal is read only if `-` asks for it."""
    is_piped = sys.stdin is not None and ("-" in options.files or not sys.stdin.isatty())
    source = input_of(options, pipe=0 if is_piped else None)
    if not (source.path or source.pipe is not None or source.may_be_empty(options.message)):
        raise CtxtuiError("no input. Name a file, pipe one in, or give --message.")
    return source


def load_inspector(options: Namespace, source: Input | None = None, *, with_prefill: bool = False) -> Inspector:
    """Load and profile the conversation that the options choose, and print its warnings."""
    transcript = load(source or command_input(options), options.message)
    thread = transcript.conversation(chosen_conversation(transcript, options))
    if with_prefill:
        thread = as_sent(thread, transcript.format)
    profile = Profiler().profile(transcript, thread, scenario_of(options))
    inspector = Inspector(profile, redact=options.redact)
    print_warnings(inspector.profile)
    mention_other_conversations(inspector.profile, transcript, options)
    # Only the garbage collector frees a cycle. So a command can exit without first freeing a million objects.
    cycle: list[object] = [inspector, transcript]
    cycle.append(cycle)
    return inspector


def chosen_conversation(transcript: Transcript, options: Namespace) -> int:
    """By default a file's first, and the latest of a log that `--last` found."""
    if options.conversation is not None:
        return int(options.conversation)
    return transcript.latest if options.log else 1


def mention_other_conversations(profile: Profile, transcript: Transcript, options: Namespace) -> None:
    """Say how many conversations the file has, unless it has one or the options chose."""
    if options.conversation is None and (count := len(transcript.conversations)) > 1:
        place = "latest" if options.log else "first"
        listing = " List them with --all." if "all" in options else ""
        print_note(profile, f"this is the {place} of {count:,} conversations. Choose with --conversation.{listing}")


def print_warnings(profile: Profile) -> None:
    for warning in profile.warnings:
        print_note(profile, warning)


def print_note(profile: Profile, text: str) -> None:
    """Say something about the file on standard error."""
    print(plain(f"ctxtui: {profile.source.name}: {text}"), file=sys.stderr)


def error_message(error: CtxtuiError, options: Namespace) -> str:
    """An error's message for the terminal. Under --redact it names no file and quotes nothing."""
    if not getattr(options, "redact", False):
        return plain(str(error))
    from ctxtui.cli.redacted_errors import redacted_message

    values = [value for given in vars(options).values() for value in (given if isinstance(given, list) else [given])]
    steps = [step.text for value in values if isinstance(value, Policy) for step in value.steps]
    return plain(redacted_message(error, [*values, *steps]))


def _call(typed: str) -> int | str:
    try:
        return typed if typed == "peak" else int(typed)
    except ValueError:
        raise ArgumentTypeError(f"{typed!r} is no call. Give its number, or peak") from None


def _tokens(typed: str) -> int:
    try:
        return parse_tokens(typed)
    except CtxtuiError as error:
        raise ArgumentTypeError(str(error).removesuffix(".")) from None
