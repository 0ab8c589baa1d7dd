import json

import pytest

from ctxtui.cli.main import main
from tests.analysis.made_up import assistant, body, chat, prose, system, user, written


@pytest.fixture
def files(tmp_path):
    before = body([system("Be brief."), user("Hello")])
    after = body([system("Be brief \x1b[2J and kind."), user("Hello"), assistant(), user(prose(1))])
    return str(written(tmp_path / "a.json", before)), str(written(tmp_path / "b.json", after))


def test_the_blocks_and_the_parts_each_sum_to_the_change(files, capsys):
    assert main(["diff", *files, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [(block["status"], block["kind"]) for block in report["blocks"]] == [
        ("added", "user"),
        ("changed", "system"),
        ("added", "assistant"),
    ]
    assert report["change"] == report["b"]["prompt"] - report["a"]["prompt"] == sum(report["parts"].values())
    assert report["change"] == sum(block["change"] for block in report["blocks"])


def test_the_text_shows_the_edit_and_no_escape_code(files, capsys):
    assert main(["diff", *files]) == 0
    out = capsys.readouterr().out
    assert "Blocks: 2 added, 1 changed, 1 the same." in out
    assert "“Be brief.” became “Be brief ␛[2J and kind.”" in out
    assert max(map(len, out.splitlines())) <= 80


def test_many_changes_are_summed_up(files, tmp_path, capsys):
    main(["diff", files[0], str(written(tmp_path / "c.json", body(chat(20))))])
    assert "more blocks" in capsys.readouterr().out.splitlines()[-1]


@pytest.mark.parametrize("words", [["-", "-"], ["absent.json", "-"], ["only-one.json"]])
def test_bad_usage(words, capsys):
    assert main(["diff", *words]) == 2
    assert capsys.readouterr().err.startswith("ctxtui: ")
