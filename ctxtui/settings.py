"""The user's config folder, and `state.toml` in it, which remembers the theme."""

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
    """Save the theme, replacing the file atomically. Returns False if it could not be saved."""
    draft = None
    try:
        file = config_folder() / "state.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_text(f"theme = {json.dumps(name, ensure_ascii=False)}\n", "utf-8")
        draft.replace(file)
    except (OSError, RuntimeError):
        if draft:
            with suppress(OSError):
                draft.unlink()
        return False
    return True
