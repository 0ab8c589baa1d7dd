"""Say when text holding PHRASE entered the window, when it left and why. Exits 1 if it is nowhere."""

import json
import sys
from argparse import ArgumentParser, Namespace

from ctxtui.analysis.find import excerpt, find
from ctxtui.cli.options import add_conversation_options, load_profile
from ctxtui.draw import captions
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.report.json import matches_json

USAGE = "PHRASE [FILE] [--json] [options]"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("phrase", metavar="PHRASE", help="plain text; letter case and line breaks do not matter")
    parser.add_argument("--json", action="store_true", help="print the matches as JSON")
    add_conversation_options(parser)


def run(options: Namespace) -> int:
    if not options.phrase.strip():
        raise CtxtuiError("the phrase is empty. Give some words to look for.")
    profile = load_profile(options)
    matches = find(profile, options.phrase)
    if options.json:
        print(json.dumps(matches_json(matches)))
    elif matches:
        if profile.origin == "what-if":
            print(plain(f"WHAT-IF {profile.policy or ''}".strip()))
        for block in matches:
            print(f"block {block.id} ({captions.kind_name(block)}) {captions.life_story(block)}")
            print(f"  {plain(excerpt(block.text, options.phrase))}")
    else:
        print(plain(f"ctxtui: {profile.source.name}: no block holds {options.phrase!r}."), file=sys.stderr)
    return 0 if matches else 1
