"""The fixtures are one made-up conversation, as each agent would log it."""

import csv
import json

import pytest

from ctxtui.formats import registry
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from tests.formats.agents.logs import FIXTURES, jsonl, parse, prompts, windows

FORMATS = {*registry.AGENT_FORMATS, "aider"}
FILES = sorted(FIXTURES.iterdir())
LINE_FILES = [file for file in FILES if file.suffix == ".jsonl"]
WITHOUT_USAGE = ("cline.history.json", "swe-agent.traj")


def format_of(file):
    return file.name.partition(".")[0]


def test_every_format_has_a_fixture():
    assert set(map(format_of, FILES)) == FORMATS


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_two_calls_hold_the_question_and_then_the_result_once(file):
    transcript = parse(file)
    (thread,) = transcript.conversations
    assert (transcript.format, transcript.warnings) == (format_of(file), [])
    assert prompts(thread) == ([None, None] if file.name in WITHOUT_USAGE else [1000, 1060])
    texts = ["".join(window) for window in windows(thread)]
    assert [(text.count("watered twice"), text.count("mon, mon")) for text in texts] == [(1, 0), (1, 1)]
    assert thread.blocks[thread.calls[-1].reply[-1]].text == "Monday is listed twice."


@pytest.mark.parametrize("file", LINE_FILES, ids=lambda file: file.name)
def test_a_snapshot_after_every_line_changes_nothing(file):
    parser = Parser("log", None, Overrides())
    for line in file.read_bytes().splitlines(keepends=True):
        parser.feed(line)
        parser.transcript()
    parser.finish()
    assert parser.transcript() == parse(file)


@pytest.mark.parametrize("file", LINE_FILES, ids=lambda file: file.name)
def test_an_array_of_the_lines_reads_the_same(file):
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    assert parse(json.dumps(lines, indent=2).encode()) == parse(file)


@pytest.mark.parametrize("file", LINE_FILES, ids=lambda file: file.name)
def test_a_record_of_an_unknown_kind_is_counted_and_skipped(file):
    first, rest = file.read_bytes().split(b"\n", 1)
    transcript = parse(first + b"\n" + jsonl([{"type": "novel"}]) + rest)
    assert [note.text for note in transcript.warnings] == ["skipped records of unknown kinds: novel ×1"]
    assert transcript.conversations == parse(file).conversations


def test_real_logs_give_the_expected_calls(real_data):
    with (real_data / "transcripts" / "EXPECTED.tsv").open(encoding="utf-8", newline="") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["format"] in FORMATS]
    assert {row["format"] for row in rows} >= FORMATS - {"qwen-code", "copilot-cli"}
    for row in rows:
        transcript = parse(real_data / "transcripts" / row["file"])
        thread = transcript.conversations[0]
        reported = list(filter(None, prompts(thread)))
        found = {
            "format": transcript.format,
            "reported_calls": len(reported),
            "last_reported": reported[-1] if reported else "",
            "tool_calls": sum(block.kind == "tool_call" for block in thread.blocks),
            "compactions": sum(call.compactions for call in thread.calls),
        }
        checked = [name for name in found if row[name]]
        assert [str(found[name]) for name in checked] == [row[name] for name in checked], row["file"]
