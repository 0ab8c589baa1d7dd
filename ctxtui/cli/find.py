"""Say when text holding PHRASE entered the window, when it left and why. Exits 1 if it is nowhere."""

import json
from argparse import ArgumentParser, Namespace

from ctxtui.analysis.find import find
from ctxtui.cli.options import add_conversation_options, load_profile

USAGE = "PHRASE [FILE] [--json] [options]"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("phrase", metavar="PHRASE", help="plain text; letter case and line breaks do not matter")
    parser.add_argument("--json", action="store_true", help="print the matches as JSON")
    add_conversation_options(parser)


def run(options: Namespace) -> int:
    matches = find(load_profile(options), options.phrase)
    print(json.dumps({"matches": [{"block": block.id} for block in matches]}))
    return 0 if matches else 1
