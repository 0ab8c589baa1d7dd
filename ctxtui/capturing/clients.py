"""How each SDK and agent is pointed at the proxy. Settings files are read, and never written.

Where an address that the client would use may be hidden from us, its variable is left alone. Those calls then go
unrecorded, which is better than sending them and their key to the wrong host.
"""

import json
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ctxtui.capturing.fallbacks import CODE_SUFFIXES, Project
from ctxtui.capturing.routes import LOOPBACK, Routes
from ctxtui.errors import CtxtuiError


class Api(NamedTuple):
    name: str
    variable: str
    default: str = ""
    """Empty if the variable is redirected only when the user has set it."""
    rivals: tuple[str, ...] = ()
    """Other variables for the same address. Setting `variable` beside one of them would override it in some clients."""
    version: str = ""
    """What the Vercel AI SDK takes to be in the variable, and the provider's own SDK does not."""


OPENAI = Api("openai", "OPENAI_BASE_URL", "https://api.openai.com/v1", ("OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT"))
ANTHROPIC = Api(
    "anthropic", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), "/v1"
)
GEMINI = Api("gemini", "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", ("GEMINI_API_BASE",))
OLLAMA = Api("ollama", "OLLAMA_HOST", "http://127.0.0.1:11434", ("OLLAMA_API_BASE",))
CODE_ASSIST = Api("code-assist", "CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com")
APIS = (
    OPENAI,
    ANTHROPIC,
    GEMINI,
    OLLAMA,
    Api("vertex", "GOOGLE_VERTEX_BASE_URL"),
    Api("vertex-anthropic", "ANTHROPIC_VERTEX_BASE_URL"),
    Api("foundry", "ANTHROPIC_FOUNDRY_BASE_URL"),
    Api("copilot", "COPILOT_PROVIDER_BASE_URL"),
)
CHATGPT_LOGIN = ("chatgpt-account-id", "https://chatgpt.com/backend-api/codex")


class Launch:
    """A command, and the changes to its arguments and environment that send its calls through the proxy."""

    def __init__(
        self, routes: Routes, command: Sequence[str], environment: Mapping[str, str], upstream: str | None = None
    ) -> None:
        self.routes, self.environment, self.upstream = routes, dict(environment), upstream
        self.command = list(command)
        self.changes: dict[str, str] = {}
        self.notes: list[str] = []
        """What will not be recorded, and why."""
        program = Path(command[0] if command else "")
        # A script called claude.py is the user's own.
        agent = None if program.suffix in CODE_SUFFIXES else AGENTS.get(program.stem)
        variables = [name for api in (*APIS, CODE_ASSIST) if api.default for name in (api.variable, *api.rivals)]
        self._project = Project(command, variables, has_code=agent is None)
        (agent or _any_program)(self)
        self._bypass_users_proxy()

    def redirect(self, api: Api, *, reads_dotenv: bool = True) -> None:
        names = (api.variable, *api.rivals)
        given = {name: self.environment[name].strip() for name in names if self.environment.get(name, "").strip()}
        if self.upstream:
            given = dict.fromkeys([*given, api.variable] if api.default else given, self.upstream_for(api))
        for name, url in given.items():
            is_bare_host = name == OLLAMA.variable and "://" not in url
            self.set(name, self.address(api.name, _ollama_url(url) if is_bare_host else url, name))
        if given or not api.default:
            return
        if reads_dotenv and (found := self._project.find_fallback(names, (api.default, api.default + api.version))):
            self.notes.append(f"{found[1]} sets {found[0]}, so those calls are not recorded. Export it to record them.")
        else:
            self.set(api.variable, self.address(api.name, api.default, api.default, version=api.version))

    def upstream_for(self, api: Api) -> str:
        """--upstream, with or without /v1 as this API's clients expect it."""
        parts = urlsplit(self.upstream or "")
        path = parts.path.rstrip("/")
        return parts._replace(path=(path or "/v1") if api is OPENAI else path.removesuffix("/v1")).geturl()

    def address(self, name: str, url: str, setting: str, **options: Any) -> str | None:
        """The proxy's address for `url`. None, with a note on the setting, if the proxy cannot stand in for it."""
        try:
            return self.routes.add(name, url, **options)
        except CtxtuiError as error:
            self.notes.append(f"{setting} {error}. Its calls are not recorded.")
            return None

    def set(self, variable: str, value: str | None) -> None:
        if value is not None:
            self.changes[variable] = value

    def folder(self, variable: str, under_home: str) -> Path:
        return Path(self.environment.get(variable) or Path.home() / under_home)

    def _bypass_users_proxy(self) -> None:
        """The user's proxy cannot reach ours. Ours goes through it instead."""
        named = {name.lower(): value for name, value in sorted(self.environment.items()) if value}
        if named.keys() & {"http_proxy", "https_proxy", "all_proxy"} and named.get("no_proxy") != "*":
            for name in ("no_proxy", "NO_PROXY"):
                hosts = self.environment.get(name) or named.get("no_proxy")
                self.changes[name] = f"{hosts},{LOOPBACK}" if hosts else LOOPBACK


def _any_program(launch: Launch) -> None:
    for api in APIS:
        launch.redirect(api)


def _own_defaults(launch: Launch) -> None:
    """For an agent that reads the usual variables, and has other upstreams when they are not set."""
    for api in APIS:
        launch.redirect(api if launch.upstream else api._replace(default=""))


def _claude(launch: Launch) -> None:
    """`env` in Claude Code's settings overrides the variable, and --settings overrides both."""
    variable = ANTHROPIC.variable
    user = launch.folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
    for file in (Path(".claude/settings.local.json"), Path(".claude/settings.json")):
        # Whether a project's settings are trusted is for Claude Code to ask.
        if file.absolute() != user and _setting(file, json.loads, "env", variable):
            launch.notes.append(f"{file} sets {variable}, so its calls are not recorded. Export it instead.")
            return
    if saved := _setting(user, json.loads, "env", variable):
        launch.environment[variable] = saved
    if not launch.environment.get(variable) and not launch.upstream and "ENABLE_TOOL_SEARCH" not in launch.environment:
        # Some versions turn this off behind any custom address, and send every MCP tool's schema.
        launch.set("ENABLE_TOOL_SEARCH", "true")
    launch.redirect(ANTHROPIC, reads_dotenv=False)
    if saved and variable in launch.changes:
        launch.command[1:1] = ["--settings", json.dumps({"env": {variable: launch.changes[variable]}})]


def _codex(launch: Launch) -> None:
    """Codex takes its address from config.toml or -c, where the last one given wins."""
    config = launch.folder("CODEX_HOME", ".codex") / "config.toml"
    words = launch.command
    given = {
        words[index].partition("=")[0].strip(): index
        for index in range(1, len(words))
        if words[index - 1] in ("-c", "--config")
    }

    def setting(key: str) -> str:
        if key in given:
            return words[given[key]].partition("=")[2].strip("\"' ")
        return _setting(config, tomllib.loads, *key.split("."))

    provider = setting("model_provider") or "openai"
    key = "openai_base_url" if provider == "openai" else f"model_providers.{provider}.base_url"
    if url := launch.upstream_for(OPENAI) if launch.upstream else setting(key):
        address = launch.address("codex", url, key)
    elif provider == "openai":
        address = launch.address("codex", OPENAI.default, OPENAI.default, by_header=CHATGPT_LOGIN)
    else:
        return
    if address and key in given:
        words[given[key]] = f"{key}={json.dumps(address)}"
    elif address:
        words[1:1] = ["-c", f"{key}={json.dumps(address)}"]


def _gemini(launch: Launch) -> None:
    """With no saved way to log in, Gemini CLI takes any address for a gateway's, and exits."""
    _any_program(launch)
    launch.redirect(CODE_ASSIST)
    environment = launch.environment
    files = [folder / ".gemini/settings.json" for folder in (launch.folder("GEMINI_CLI_HOME", ""), Path.cwd())]
    is_saved = any(_setting(file, _json_with_comments, "security", "auth", "selectedType") for file in files)
    is_chosen = "true" in (environment.get("GOOGLE_GENAI_USE_GCA"), environment.get("GOOGLE_GENAI_USE_VERTEXAI"))
    if not (is_saved or is_chosen or launch.upstream or environment.get(GEMINI.variable)):
        launch.changes.pop(GEMINI.variable, None)
        launch.notes.append("calls with an API key are not recorded until you choose it in Gemini CLI, with /auth.")


def _opencode(launch: Launch) -> None:
    """A provider's `baseURL` in opencode's settings overrides the variables, and this variable overrides its files."""
    _any_program(launch)
    variable = "OPENCODE_CONFIG_CONTENT"
    try:
        inline = _json_with_comments(launch.environment.get(variable) or "{}")
        saved = [_base_urls(_json_with_comments(file.read_text("utf-8-sig"))) for file in _opencode_files(launch)]
        given = _base_urls(inline)
    except (OSError, ValueError, AttributeError):
        launch.notes.append("opencode's settings could not be read, so a baseURL in them is not recorded.")
        return
    for provider in dict.fromkeys(name for urls in (*saved, given) for name in urls):
        setting = f"opencode's baseURL for {provider}"
        url, *others = (
            [given[provider]] if provider in given else {urls[provider] for urls in saved if provider in urls}
        )
        url = re.sub(r"\{env:([^}]+)\}", lambda named: launch.environment.get(named[1], ""), url)
        if others or "{" in url:
            cause = "differs between its files" if others else "is filled in by opencode"
            launch.notes.append(f"{setting} {cause}, so its calls are not recorded. Set it in {variable}.")
        elif address := launch.address("opencode", launch.upstream_for(OPENAI) if launch.upstream else url, setting):
            inline.setdefault("provider", {}).setdefault(provider, {}).setdefault("options", {})["baseURL"] = address
            launch.set(variable, json.dumps(inline))


def _opencode_files(launch: Launch) -> list[Path]:
    """The user's, and the project's up to the root of its repository."""
    environment, own = launch.environment, launch.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    folders = [own, Path.home() / ".opencode", launch.folder("OPENCODE_CONFIG_DIR", ".opencode")]
    if environment.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() not in ("1", "true"):
        for folder in (Path.cwd(), *Path.cwd().parents):
            folders += [folder, folder / ".opencode"]
            if (folder / ".git").exists():
                break
    files = [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    return [
        file for file in (*files, own / "config.json", Path(environment.get("OPENCODE_CONFIG", ""))) if file.is_file()
    ]


def _base_urls(settings: Any) -> dict[str, str]:
    urls = {name: each.get("options", {}).get("baseURL") for name, each in settings.get("provider", {}).items()}
    return {name: url for name, url in urls.items() if url and isinstance(url, str)}


def _json_with_comments(text: str) -> Any:
    """Strings are matched too, so that what looks like a comment or a last comma inside one is kept."""
    for pattern in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(rf'("(?:[^"\\]|\\.)*")|{pattern}', r"\1", text, flags=re.DOTALL)
    return json.loads(text.strip() or "{}")


AGENTS: dict[str, Callable[[Launch], None]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "qwen": _own_defaults,
}


def _ollama_url(host: str) -> str:
    """OLLAMA_HOST may leave out the scheme, and then the host or the port."""
    host, slash, path = host.partition("/")
    host = LOOPBACK + host if host.startswith(":") else host
    port = "" if re.search(r":\d+$", host) else ":11434"
    return f"http://{host}{port}{slash}{path}"


def _setting(file: Path, parse: Callable[[str], Any], *keys: str) -> str:
    """A text in a settings file. Empty if it is not there, or if the file is one that its program would refuse."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        value = parse(file.read_text("utf-8-sig"))
        for key in keys:
            value = value[key]
        if isinstance(value, str):
            return value
    return ""
