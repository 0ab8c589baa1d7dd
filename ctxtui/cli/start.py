"""The entry point: it starts the slowest work before it imports the rest, and handles Ctrl-C and our own bugs."""

import gc
import os
import re
import signal
import sys
from contextlib import suppress

COUNTING_COMMANDS = ("report", "count", "cost", "find", "fields", "fit", "check", "diff")
OPTIONS_WITHOUT_DEFAULT_VOCABULARY = ("-m", "--model", "--tokenizer", "-h", "--help")
# A file whose start names such a model is counted with another vocabulary.
OTHER_MODEL = rb'"model(?:Id|ID)?": ?"(?:[\w.-]+[/.])?(?i:claude|gem|llama|qwen|mistral|deepseek|glm|kimi)'
HEAD_BYTES = 100_000
BUG_STATUS = 70
INTERRUPTED_STATUS = 130


def run() -> None:
    try:
        signal.signal(signal.SIGINT, _on_interrupt)
        status = _run(sys.argv[1:])
        signal.signal(signal.SIGINT, _exit_interrupted)
    except SystemExit:
        raise
    except BaseException as error:
        # Python and libraries may wrap a KeyboardInterrupt in another exception.
        if isinstance(error, KeyboardInterrupt) or signal.getsignal(signal.SIGINT) is _exit_interrupted:
            _exit_interrupted()
        _report_bug(error)
        status = BUG_STATUS
    # Freeing the modules and a transcript's objects one by one would take a tenth of a short command's time.
    if sys.argv[1:2] and sys.argv[1] in COUNTING_COMMANDS:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)


def _run(words: list[str]) -> int:
    is_counting = bool(words) and words[0] in COUNTING_COMMANDS
    # A transcript is millions of objects with no cycles, which the garbage collector would scan over and over.
    # The app collects more often, since a long pause would show as a dropped frame.
    gc.set_threshold(2_000_000 if is_counting else 5_000, 1, 40_000)
    if (is_counting or words[:1] == ["record"]) and not any(map(_points_to_another_vocabulary, words[1:])):
        from ctxtui.models.tokenizers.builtin import builtin_tokenizer

        # Most files need this vocabulary. It loads on another core while the rest is imported and parsed.
        builtin_tokenizer("o200k_base")
    from ctxtui.cli.main import main

    return main(words)


def _points_to_another_vocabulary(word: str) -> bool:
    """A wrong answer only costs time. This module imports no pathlib, so that the vocabulary starts to load sooner."""
    if word.startswith(OPTIONS_WITHOUT_DEFAULT_VOCABULARY):
        return True
    if not word.endswith((".json", ".jsonl")) or not os.path.isfile(word):  # noqa: PTH113
        return False
    with suppress(OSError), open(word, "rb") as file:  # noqa: PTH123
        return bool(re.search(OTHER_MODEL, file.read(HEAD_BYTES)))
    return False


def _on_interrupt(*_: object) -> None:
    """The first Ctrl-C unwinds the stack, so that half-written files are removed. A second one exits at once."""
    signal.signal(signal.SIGINT, _exit_interrupted)
    # Python would print and ignore an interrupt that lands in a finalizer, as in the middle of an import.
    sys.unraisablehook = _exit_interrupted
    raise KeyboardInterrupt


def _exit_interrupted(*_: object) -> None:
    """Exit without waiting for other threads, such as a download's."""
    os._exit(INTERRUPTED_STATUS)


def _report_bug(error: BaseException) -> None:
    """Give the exception's type and place, and not its message, which may quote the transcript."""
    import traceback
    from pathlib import Path

    package = Path(__file__).parents[1]
    places = [
        f"{Path(frame.filename).relative_to(package.parent).as_posix()}:{frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_relative_to(package)
    ]
    place = places[-1]
    message = f"ctxtui: this is a bug in ctxtui, not in your file: {type(error).__name__} at {place}. Please report it."
    if not os.environ.get("CTXTUI_TRACEBACK"):
        message += "\nSet CTXTUI_TRACEBACK=1 for the traceback, which may quote your file unless you add --redact."
    elif "--redact" in sys.argv:
        print(*places, sep="\n", file=sys.stderr)
    else:
        traceback.print_exception(error)
    print(message, file=sys.stderr)
