"""Print one call's window as a screen of text, or every call and block as JSON."""

import json
from argparse import ArgumentParser, Namespace

from ctxtui.cli.options import add_conversation_options, chosen_call, load_profile

USAGE = "[FILE] [--json] [options]"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print every call and block as JSON")
    add_conversation_options(parser)


def run(options: Namespace) -> int:
    profile = load_profile(options)
    chosen_call(profile, options.call)
    from ctxtui.report.json import report_json

    print(json.dumps(report_json(profile)))
    return 0
