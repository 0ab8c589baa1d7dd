import os

import pytest

from ctxtui.capturing.clients import APIS, CODE_ASSIST
from tests.capturing.mock import KEY, Upstream


@pytest.fixture(autouse=True)
def upstream(monkeypatch, tmp_path):
    """Every API's address is this mock, so no test can reach a default upstream."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "AZURE_", "TMUX")):
            monkeypatch.delenv(name)
    with Upstream() as server:
        for api in (*APIS, CODE_ASSIST):
            monkeypatch.delenv(api.variable, raising=False)
            if api.default:
                monkeypatch.setenv(api.variable, server.url + ("/v1" if api.name == "openai" else ""))
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
            monkeypatch.setenv(name, KEY)
        yield server
