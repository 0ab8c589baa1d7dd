"""The folders of themes and samples."""

from pathlib import Path


def bundled(folder: str) -> Path:
    """A wheel holds the folder inside the package, a checkout beside it."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
