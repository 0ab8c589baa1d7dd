"""opencode's base URLs, which its settings hold. These connect to nothing."""

import json
from pathlib import Path

import pytest

from tests.capturing.test_clients import destination, launched, write

VARIABLE = "OPENCODE_CONFIG_CONTENT"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")


def settings(**urls):
    return json.dumps({"provider": {name: {"options": {"baseURL": url, "timeout": 5}} for name, url in urls.items()}})


def upstreams(launch):
    providers = json.loads(launch.changes.get(VARIABLE, "{}")).get("provider", {})
    return {name: destination(launch, each["options"]["baseURL"]) for name, each in providers.items()}


def test_each_base_url_in_its_files_or_its_variable_becomes_an_upstream():
    commented = (
        "// Mine\n" + settings(local="http://localhost:8080/v1", work="https://old.example")[:-1] + ", /* } */ }"
    )
    write(Path.home() / ".config/opencode/opencode.jsonc", commented)
    write("opencode.json", settings(anthropic="{env:ANTHROPIC_BASE_URL}/v1"))
    write("../opencode.json", settings(outside="https://unused.example"))
    given = {VARIABLE: settings(work="https://work.example/v1"), "ANTHROPIC_BASE_URL": "https://gateway.example"}
    launch = launched("opencode", **given)
    assert upstreams(launch) == {
        "local": "http://localhost:8080/v1",
        "work": "https://work.example/v1",
        "anthropic": "https://gateway.example/v1",
    }
    assert json.loads(launch.changes[VARIABLE])["provider"]["work"]["options"]["timeout"] == 5 and not launch.notes


@pytest.mark.parametrize("text", [settings(work="https://other.example"), '{"provider": ', '{"provider": 3}'])
def test_an_address_that_is_in_doubt_is_left_alone(text):
    write(Path.home() / ".config/opencode/opencode.json", settings(work="https://work.example"))
    write(".opencode/opencode.json", text)
    launch = launched("opencode")
    assert upstreams(launch) == {} and "not recorded" in launch.notes[0]
