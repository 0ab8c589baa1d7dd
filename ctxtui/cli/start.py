"""The entry point. It imports next to nothing until the slowest work is under way."""

import gc
import sys

COUNTING = ("report", "count", "find", "fit", "check", "diff")
OTHER_VOCABULARY = ("-m", "--model", "--tokenizer", "-h", "--help")


def run() -> None:
    words = sys.argv[1:]
    counting = bool(words) and words[0] in COUNTING
    # A transcript is millions of objects with no cycles, which the collector would scan over and over.
    # The app collects more often, since a long pause would show as a dropped frame.
    gc.set_threshold(2_000_000 if counting else 5_000, 1, 40_000)
    if counting and not any(word.startswith(OTHER_VOCABULARY) for word in words):
        from ctxtui.models.tokenizers.builtin import builtin_tokenizer

        # Most files need this vocabulary. It gets ready on another core while the rest is imported and parsed.
        builtin_tokenizer("o200k_base")
    from ctxtui.cli.main import main

    status = main(words)
    # Taking those objects apart one by one would be the slowest thing that a short command does.
    gc.freeze()
    sys.exit(status)
