"""Short ways to read bytes, text or values, and to say what came out."""

import json
from pathlib import Path

from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.transcript import in_order

FOLDER = Path(__file__).with_name("fixtures")
FIXTURES = sorted(path for path in FOLDER.iterdir() if path.is_file() and path.name != "README.md")
NO_ADDITIONS = Overrides()


def read(*chunks, overrides=NO_ADDITIONS, format=None, encoding=None):
    parser = Parser("input", None, overrides, format, encoding)
    for chunk in chunks:
        parser.feed(chunk.encode() if isinstance(chunk, str) else chunk)
    parser.finish()
    return parser.transcript()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def only(source, **options):
    """The one conversation in a text, or in a value written as JSON."""
    (thread,) = read(source if isinstance(source, str | bytes) else json.dumps(source), **options).conversations
    return thread


def said(thread):
    return [(block.kind, block.text) for block in thread.blocks]


def windows(thread):
    """The texts that each call held, in order."""
    held, found = set(), []
    for call in thread.calls:
        held = held - set(call.removed) | set(call.added)
        found.append([block.text for block in in_order(thread.blocks, held)])
    return found


def evictions(thread):
    return [(thread.blocks[id].text, reason) for call in thread.calls for id, reason in call.removed.items()]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


def request(*messages, **settings):
    return {"model": "gpt-4o", "messages": list(messages), **settings}
