"""Tells paths and hub ids from other names."""

import os
import re
from pathlib import Path

HUB_PREFIX = "hf:"


def existing_path(name: str) -> Path | None:
    # Unlike Path's methods, these take any text: a name too long for a file, or with a null in it.
    path = os.path.expanduser(name) if "\0" not in name else ""  # noqa: PTH111
    return Path(path) if os.path.exists(path) else None  # noqa: PTH110


def is_path(name: str) -> bool:
    """Whether it can only have been meant as one."""
    return name.startswith(("/", ".", "~")) or "\\" in name or name.endswith((".gguf", ".json", ".tiktoken", "/"))


def is_hub_id(name: str) -> bool:
    return name.startswith(HUB_PREFIX) or re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", name) is not None
