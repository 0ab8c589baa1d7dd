"""Renders a chat template, which is untrusted code, in a subprocess with limits on its time, memory and output."""

import atexit
import os
import pickle
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any

from ctxtui.errors import CtxtuiError

# Each limit grows with what the template is given.
BASE_FUEL = 2_000_000
MOST_FUEL = 200_000_000
BASE_MEMORY = 1 << 30
BASE_CHARACTERS = 1_000_000
BASE_SECONDS = 10
# These tags mark the assistant's text for training, and print nothing.
GENERATION = r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})"

WrappedJson = tuple[Any, str, str]
"""A value in the context, and what to put before and after the JSON that the template makes of it."""

_lock = Lock()
_renderers: dict[int, Popen[bytes]] = {}
"""The subprocess, by the id of the process that started it: a forked copy must not share its pipes."""


class TemplateRefusal(CtxtuiError):
    """The template does not take these messages."""


def render(source: str, context: Mapping[str, Any], items: int, wrapped: Sequence[WrappedJson] = ()) -> str:
    """Render a template, or raise `TemplateRefusal`. `items` is the number of messages and tools."""
    try:
        given = pickle.dumps({"source": _without_generation_tags(source), "context": context, "wrapped": wrapped})
    except (pickle.PicklingError, TypeError, AttributeError):
        raise CtxtuiError("the request holds a value that is not JSON") from None
    size = len(given)
    # Some templates look through all the later messages for each one. Copying text uses fuel too.
    fuel = min(MOST_FUEL, BASE_FUEL + 20_000 * items + 10 * items**2) + 2 * size
    memory, seconds = BASE_MEMORY + 32 * size, BASE_SECONDS + fuel // 4_000_000 + size // 1_000_000
    characters = BASE_CHARACTERS + 10_000 * items + 16 * size
    status, text = _run(given, {"fuel": fuel, "characters": characters, "memory": memory, "seconds": seconds})
    faults = {
        "OutOfFuel": f"does not finish within its limit of {fuel:,} steps",
        "TooLong": f"writes more than its limit of {characters:,} characters",
        "Stopped": f"stopped, or went past its limit of {memory >> 20:,} MB or {seconds} s",
        "SyntaxError": f"has an error on {text[:200]}",
    }
    if status in faults:
        raise CtxtuiError(f"its chat template {faults[status]}")
    if status != "Rendered":
        raise TemplateRefusal(text)
    return text


def _run(given: bytes, limits: Mapping[str, int]) -> tuple[str, str]:
    with _lock:
        renderer = _renderers.get(os.getpid()) or _renderers.setdefault(os.getpid(), _start())
        assert renderer.stdin and renderer.stdout
        outcome = None
        try:
            renderer.stdin.writelines([given, pickle.dumps(limits)])
            renderer.stdin.flush()
            outcome = pickle.load(renderer.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            pass
        finally:
            if outcome is None:
                _stop()
    return outcome or ("Stopped", "")


def _start() -> Popen[bytes]:
    command = [sys.executable, "-P", "-S", str(Path(__file__).with_name("renderer.py"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)


@atexit.register
def _stop() -> None:
    if renderer := _renderers.pop(os.getpid(), None):
        with suppress(OSError), renderer:
            renderer.kill()


@lru_cache(maxsize=4)
def _without_generation_tags(source: str) -> str:
    return re.sub(GENERATION, lambda tag: f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}", source)
