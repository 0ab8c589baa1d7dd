"""The user's own folder, and the one thing that the program remembers in it."""

import json
import os
from contextlib import suppress
from pathlib import Path


def config_folder() -> Path:
    from platformdirs import user_config_path

    return user_config_path("ctxtui", appauthor=False)


def remembered_theme() -> str | None:
    """None if there is none, or if the file is damaged: a theme is not worth refusing to start."""
    import tomllib

    try:
        theme = tomllib.loads((config_folder() / "state.toml").read_text("utf-8-sig")).get("theme")
    except (OSError, ValueError, RuntimeError):
        return None
    return theme if isinstance(theme, str) else None


def remember_theme(name: str) -> bool:
    """False if it could not be saved."""
    draft = None
    try:
        file = config_folder() / "state.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_text(f"theme = {json.dumps(name, ensure_ascii=False)}\n", "utf-8")
        draft.replace(file)
    except (OSError, RuntimeError):
        with suppress(OSError):
            draft.unlink() if draft else None
        return False
    return True
