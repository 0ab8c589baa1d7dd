import json

import pytest

from ctxtui.cli.main import main
from tests.analysis.made_up import assistant, body, chat, profile_of, prose, reading, user, written

MESSAGES = [user("The code word is\nHeron."), assistant(), *chat(4), user("And?")]
PROMPT = profile_of(MESSAGES).calls[-1].prompt


@pytest.fixture
def file(tmp_path):
    return written(tmp_path / "chat.json", body(MESSAGES))


@pytest.fixture
def check(capsys):
    def run(*words):
        return main(["check", *map(str, words)]), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ([], 0),
        (["--budget", PROMPT], 0),
        (["--budget", PROMPT - 1], 1),
        (["--budget", "0"], 1),
        (["--budget", "50%", "-w", 2 * PROMPT], 0),
        (["--budget", "50%", "-w", 2 * PROMPT - 1], 1),
        (["-w", PROMPT + 10, "-r", 10], 0),
        (["-w", PROMPT + 10, "-r", 11], 1),
        (["-w", "2k", "-p", "drop-oldest"], 0),
        (["-w", "2k", "-p", "reject"], 1),
        (["--keep", "word is heron"], 0),
        (["--keep", "word is heron", "--keep", "egret"], 1),
        (["--keep", "And?", "-w", "2k", "-p", "drop-oldest"], 0),
        (["--keep", "heron", "-w", "2k", "-p", "drop-oldest"], 1),
        (["--keep", "heron", "-w", "2k", "-p", "drop-oldest", "--call", 2], 0),
        (["--fail-on", "all"], 0),
        (["--budget", "120%"], 2),
        (["--budget", "lots"], 2),
        (["--keep", " "], 2),
        (["--fail-on", "repeated"], 2),
        (["--call", 99], 2),
    ],
    ids=str,
)
def test_exit_status(check, file, words, status):
    assert check(file, *words)[0] == status


def test_a_phrase_that_came_back_was_still_lost_in_between(check, tmp_path):
    file = written(tmp_path / "chat.json", body([*MESSAGES[:-1], user("Heron, I said.")]))
    status, out, _ = check(file, "--keep", "heron", "-w", "2k", "-p", "drop-oldest")
    assert status == 1
    assert "block 0 was evicted" in out


def test_an_early_call_over_the_budget_fails_though_the_last_is_small(check, tmp_path):
    file = written(tmp_path / "chat.json", body(reading(prose(1, 900), "ok")))
    status, out, _ = check(file, "--budget", "1k", "-p", "clear-tool-results:keep=1")
    assert status == 1
    assert "call 2 has a prompt" in out


def test_every_conversation_is_checked_unless_one_is_chosen(check, tmp_path):
    file = written(tmp_path / "set.jsonl", body([user("Hello"), assistant()]), body(chat(2)))
    status, out, _ = check(file, "--budget", 100)
    assert status == 1
    assert [line.split()[0] for line in out.splitlines()] == ["ok", "FAIL", "1"]
    assert check(file, "--budget", 100, "--conversation", 1)[0] == 0


def test_an_unreadable_file_is_status_two_and_the_rest_are_still_checked(check, file, tmp_path):
    status, out, err = check(tmp_path / "absent.json", file, "--budget", 10, "--json")
    report = json.loads(out)
    assert (status, report["ok"]) == (2, False)
    assert "absent.json" in err
    assert [failure["check"] for failure in report["results"][0]["failures"]] == ["budget"]


def test_only_the_chosen_rules_fail(check, tmp_path):
    file = written(tmp_path / "chat.json", body(reading(prose(1), prose(1))))
    assert check(file)[0] == check(file, "--fail-on", "unused-tools")[0] == 0
    status, out, _ = check(file, "--fail-on", "unused-tools,repeated-content")
    assert status == 1
    assert "twice" in out


def test_with_no_window_and_nothing_else_to_check_it_does_not_pass(check, tmp_path):
    file = written(tmp_path / "chat.json", body(MESSAGES) | {"model": "our-own-model"})
    assert check(file)[0] == check(file, "--budget", "50%")[0] == 2
    assert check(file, "--budget", "9k")[0] == 0


def test_it_reads_a_pipe(command):
    assert command("check", "--budget", 10, stdin=json.dumps(body(MESSAGES))).returncode == 1
