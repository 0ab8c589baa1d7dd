import json
import os
import random
import stat
import tracemalloc
from pathlib import Path

import pytest

import ctxtui
from ctxtui.capturing.exchange import Exchange
from ctxtui.capturing.recorder import capture
from ctxtui.capturing.routes import upstream_at
from ctxtui.capturing.writer import Writer
from ctxtui.errors import CtxtuiError
from ctxtui.source.captures import captures_folder
from tests.capturing.mock import CHAT, post, recorded

VERSION_1 = Path(__file__).parent / "version1" / "killed.jsonl.zst"


def call():
    return post(os.environ["OPENAI_BASE_URL"] + "/chat/completions")


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_a_capture_is_its_owners_alone_and_outside_the_project(tmp_path, scratch_home):
    with capture() as calls:
        call()
    assert calls.path.parent == captures_folder() and calls.path.is_relative_to(scratch_home)
    assert (mode(calls), mode(captures_folder()), list(tmp_path.iterdir())) == (0o600, 0o700, [])


def test_a_capture_with_no_call_is_removed_and_says_what_to_try():
    with capture() as calls:
        pass
    assert list(captures_folder().iterdir()) == []
    with pytest.raises(CtxtuiError, match="inside the block"):
        Path(calls)


def test_a_named_jsonl_file_has_plain_lines():
    with capture("calls.jsonl"):
        call()
    header, sent, received = map(json.loads, Path("calls.jsonl").read_text().splitlines())
    assert (header["ctxtui_capture"], header["folder"]) == (1, str(Path.cwd()))
    assert (sent["call"], sent["request"], received["call"], received["status"]) == (1, CHAT, 1, 200)


@pytest.mark.parametrize("name", ["calls.jsonl", "calls.jsonl.zst"])
def test_only_a_capture_is_replaced(name):
    for _ in range(2):
        with capture(name):
            call()
        assert (len(recorded(name)), mode(name)) == (1, 0o600)
        Path(name).chmod(0o644)
    Path(name).write_text('{"mine": 1}')
    with pytest.raises(CtxtuiError, match="not a capture"), capture(name):
        pass
    assert Path(name).read_text() == '{"mine": 1}'


def test_a_folder_that_cannot_be_made_loses_only_the_recording(scratch_home):
    captures_folder().parent.mkdir(parents=True)
    captures_folder().write_text("")
    with pytest.warns(UserWarning, match="no longer recorded") as warned, capture():
        assert [call().status, call().status] == [200, 200]
    assert len(warned) == 1


def test_a_version_1_capture_opens_whole():
    """It is made up, and its recorder was killed, so its frame has no end."""
    report = ctxtui.load(VERSION_1)
    assert [(call.prompt, call.entry.call.usage is not None) for call in report.calls] == [(13, True)] * 3
    assert (len(report.find("And medlars?")), list(report.warnings)) == (1, [])


def test_cut_at_any_byte_it_opens_with_the_calls_before_the_cut():
    data, cut, counts = VERSION_1.read_bytes(), Path("cut.jsonl.zst"), set()
    for size in range(len(data) // 4, len(data), 7):
        cut.write_bytes(data[:size])
        if calls := recorded(cut):
            counts.add(len(calls))
            assert len(ctxtui.load(cut).calls) == len(calls)
    assert counts == {1, 2, 3}


def test_a_pipe_is_refused():
    os.mkfifo("pipe")
    with pytest.raises(CtxtuiError, match="it is a pipe"), capture("pipe"):
        pass


def test_a_bug_in_the_recording_does_not_reach_the_call(monkeypatch):
    monkeypatch.setattr(Exchange, "sent_line", lambda *_: {}["private"])
    with pytest.warns(UserWarning, match=r"a bug in ctxtui, KeyError\.") as warned, capture():
        assert [call().status, call().status] == [200, 200]
    assert len(warned) == 1


def test_it_grows_with_what_was_added_and_keeps_no_call_in_memory(upstream):
    """Three conversations take turns. Their text is random, so only its repeats can be packed."""
    noise = random.Random(1)
    histories = [[noise.randbytes(100_000).hex()] for _ in range(3)]
    writer = Writer(None, "test", pytest.fail)
    tracemalloc.start()
    for number in range(150):
        history = histories[number % 3]
        history.append(noise.randbytes(200).hex())
        exchange = Exchange(upstream_at(upstream.url), f"{upstream.url}/v1/responses", {})
        exchange.request.add(json.dumps({"input": history}).encode())
        writer.sent(exchange)
        exchange.end(None)
        writer.received(exchange)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    writer.close()
    assert recorded(writer.path)[-1]["request"] == {"input": histories[2]}
    assert writer.path.stat().st_size < 500_000
    assert held < 2_000_000
