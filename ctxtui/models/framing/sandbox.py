"""Runs a chat template, which is a stranger's code, with what transformers would give it and a limit on its work."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

import minijinja

from ctxtui.errors import CtxtuiError
from ctxtui.models.framing.chat import to_json

BASE_FUEL = 2_000_000
MOST_FUEL = 200_000_000
# These tags mark the assistant's text for training, and print nothing.
GENERATION = r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})"
JSON_OPTIONS = ("ensure_ascii", "indent", "separators", "sort_keys")


class Refusal(CtxtuiError):
    """The template does not take these messages."""


def render(source: str, context: Mapping[str, Any], items: int, wrap: Callable[[Any, str], str] | None = None) -> str:
    """`items` is the number of messages and tools. `wrap` may change the JSON that the template makes of a value."""

    def tojson(value: Any, *given: Any, **options: Any) -> str:
        text = to_json(value, **dict(zip(JSON_OPTIONS, given, strict=False)), **options)
        return wrap(value, text) if wrap else text

    environment = minijinja.Environment(
        # Some templates look through all the later messages for each one.
        fuel=min(MOST_FUEL, BASE_FUEL + 20_000 * items + 10 * items**2),
        filters={"tojson": tojson},
        tests={"iterable": _is_iterable, "sequence": _is_iterable},
        globals={"raise_exception": _refuse, "strftime_now": lambda shape: datetime.now().strftime(shape)},
        trim_blocks=True,
        lstrip_blocks=True,
        debug=False,
    )
    try:
        return environment.render_str(_standard(source), "chat template", **context)
    except minijinja.TemplateError as error:
        if error.kind == "OutOfFuel":
            raise CtxtuiError("its chat template does not finish within its limit") from None
        cause = f"line {error.line}: {error.detail or error.message}"[:200]
        if error.kind == "SyntaxError":
            raise CtxtuiError(f"its chat template has an error on {cause}") from None
        raise Refusal(cause) from None
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise Refusal(str(error)[:200]) from None


def _refuse(message: Any = "") -> None:
    raise Refusal(str(message)[:200])


def _is_iterable(value: Any) -> bool:
    """Jinja's answer. minijinja counts none as iterable, and no string or mapping as a sequence."""
    return hasattr(value, "__iter__")


@lru_cache(maxsize=4)
def _standard(source: str) -> str:
    return re.sub(GENERATION, lambda tag: f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}", source)
