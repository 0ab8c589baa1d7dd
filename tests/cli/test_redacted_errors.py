"""Under --redact no error shows a path, wherever the path came from."""

import json

import pytest

from ctxtui.cli.main import main
from ctxtui.cli.redacted_errors import redacted_message
from ctxtui.errors import CtxtuiError

MARK = "zqxj"
COMMANDS = [["report"], ["count"], ["check"], ["cost"], ["find", "x"], ["diff", "ok.json"], ["record", "-o", "a.svg"]]
FAULTS = [
    [MARK],
    [f"./{MARK} a/{MARK} b.json"],
    [f"{MARK} broken.json"],
    ["ok.json", "--system", MARK],
    ["ok.json", f"--tools={MARK} broken.json"],
    ["ok.json", "-p", f"drop-oldest,{MARK}-missing.toml"],
    ["ok.json", "-p", f"{MARK} broken.toml"],
    ["ok.json", "--tokenizer", f"~/{MARK} a/{MARK}"],
    ["ok.json", "--tokenizer", f"{MARK} model"],
    ["ok.json", "-m", f"{MARK} model"],
    ["ok.json", "-m", f"{MARK}/{MARK}", "--offline"],
    ["ok.json", f"--no-such-option={MARK}"],
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    folder = tmp_path / f"my {MARK} work {MARK}"
    (folder / f"{MARK} model").mkdir(parents=True)
    for name in (f"{MARK} model/config.json", f"{MARK} broken.json", f"{MARK} broken.toml"):
        (folder / name).write_text('{"messages": [')
    (folder / "ok.json").write_text(json.dumps([{"role": "user", "content": "Hi"}]))
    monkeypatch.chdir(folder)


def assert_hidden(words, capsys):
    for extra, is_shown in (([], True), (["--redact"], False)):
        assert main([*words, *extra]) == 2
        printed = capsys.readouterr()
        assert "ctxtui: " in printed.err and (MARK in printed.out + printed.err) == is_shown, printed


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_path_from_the_command_line(command, capsys):
    for fault in FAULTS:
        assert_hidden([*command, *fault], capsys)


@pytest.mark.parametrize(
    "words",
    [
        ["--last"],
        ["record", "ok.json", "-o", f"{MARK} a/b.svg"],
        ["record", "--scene", f"{MARK} broken.toml", "-o", "a.svg"],
        ["count", "--lines", f"{MARK} broken.json"],
        ["check", "--json", f"{MARK} broken.json"],
    ],
    ids=" ".join,
)
def test_a_path_that_one_command_has(words, capsys):
    assert_hidden(words, capsys)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/home/a b/subagents/agent 1.jsonl: a followed file is gone.", "file: a followed file is gone."),
        (r"step x: C:\My Work\a b.toml:3: broken TOML.", "step x: file:3: broken TOML."),
        ("there is no file mine.json. Give another.", "there is no file file. Give another."),
        ("it has no tokenizer.json. Try gemini-2.5-pro.", "it has no tokenizer.json. Try gemini-2.5-pro."),
    ],
)
def test_a_path_that_was_found_goes_and_the_cause_stays(message, expected):
    assert redacted_message(CtxtuiError(message), []) == expected
