"""A model's small files from the Hugging Face Hub. The weights are never fetched."""

import logging
from functools import partial
from pathlib import Path

from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache

from ctxtui.errors import CtxtuiError
from ctxtui.models.model import Model
from ctxtui.models.sources.folder import described_model
from ctxtui.models.sources.paths import HUB_PREFIX

# It would print each retry and hint over our own message.
logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


def hub_model(name: str, offline: bool) -> Model:
    repository = name.removeprefix(HUB_PREFIX)
    if _file(repository, offline, "config.json") is None:
        raise CtxtuiError(
            f"{repository} has no config.json on the hub. If it is GGUF files, download one and give its path."
        )
    return described_model(repository, repository if "/" in repository else name, partial(_file, repository, offline))


def hub_tokenizer(name: str, offline: bool) -> Path:
    path = _file(name.removeprefix(HUB_PREFIX), offline, "tokenizer.json")
    if path is None:
        raise CtxtuiError(f"{name} has no tokenizer.json on the hub. Name a vocabulary with --tokenizer.")
    return path


def _file(repository: str, offline: bool, name: str) -> Path | None:
    """The cache answers first, for missing files too, so that only the first use waits for the network."""
    try:
        cached = try_to_load_from_cache(repository, name)
        if cached is not None:
            return Path(cached) if isinstance(cached, str) else None
        if not (offline or constants.HF_HUB_OFFLINE):
            return Path(hf_hub_download(repository, name))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:
        raise CtxtuiError(f"{repository} {_failure(error)}") from None
    # Other programs fill the cache too, and record no absence of a file that they never asked for.
    if name not in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        return None
    raise CtxtuiError(f"{repository} is not downloaded, and the network is not to be used. Run once without --offline.")


def _failure(error: BaseException) -> str:
    if isinstance(error, errors.GatedRepoError):
        return "is gated. Accept its terms on its page at huggingface.co, then run: hf auth login."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return "is not on the hub. Check the spelling; for a private model, run: hf auth login."
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        fix = "Check the spelling and your access (hf auth login)" if status < 429 else "Try again later"
        return f"was refused by the hub (HTTP {status}). {fix}."
    if isinstance(error.__cause__, errors.HfHubHTTPError):
        return _failure(error.__cause__)
    if isinstance(error, OSError) and error.filename:
        return f"cannot be cached in {error.filename}: {error.strerror}. Set HF_HOME to another folder."
    return "cannot be fetched: the hub is unreachable. Check the network, or give a folder that holds the model."
