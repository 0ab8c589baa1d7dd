"""A process that renders chat templates. It is run as a file, and imports nothing of ours so that it starts at once.

The fuel for a long conversation would pay for gigabytes of text, and only a process can be held to a size and a time.
"""

import faulthandler
import json
import pickle
import sys
from datetime import datetime
from typing import Any

import minijinja

JSON_OPTIONS = ("ensure_ascii", "indent", "separators", "sort_keys")


def serve() -> None:
    while True:
        job = pickle.load(sys.stdin.buffer)
        _limit_memory(job.pop("memory"))
        # Its watchdog needs no lock that a busy template could hold.
        faulthandler.dump_traceback_later(job.pop("seconds"), exit=True)
        outcome = _outcome(**job)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(outcome, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _outcome(
    source: str, context: dict[str, Any], wrapped: list[tuple[Any, str, str]], fuel: int, characters: int
) -> tuple[str, str]:
    """How it ended, and the prompt or the cause."""
    around = {id(value): ends for value, *ends in wrapped}

    def tojson(value: Any, *given: Any, **options: Any) -> str:
        style = {"ensure_ascii": False, "default": str, **dict(zip(JSON_OPTIONS, given, strict=False)), **options}
        return json.dumps(value, **style).join(around.get(id(value), ("", "")))

    environment = minijinja.Environment(
        fuel=fuel,
        filters={"tojson": tojson},
        tests={"iterable": _is_iterable, "sequence": _is_iterable},
        globals={"raise_exception": _refuse, "strftime_now": lambda shape: datetime.now().strftime(shape)},
        trim_blocks=True,
        lstrip_blocks=True,
        debug=False,
    )
    try:
        prompt = environment.render_str(source, "chat template", **context)
    except minijinja.TemplateError as error:
        return error.kind, f"line {error.line}: {error.detail or error.message}"[:200]
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        return "Refused", str(error)[:200]
    return ("Rendered", prompt) if len(prompt) <= characters else ("TooLong", "")


def _limit_memory(size: int) -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _refuse(message: Any = "") -> None:
    raise ValueError(str(message))


def _is_iterable(value: Any) -> bool:
    """Jinja's answer. minijinja counts none as iterable, and no string or mapping as a sequence."""
    return hasattr(value, "__iter__")


if __name__ == "__main__":
    serve()
