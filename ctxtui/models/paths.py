"""Tells whether the name of a model or tokenizer is a path or a hub id."""

import os
import re
from pathlib import Path

HUB_PREFIX = "hf:"


def existing_path(name: str) -> Path | None:
    # Path's methods raise on a name that is too long for a file. These functions do not.
    path = os.path.expanduser(name) if "\0" not in name else ""  # noqa: PTH111
    return Path(path) if os.path.exists(path) else None  # noqa: PTH110


def is_path(name: str) -> bool:
    """Whether the name is written as a path, even if no such file exists."""
    return name.startswith(("/", ".", "~")) or "\\" in name or name.endswith((".gguf", ".json", ".tiktoken", "/"))


def is_hub_id(name: str) -> bool:
    return name.startswith(HUB_PREFIX) or re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", name) is not None
