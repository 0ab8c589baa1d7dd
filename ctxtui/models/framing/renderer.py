"""The subprocess that renders chat templates. It is run as a file, and imports nothing of ours so that it starts fast.

The fuel for a long conversation would allow gigabytes of output. Only a process can be limited in memory and time.
"""

import faulthandler
import json
import pickle
import sys
from datetime import datetime
from typing import Any

import minijinja

JSON_OPTIONS = ("ensure_ascii", "indent", "separators", "sort_keys")


def serve_one_job() -> None:
    job = pickle.load(sys.stdin.buffer) | pickle.load(sys.stdin.buffer)
    _limit_memory(job.pop("memory"))
    # faulthandler's watchdog does not need the GIL, which a busy template could hold.
    faulthandler.dump_traceback_later(job.pop("seconds"), exit=True)
    outcome = _render(**job)
    faulthandler.cancel_dump_traceback_later()
    pickle.dump(outcome, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _render(
    source: str, context: dict[str, Any], wrapped: list[tuple[Any, str, str]], fuel: int, characters: int
) -> tuple[str, str]:
    """A status, and the prompt or the cause of the failure."""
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
    """As Jinja tests it. minijinja takes `none` as iterable, and no string or mapping as a sequence."""
    return hasattr(value, "__iter__")


if __name__ == "__main__":
    while True:
        serve_one_job()
