"""Print the size of the last prompt, as one integer. Text that is no conversation counts as bare text."""

import sys
from argparse import ArgumentParser, Namespace

from ctxtui.api import pick_call
from ctxtui.cli.options import (
    add_conversation_options,
    input_stream,
    load_inspector,
    overrides_of,
    said,
    scenario_of,
)
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError, InputError
from ctxtui.formats.overrides import Overrides, read_overrides
from ctxtui.formats.parser import Parser
from ctxtui.profiling.profiler import Profiler
from ctxtui.source.files import chunks
from ctxtui.source.json_lines import json_lines

USAGE = "[FILE] [options]"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--lines", action="store_true", help="each line is a request body: print a count for each")
    add_conversation_options(parser)


def run(options: Namespace) -> int:
    if options.lines:
        return _count_lines(options)
    profile = load_inspector(options).profile
    call = pick_call(profile, options.call)
    print(call.prompt)
    if call.quality == "estimated" and sys.stderr.isatty():
        print(plain(f"ctxtui: an estimate for {profile.model.name}, not a count"), file=sys.stderr)
    return 0


def _count_lines(options: Namespace) -> int:
    profiler, overrides, failed = Profiler(), read_overrides(overrides_of(options)), False
    with input_stream(options) as stream:
        if stream is None:
            raise CtxtuiError("no input. Name a file of request bodies, or pipe one in.")
        for line, body in json_lines(chunks(stream)):
            try:
                print(_count_request(body, profiler, overrides, options), flush=not options.file)
            except CtxtuiError as error:
                failed = True
                print("-", flush=True)
                cause = error.cause if isinstance(error, InputError) else str(error)
                print("ctxtui:", said(InputError(cause, line, file=options.file or "stdin"), options), file=sys.stderr)
    return 2 if failed else 0


def _count_request(body: object, profiler: Profiler, overrides: Overrides, options: Namespace) -> int:
    if isinstance(body, InputError):
        raise body
    parser = Parser("this line", None, overrides, options.format)
    parser.feed_value(body)
    transcript = parser.transcript(options.message, whole=True)
    thread = transcript.conversation(1)
    # An integer cannot say what was assumed, so a model that the line names must be known.
    scenario = scenario_of(options)._replace(model=options.model or thread.model)
    return profiler.profile(transcript, thread, scenario).calls[-1].prompt
