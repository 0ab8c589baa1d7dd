"""Print the last call as a policy (default drop-oldest) leaves it, as a request body that its API accepts.

Exits 1, with no body, if the policy cannot make it fit."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from ctxtui.api import pick_call
from ctxtui.cli.options import add_conversation_options, load_inspector, print_note, scenario_of
from ctxtui.draw import captions
from ctxtui.errors import CtxtuiError
from ctxtui.export.outgoing import Json
from ctxtui.export.request import request_body
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import CallProfile, Profile
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario

USAGE = "[FILE] [options]"


def configure(parser: ArgumentParser) -> None:
    add_conversation_options(parser)
    parser.set_defaults(policy="drop-oldest")


def run(options: Namespace) -> int:
    if options.redact:
        raise CtxtuiError("fit prints the conversation itself, so it cannot be redacted.")
    profile = load_inspector(options).profile
    call = pick_call(profile, options.call)
    if trouble := captions.trouble(CallWindow(profile, call.call)):
        print_note(profile, f"{trouble}.")
    if call.overflow or call.rejected:
        return 1
    if call.window is None:
        print_note(profile, "the window is unknown, so nothing was cut to fit. Give it with --window.")
    body = request_body(profile, call)
    if sys.stdout.isatty():
        print(json.dumps(body, indent=2))
    else:
        print(json.dumps(body, ensure_ascii=not _encodable(body)))
    for difference in _differences(profile, call, body, options):
        print_note(profile, difference)
    return 0


def _differences(profile: Profile, call: CallProfile, body: Json, options: Namespace) -> Iterator[str]:
    """How the body differs from what the user would expect of the call."""
    cap, last = call.entry.call.request.output_cap, profile.thread.calls[-1]
    if cap and options.call is None and last.sent and not last.usage:
        yield "its last message is the assistant's, and so was left out as the reply to this request."
    if cap and call.window and profile.model.reserve_counts and cap > call.window - call.prompt:
        yield f"the output cap is lowered from {cap:,} to the {call.window - call.prompt:,} left."
    if (size := _size(body, scenario_of(options))) != call.prompt:
        yield f"this body counts {size:,} where the call has {call.prompt:,}: {_why_sizes_differ(profile, call)}."


def _encodable(body: Json) -> bool:
    try:
        json.dumps(body, ensure_ascii=False).encode(sys.stdout.encoding)
    except UnicodeError:
        return False
    return True


def _size(body: Json, scenario: Scenario) -> int:
    """The prompt of `body` when it is read back and counted."""
    parser = Parser("the fitted request", None, Overrides())
    parser.feed_value(body)
    transcript = parser.transcript(whole=True)
    if not transcript.conversations:
        return 0
    scenario = scenario._replace(policy=None, reserve=None)
    return Profiler().profile(transcript, transcript.conversations[0], scenario).calls[-1].prompt


def _why_sizes_differ(profile: Profile, call: CallProfile) -> str:
    if call.parts["hidden"] > 0:
        return f"{call.parts['hidden']:,} tokens of it are not in the log"
    if "cut from" in call.entry.note:
        return "the server's cut falls inside the framing, which a request cannot express"
    if profile.thread.bare:
        return "a request adds framing to bare text"
    if any(other.reported for other in profile.calls):
        return "the call's sizes were fitted to the usage in the log"
    if call.entry.call.request.body:
        return "the API needs what is left to be framed otherwise"
    return "it was rebuilt from another shape, without the thinking and media that the API cannot take as they were"
