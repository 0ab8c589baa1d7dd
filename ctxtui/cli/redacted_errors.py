"""Takes the paths and quotations out of an error's message, for `--redact`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ctxtui.errors import CtxtuiError, InputError

HIDDEN = "file"
# A quotation that was cut short has no closing mark.
QUOTATION = r"""(?s)(?<!\w)(['"])(?:.*\1|.*)"""
# A path can hold spaces, so it is taken to run to the next colon or the end of its sentence.
PATH = r"(?s)\S*[/\\].*?(?=:[ \d]|\. [A-Z]\w* |\.?$)"
EXTENSIONS = "jsonl?|toml|ya?ml|txt|md|log|csv|har|traj|db|gz|zst|gguf|tiktoken|jinja|cast|gif|svg"
FILE_NAME = rf"(?<!\S)(?!(?:tokenizer|config)\.json|models\.toml)\S+\.(?:{EXTENSIONS})\b"
STRAY_ARGUMENTS = r"(?s)(?<=^unrecognized arguments: ).*(?=\. See )"


def redacted_message(error: CtxtuiError, arguments: Iterable[object]) -> str:
    """`arguments` are the command line's. A path may also have come from a file, or from a search of the disk."""
    if isinstance(error, InputError) and error.file:
        error = InputError(error.cause, error.line, error.column, HIDDEN)
    message = str(error)
    for path in sorted(_paths_in(arguments), key=len, reverse=True):
        message = re.sub(rf"(?<![\w-]){re.escape(path)}(?![\w-])", HIDDEN, message)
    for pattern, replacement in ((STRAY_ARGUMENTS, "…"), (QUOTATION, "…"), (PATH, HIDDEN), (FILE_NAME, HIDDEN)):
        message = re.sub(pattern, replacement, message)
    return message


def _paths_in(arguments: Iterable[object]) -> set[str]:
    """Those that look like a path or name a file, as typed and as a message may spell them or their folders."""
    paths = set()
    for argument in arguments:
        is_path = isinstance(argument, str) and (re.search(r"[/\\]|\.[A-Za-z]", argument) or os.path.lexists(argument))
        if is_path or isinstance(argument, Path):
            path = Path(str(argument))
            paths |= {str(argument), str(path), str(path.parent)}
    return paths - {".", "/", ""}
