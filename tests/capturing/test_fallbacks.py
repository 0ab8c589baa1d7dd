"""A program's own address is never replaced by the provider's. These connect to nothing."""

import os
import re
import sys

import pytest

import ctxtui
from ctxtui.capturing import fallbacks
from tests.capturing.test_clients import launched, write

# N is the variable, and URL its fallback.
FORMS = [
    'url = os.getenv("N", URL)',
    'url = os.getenv(\n    "N",\n    URL,\n)',
    "url = os.environ.get('N') or URL",
    'url = os.getenv("N", "").strip() or URL',
    'url = (\n    os.getenv("N")\n    or URL\n)',
    'url = os.getenv("N") or os.getenv("OPENAI_API_BASE") or URL',
    'url = os.environ["N"] if "N" in os.environ else URL',
    'url = os.getenv("N")\nclient = OpenAI(base_url=url or URL)',
    'url = os.getenv("N")\nif not url:\n    url = URL',
    'os.environ.setdefault("N", URL)',
    'if "N" not in os.environ:\n    os.environ["N"] = URL',
    'url = env.str("N", default=URL)',
    'DEFAULT: str = URL\n\ndef ask():\n    return OpenAI(base_url=os.getenv("N", DEFAULT))',
    "class Settings(BaseSettings):\n    openai_base_url: str | None = URL",
    'class Settings(BaseSettings):\n    openai_base_url: str = Field(URL, description="Where to")',
    'class Settings(BaseSettings):\n    url: str = Field(\n        default=URL,\n        alias="N",\n    )',
    'class Settings(BaseSettings):\n    model_config = dict(env_prefix="OPENAI_")\n    base_url: str = URL',
    "const url = process.env.N ?? URL;",
    "const client = new OpenAI({\n  baseURL:\n    process.env['N'] ||\n    URL,\n});",
    "const url = process.env.N ? process.env.N : URL;",
    "process.env.N ||= URL;",
    "const { PORT, N = URL } = process.env;",
    "const env = z.object({\n  N: z.string().url().default(URL),\n});",
    'export N="${N:-URL}"',
]
NEIGHBOUR = '\nSEARCH_URL = os.getenv("SEARCH_URL", "https://search.example")\n'
GATEWAY = 'url = os.getenv("OPENAI_BASE_URL", "https://gateway.example/v1")'


def is_recorded(*command):
    return "OPENAI_BASE_URL" in launched(*command).changes


def write_form(form, fallback):
    code = form.replace("URL", fallback)
    write("shop/llm/client.py", re.sub(r"\bN\b", "OPENAI_BASE_URL", code) + NEIGHBOUR)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fallback", ['"https://gateway.example/v1"', "config.GATEWAY", 'f"{host}/v1"'])
def test_another_address_in_a_module_is_left_alone(form, fallback):
    write_form(form, fallback)
    launch = launched("python", "-m", "shop")
    assert set(launch.changes) == {"ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"}
    (note,) = launch.notes
    assert "client.py sets OPENAI_" in note and "gateway" not in note


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fallback", ['"https://api.openai.com/v1/"', "None", '""'])
def test_the_providers_address_or_none_is_recorded(form, fallback):
    write_form(form, fallback)
    assert is_recorded("python", "-m", "shop")


@pytest.mark.parametrize(
    "code",
    [
        'url = os.environ["OPENAI_BASE_URL"]  # or "https://gateway.example/v1"',
        'OPENAI_BASE_URL = os.getenv("OPENAI_BASE_URL")\nclient = OpenAI(base_url=OPENAI_BASE_URL)',
        'client = OpenAI(\n    base_url=os.getenv("OPENAI_BASE_URL"),\n    api_key=key or other,\n)',
        'client = OpenAI(base_url=os.getenv("OPENAI_BASE_URL"), api_key=key or other)',
        'add_argument("--url", default=os.getenv("OPENAI_BASE_URL"), help="a gateway or server")',
        '"""Usage:\n\nOPENAI_BASE_URL="http://localhost:8080/v1" python app.py\n"""',
        'sys.exit("Set OPENAI_BASE_URL or give --url")',
        'for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"): print(name)',
        'monkeypatch.setenv("OPENAI_BASE_URL", server.url)',
        'host = os.getenv("OLLAMA_HOST", "http://localhost:11434")',
    ],
)
def test_naming_a_variable_is_no_fallback(code):
    write("app.py", code)
    assert launched("python", "app.py").notes == []


def test_a_dotenv_file_with_the_providers_address_is_recorded():
    write(".env", 'OPENAI_BASE_URL="https://api.openai.com/v1"\r\n')
    assert is_recorded("python")


def test_a_minified_file_that_reads_the_variable_is_in_doubt():
    write("bundle.js", "var e=process.env.OPENAI_BASE_URL," + "t=f(e)," * 9000)
    assert not is_recorded("node", "bundle.js")


def test_libraries_hidden_folders_and_an_agents_folder_are_not_searched():
    for folder in ("node_modules/a", ".cache", "env/lib"):
        write(f"{folder}/client.py", GATEWAY)
    write("env/pyvenv.cfg", "")
    os.mkfifo("pipe.py")
    assert is_recorded("python")
    write("client.py", GATEWAY)
    assert [is_recorded(program) for program in ("python", "opencode", "./opencode.py")] == [False, True, False]


def test_the_nearest_files_are_searched_first(monkeypatch):
    monkeypatch.setattr(fallbacks, "MOST_FILES", 3)
    for number in range(3):
        write(f"a/b/{number}.py", "")
    write("z/deep/client.py", GATEWAY)
    assert (is_recorded("python"), is_recorded("python", "z/deep/main.py")) == (True, False)


def test_capture_searches_the_folder_of_the_running_script(monkeypatch, tmp_path):
    write("app/client.py", GATEWAY)
    write("elsewhere/notes.txt", "")
    monkeypatch.chdir("elsewhere")
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "app/main.py")])
    monkeypatch.delenv("OPENAI_BASE_URL")
    with ctxtui.capture() as calls:
        assert "OPENAI_BASE_URL" not in os.environ
    with pytest.raises(ctxtui.CtxtuiError, match=r"client\.py sets OPENAI_BASE_URL"):
        ctxtui.load(calls)
