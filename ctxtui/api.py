"""The Python interface."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ctxtui.errors import CtxtuiError
from ctxtui.formats.additions import read_additions
from ctxtui.formats.files import chunks, opened
from ctxtui.formats.parser import Parser
from ctxtui.ledger.profile import CallProfile, Profile
from ctxtui.profiler import Profiler, Scenario
from ctxtui.transcript import Thread, Transcript
from ctxtui.units import parse_tokens

File = str | PathLike[str]


def load(
    source: File | Mapping[str, Any] | Sequence[Any],
    model: str | None = None,
    window: int | str | None = None,
    reserve: int | str | None = None,
    policy: str | None = None,
    *,
    tokenizer: str | None = None,
    system: File | None = None,
    tools: File | None = None,
    docs: Sequence[File] = (),
    message: str | None = None,
    split: str | None = None,
    conversation: int = 1,
    format: str | None = None,
    bare: bool = False,
    offline: bool = False,
) -> Profile:
    """Profile a file, a request body or a list of messages. The options are the command line's.

    Raises CtxtuiError, with the cause and the fix, for input that cannot be read.
    """
    additions = read_additions(
        Path(system) if system else None, Path(tools) if tools else None, [Path(doc) for doc in docs], message, split
    )
    if isinstance(source, str | PathLike):
        path = Path(source)
        parser = Parser(str(path), path, additions, format)
        with opened(path) as file:
            for data in chunks(file):
                parser.feed(data)
        parser.finish()
    else:
        parser = Parser("request", None, additions, format)
        parser.feed_value(dict(source) if isinstance(source, Mapping) else list(source))
    transcript = parser.transcript()
    sizes = [None if size is None else parse_tokens(size) for size in (window, reserve)]
    scenario = Scenario(model, tokenizer, sizes[0], sizes[1], policy, bare, offline)
    return Profiler().profile(transcript, pick_conversation(transcript, conversation), scenario)


def pick_conversation(transcript: Transcript, number: int) -> Thread:
    count = len(transcript.conversations)
    if count == 0:
        raise CtxtuiError(f"{transcript.name}: there are no messages in it.")
    if not 1 <= number <= count:
        raise CtxtuiError(f"{transcript.name}: there is no conversation {number}. Choose from 1 to {count}.")
    return transcript.conversations[number - 1]


def pick_call(profile: Profile, number: int | None) -> CallProfile:
    if not profile.calls:
        raise CtxtuiError(f"{profile.source.name}: there are no messages in it.")
    if number is not None and not 1 <= number <= len(profile.calls):
        raise CtxtuiError(f"{profile.source.name}: there is no call {number}. Choose from 1 to {len(profile.calls)}.")
    return profile.calls[-1 if number is None else number - 1]
