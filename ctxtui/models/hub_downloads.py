"""Downloads files from the Hugging Face Hub, through its library's cache, and reports the progress."""

import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, Self

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

from ctxtui.errors import CtxtuiError
from ctxtui.progress import Progress, report_progress

# The library's retries, hints and warnings would be printed over the app's screen. Its failures still raise.
logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", module="huggingface_hub")
# It reports progress once a chunk, and its own chunk of 10 MB holds most tokenizers whole.
constants.DOWNLOAD_CHUNK_SIZE = 256 << 10


class DownloadProgress:
    """Takes the place of huggingface_hub's tqdm class, and reports a download's progress without drawing it."""

    def __init__(self, name: str) -> None:
        self.total: int | None = None
        self._name = name
        self._written = self._received = 0
        # Xet storage calls back on a thread of its own, which has no progress listener.
        self._context = copy_context()

    def __call__(self, *, total: int | None = None, initial: int = 0, **_style: object) -> Self:
        """The library calls this to make a bar."""
        self.total, self._written = total, initial
        self.report()
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., None]:
        """The rest of tqdm's methods only change how a bar looks."""
        return lambda *_args, **_options: None

    def update(self, size: int) -> None:
        self._written += size
        self.report()

    def update_transfer(self, size: int) -> None:
        """Xet storage receives bytes well before it writes them."""
        self._received += size
        if self._received > self._written:
            self.report()

    def report(self) -> None:
        done = max(self._written, self._received)
        progress = Progress("downloading", min(done, self.total or done), self.total, self._name)
        self._context.copy().run(report_progress, progress)


def downloaded(repository: str, name: str) -> Path | None:
    """The file's path in the cache. None if the repository has no such file."""
    try:
        return _download(repository, name)
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, errors.HfHubHTTPError) else error
        absent = isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404
        if absent and not isinstance(cause, errors.RepositoryNotFoundError):
            return None
        raise CtxtuiError(f"{repository} {_explain(cause)}") from None


def _download(repository: str, name: str) -> Path:
    progress: Any = DownloadProgress(f"{repository}/{name}")
    progress.report()
    # A download retries an unreachable hub for half a minute. This request fails at once.
    with suppress(errors.HfHubHTTPError):
        get_hf_file_metadata(hf_hub_url(repository, name))
    return Path(hf_hub_download(repository, name, tqdm_class=progress))


def _explain(error: BaseException) -> str:
    if isinstance(error, errors.GatedRepoError):
        return "is gated. Accept its terms on its page at huggingface.co, then run: hf auth login."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return "is not on the hub. Check the spelling; for a private model, run: hf auth login."
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        fix = "Check the spelling and your access (hf auth login)" if status < 429 else "Try again later"
        return f"was refused by the hub (HTTP {status}). {fix}."
    if isinstance(error, OSError) and error.filename:
        return f"cannot be cached in {error.filename}: {error.strerror}. Set HF_HOME to another folder."
    return "cannot be fetched: the hub is unreachable. Check the network, or give a folder that holds the model."
