"""Print the size of the last prompt, as one integer. Text that is no conversation counts as bare text.

A request body that ends on an assistant message counts with it, as the provider would bill it."""

import sys
from argparse import ArgumentParser, Namespace

from ctxtui.api import pick_call
from ctxtui.cli.options import add_conversation_options, command_input, error_message, load_inspector, scenario_of
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError, InputError
from ctxtui.formats.override_files import read_overrides
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.profiling.profiler import Profiler
from ctxtui.source.records import json_lines

USAGE = "[FILE] [options]"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--lines", action="store_true", help="each line is a request body: print a count for each")
    add_conversation_options(parser)


def run(options: Namespace) -> int:
    if options.lines:
        return _count_lines(options)
    profile = load_inspector(options, with_prefill=options.call is None).profile
    call = pick_call(profile, options.call)
    print(call.prompt)
    if call.quality == "estimated" and sys.stderr.isatty():
        print(plain(f"ctxtui: an estimate for {profile.model.name}, not a count"), file=sys.stderr)
    return 0


def _count_lines(options: Namespace) -> int:
    source = command_input(options)
    if source.path is None and source.pipe is None:
        raise CtxtuiError("no input. Name a file of request bodies, or pipe one in.")
    profiler, overrides = Profiler(), read_overrides(source.overrides, source.encoding)
    status = 0
    for line, body in json_lines(source.chunks(), source.encoding):
        try:
            print(_count_request(body, profiler, overrides, options), flush=source.pipe is not None)
        except CtxtuiError as error:
            status = 2
            print("-", flush=True)
            cause = error.cause if isinstance(error, InputError) else str(error)
            print("ctxtui:", error_message(InputError(cause, line, file=source.name), options), file=sys.stderr)
    return status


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
