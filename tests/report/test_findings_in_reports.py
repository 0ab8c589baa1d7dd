import json

from ctxtui.cli.main import main
from tests.analysis.made_up import body, prose, reading, written


def report(capsys, tmp_path, *words):
    main(["report", str(written(tmp_path / "chat.json", body(reading(prose(1), prose(1))))), *words])
    return capsys.readouterr().out


def test_text_and_json_carry_the_same_finding(capsys, tmp_path):
    (finding,) = json.loads(report(capsys, tmp_path, "--json"))["findings"]
    assert (finding["rule"], finding["blocks"]) == ("repeated-content", [2, 4])
    text = report(capsys, tmp_path)
    assert finding["message"].removesuffix(".") in text
    assert f"Saves {finding['saves']:,}: {finding['fix']}" in text


def test_the_findings_are_the_chosen_calls(capsys, tmp_path):
    assert json.loads(report(capsys, tmp_path, "--json", "--call", "2"))["findings"] == []
    assert "Findings  none" in report(capsys, tmp_path, "--call", "2")
