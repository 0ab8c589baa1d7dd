"""A model from its small files on the Hugging Face Hub. The weights are never downloaded."""

from pathlib import Path

from ctxtui.errors import CtxtuiError
from ctxtui.models.hub_files import hub_file
from ctxtui.models.model import Model
from ctxtui.models.paths import HUB_PREFIX
from ctxtui.models.sources.folder import model_from_files


def hub_model(name: str, offline: bool) -> Model:
    repository = name.removeprefix(HUB_PREFIX)
    if hub_file(repository, "config.json", offline) is None:
        fix = "Check the spelling. For GGUF files, download one and give its path."
        raise CtxtuiError(f"{repository} is not on the hub, or has no config.json. {fix}")
    failures: list[CtxtuiError] = []

    def find_file(file: str) -> Path | None:
        # A template can be in any of several files, and the cache does not always record which are absent.
        # So a failure counts only if no template is found.
        try:
            return hub_file(repository, file, offline or bool(failures))
        except CtxtuiError as error:
            failures.append(error)
            if file == "tokenizer_config.json":
                raise
            return None

    model = model_from_files(repository, repository if "/" in repository else name, find_file)
    if failures and model.template is None:
        raise failures[0]
    return model
