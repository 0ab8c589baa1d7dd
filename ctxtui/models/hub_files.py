"""Finds a file of the Hugging Face Hub in its library's cache, and downloads it on first use."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

from ctxtui.errors import CtxtuiError
from ctxtui.models.paths import HUB_PREFIX


def hub_tokenizer(name: str, offline: bool) -> Path:
    path = hub_file(name.removeprefix(HUB_PREFIX), "tokenizer.json", offline)
    if path is None:
        raise CtxtuiError(f"{name} is not on the hub, or has no tokenizer.json. Name a vocabulary with --tokenizer.")
    return path


def hub_file(repository: str, name: str, offline: bool) -> Path | None:
    """A file's path in the cache. None if the repository has no such file."""
    # The cache's layout is documented. The library's own look-up imports its HTTP client, which takes 90 ms.
    folder = Path(constants.HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))
    with suppress(OSError, ValueError):
        commit = (folder / "refs" / "main").read_text("ascii")
        if (folder / ".no_exist" / commit / name).is_file():
            return None
        if (path := folder / "snapshots" / commit / name).is_file():
            return path
    if offline or constants.HF_HUB_OFFLINE:
        fix = "Run once without --offline."
        raise CtxtuiError(f"{repository} is not downloaded, and the network is not to be used. {fix}")
    from ctxtui.models.hub_downloads import downloaded

    return downloaded(repository, name)
