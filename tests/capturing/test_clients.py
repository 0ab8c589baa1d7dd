"""Where each client is pointed. These read the routing table, and connect to nothing."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ctxtui.capturing.clients import Launch
from ctxtui.capturing.routes import Routes, upstream_at

OWN = "http://127.0.0.1:1/secret"


def launched(*command, upstream=None, **environment):
    return Launch(Routes(1, "/secret"), command, environment, upstream)


def destination(launch, address, path="", headers=()):
    """Where a request to the proxy's address, with `path` after it, would go."""
    return launch.routes.find(urlsplit(address).path + path, headers).url


def destinations(launch):
    return {name: destination(launch, url) for name, url in launch.changes.items() if url.startswith(OWN)}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_the_defaults_are_the_providers():
    assert destinations(launched("python")) == {
        "OPENAI_BASE_URL": "https://api.openai.com/v1",
        "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
        "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
        "OLLAMA_HOST": "http://127.0.0.1:11434",
    }


@pytest.mark.parametrize("path", ["/v1/messages", "/messages"])
def test_anthropics_default_serves_clients_with_either_idea_of_its_base(path):
    launch = launched("node")
    assert destination(launch, launch.changes["ANTHROPIC_BASE_URL"], path) == "https://api.anthropic.com/v1/messages"


def test_an_address_that_is_set_is_the_upstream_and_keeps_its_shape():
    launch = launched("python", ANTHROPIC_BASE_URL="https://ada:pw@gateway.example/v1/?team=1", OPENAI_BASE_URL="")
    assert launch.changes["ANTHROPIC_BASE_URL"] == "http://ada:pw@127.0.0.1:1/secret/anthropic/v1/?team=1"
    assert destination(launch, f"{OWN}/anthropic/v1", "/v1/messages") == "https://gateway.example/v1/v1/messages"
    assert destinations(launch)["OPENAI_BASE_URL"] == "https://api.openai.com/v1"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://0.0.0.0:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("[::1]", "http://[::1]:11434"),
        ("box.example:9/llm", "http://box.example:9/llm"),
        ("https://box.example", "https://box.example"),
    ],
)
def test_ollamas_host_may_be_short(host, url):
    assert destinations(launched("python", OLLAMA_HOST=host))["OLLAMA_HOST"] == url


@pytest.mark.parametrize("upstream", ["http://box.example:8080", "http://box.example:8080/v1/"])
def test_an_upstream_takes_every_api_with_or_without_its_version(upstream):
    found = destinations(launched("python", upstream=upstream, OPENAI_BASE_URL="https://other.example"))
    assert found.pop("OPENAI_BASE_URL") == "http://box.example:8080/v1"
    assert set(found.values()) == {"http://box.example:8080"}


def test_a_default_never_overrides_another_variable_for_the_same_address():
    found = destinations(launched("python", OPENAI_API_BASE="https://gateway.example/v1"))
    assert (found["OPENAI_API_BASE"], "OPENAI_BASE_URL" in found) == ("https://gateway.example/v1", False)


@pytest.mark.parametrize("file", [".env", "app/.env.local"])
def test_a_default_never_overrides_a_dotenv_file(file):
    write(file, "# ANTHROPIC_BASE_URL=x\nOLLAMA_HOST=\nexport OPENAI_BASE_URL='https://gateway.example/hidden'\n")
    launch = launched("python", "app/main.py")
    assert set(launch.changes) == {"ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"}
    (note,) = launch.notes
    assert f"{file} sets OPENAI_BASE_URL" in note and "hidden" not in note


@pytest.mark.parametrize("url", ["unix:///tmp/hidden", "hidden.example/v1", "http://hidden:port", "http://[hidden"])
def test_an_address_that_cannot_be_served_is_left_alone(url):
    launch = launched("python", OPENAI_BASE_URL=url)
    assert "OPENAI_BASE_URL" not in launch.changes
    assert "OPENAI_BASE_URL is not an address" in launch.notes[0] and "hidden" not in launch.notes[0]


def test_a_socks_proxy_is_not_gone_around(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.example:1080")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    launch = launched("python")
    assert (set(launch.changes), "SOCKS" in launch.notes[0]) == ({"OLLAMA_HOST"}, True)


def test_no_proxy_is_kept(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", ".inside.example, 192.0.2.0/24")
    hosts = ("api.inside.example", "192.0.2.7:8443", "outside.example")
    assert [upstream_at(f"https://{host}").proxy for host in hosts] == [None, None, "http://proxy.example:3128"]
    changes = launched("python", HTTPS_PROXY="proxy.example:3128", NO_PROXY=".inside.example").changes
    assert changes["NO_PROXY"] == changes["no_proxy"] == ".inside.example,127.0.0.1"


def test_claude_keeps_its_tool_search_and_the_address_in_its_settings(scratch_home):
    assert launched("claude").changes == {"ANTHROPIC_BASE_URL": f"{OWN}/anthropic", "ENABLE_TOOL_SEARCH": "true"}
    settings = json.dumps({"env": {"ANTHROPIC_BASE_URL": "https://gateway.example"}})
    write(scratch_home / ".claude/settings.json", settings)
    launch = launched("/opt/claude", "-p", "hi")
    assert launch.command[1::2] == ["--settings", "-p"]
    assert destination(launch, json.loads(launch.command[2])["env"]["ANTHROPIC_BASE_URL"]) == "https://gateway.example"
    assert "ENABLE_TOOL_SEARCH" not in launch.changes
    write(".claude/settings.json", settings)
    assert (launched("claude").command, launched("claude").changes) == (["claude"], {})


def test_codex_goes_where_its_login_does():
    launch = launched("codex", "exec", "hi")
    assert launch.command == ["codex", "-c", f'openai_base_url="{OWN}/codex/v1"', "exec", "hi"]
    assert [destination(launch, f"{OWN}/codex/v1", "/responses", each) for each in ((), ["chatgpt-account-id"])] == [
        "https://api.openai.com/v1/responses",
        "https://chatgpt.com/backend-api/codex/responses",
    ]


def test_codex_keeps_the_address_that_it_was_given(scratch_home):
    launch = launched("codex", "exec", "-c", 'openai_base_url="https://one.example/v1"')
    assert launch.command == ["codex", "exec", "-c", f'openai_base_url="{OWN}/codex/v1"']
    assert destination(launch, f"{OWN}/codex/v1", headers=["chatgpt-account-id"]) == "https://one.example/v1"
    config = 'model_provider = "own"\n[model_providers.own]\nbase_url = "https://two.example/api"'
    write(scratch_home / ".codex/config.toml", config)
    launch = launched("codex")
    assert launch.command == ["codex", "-c", f'model_providers.own.base_url="{OWN}/codex/api"']
    assert destination(launch, f"{OWN}/codex/api") == "https://two.example/api"


def test_gemini_is_not_given_an_address_that_would_stop_it(scratch_home):
    launch = launched("gemini", GEMINI_API_KEY="made-up")
    assert ("GOOGLE_GEMINI_BASE_URL" in launch.changes, "/auth" in launch.notes[0]) == (False, True)
    write(scratch_home / ".gemini/settings.json", '{"security": {"auth": {"selectedType": "gemini-api-key"}}} // mine')
    assert destinations(launched("gemini"))["GOOGLE_GEMINI_BASE_URL"] == "https://generativelanguage.googleapis.com"


def test_geminis_google_login_is_routed_and_qwens_own_default_is_left():
    assert destinations(launched("gemini"))["CODE_ASSIST_ENDPOINT"] == "https://cloudcode-pa.googleapis.com"
    assert launched("qwen").changes == {}
