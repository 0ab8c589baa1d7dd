"""The engine, as the app meets it: requests go in, and events come back from another thread."""

import errno
import gc
import json
import os
import weakref
from pathlib import Path
from queue import SimpleQueue
from threading import Event

import pytest

from ctxtui.formats.agents.claude.agent import Agent
from ctxtui.formats.loader import Input
from ctxtui.formats.override_files import OverrideOptions
from ctxtui.profiling.engine import Engine, ProfileFailed, ProfileRequest, ProfileResult
from ctxtui.profiling.scenario import Scenario
from ctxtui.progress import Progress
from ctxtui.source import follow
from tests.conversations import claude_log
from tests.formats.agents.logs import FIXTURES
from tests.formats.loading import assistant, lines, user

PATIENCE_SECONDS = 15
STEPS = [("One?", "Yes.", 9000, 3), ("Two?", "No.", 9012, 3), ("Three?", "Maybe.", 9030, 3)]


class Running:
    def __init__(self, source):
        self.events = SimpleQueue()
        self.engine = Engine(source, ProfileRequest(), self.events.put)
        self.engine.start()

    def next(self):
        """The next failure, or result of all the input so far."""
        while True:
            event = self.events.get(timeout=PATIENCE_SECONDS)
            if isinstance(event, ProfileFailed) or (isinstance(event, ProfileResult) and event.complete):
                return event

    def until(self, wanted):
        while not wanted(event := self.next()):
            assert isinstance(event, ProfileResult), event
        return event

    def ask(self, **scenario):
        """The one answer to a request. A second would be taken for the answer to the next."""
        request = ProfileRequest(Scenario(**scenario))
        self.engine.submit(request)
        answer = self.next()
        assert answer.request == request
        return answer


@pytest.fixture
def run():
    started = []

    def start(path=None, **options):
        started.append(Running(Input(path, **{"follow": True, **options})))
        return started[-1]

    yield start
    for each in started:
        each.engine.stop()


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.jsonl").write_text(lines(user("one"), assistant("two")))
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def replace(path, text):
    """No poll can see half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").replace(path)


def texts(result):
    return [block.text for block in result.profile.thread.blocks]


def subagent_calls(result):
    return [len(subagent.thread.calls) for subagent in result.profile.thread.subagents]


def test_a_file_that_is_not_followed_is_read_once(run, log):
    result = run(log, follow=False).next()
    assert (texts(result), result.growing) == (["one", "two"], False)


def test_appended_lines_show_even_without_their_newline(run, log):
    running = run(log)
    assert running.next().growing
    append(log, json.dumps(user("three")))
    assert texts(running.next()) == ["one", "two", "three"]
    append(log, "\n" + lines(assistant("four")))
    result = running.next()
    assert (texts(result), result.transcript.warnings) == (["one", "two", "three", "four"], [])


def test_a_pipe_shows_each_line_and_then_its_end(run):
    reading, writing = os.pipe()
    running = run(pipe=reading)
    os.write(writing, lines(user("one")).encode())
    assert running.until(lambda result: result.profile).growing
    os.close(writing)
    assert texts(running.until(lambda result: not result.growing)) == ["one"]
    os.close(reading)


def test_a_subagents_file_is_followed_when_it_appears_grows_and_is_rewritten(run, tmp_path):
    running = run(path := claude_log(tmp_path / "s.jsonl", STEPS))
    # Calls with the parent's own ids would be taken for a fork's copies.
    records = path.read_text().replace('"id": "m', '"id": "sub').splitlines(keepends=True)
    assert subagent_calls(running.next()) == []
    file = tmp_path / "s" / "subagents" / "agent-a.jsonl"
    replace(file, "".join(records[:2]))
    running.until(lambda result: subagent_calls(result) == [1])
    append(file, "".join(records[2:]))
    running.until(lambda result: subagent_calls(result) == [3])
    replace(file, "".join(records[:4]))
    running.until(lambda result: subagent_calls(result) == [2])


def test_the_subagent_at_work_is_watched_between_the_polls_of_all(run, tmp_path, monkeypatch):
    monkeypatch.setattr(follow, "SIDECAR_CPU_SHARE", 1e-12)
    path = claude_log(tmp_path / "s.jsonl", STEPS)
    records = path.read_text().replace('"id": "m', '"id": "sub').splitlines(keepends=True)
    replace(file := tmp_path / "s" / "subagents" / "agent-a.jsonl", "".join(records[:2]))
    running = run(path)
    assert subagent_calls(running.next()) == [1]
    # The first of these can still be found by the one poll of all.
    for added, calls in ((records[2:4], 2), (records[4:], 3)):
        append(file, "".join(added))
        assert subagent_calls(running.next()) == [calls]


def test_a_subagent_of_a_whole_document_is_followed_too(run, tmp_path):
    session = json.loads((FIXTURES / "cline.session.json").read_text())
    replace(lead := tmp_path / "s1" / "s1.messages.json", json.dumps(session | {"agent": "lead"}, indent=2))
    running = run(lead)
    assert subagent_calls(running.next()) == []
    # An answer shows that the engine has finished the poll in which it read the file.
    calls = len(running.ask(window=100_000).profile.calls)
    replace(lead.with_name("helper.messages.json"), json.dumps(session | {"agent": "subagent"}))
    running.until(lambda result: subagent_calls(result) == [calls])


def test_a_bug_in_reading_a_subagents_file_is_not_taken_for_a_damaged_line(run, tmp_path, monkeypatch):
    running = run(path := claude_log(tmp_path / "s.jsonl", STEPS))
    running.next()
    monkeypatch.setattr(Agent, "read", lambda *_: None + 1)
    replace(tmp_path / "s" / "subagents" / "agent-a.jsonl", path.read_text())
    assert isinstance(running.next().error, TypeError)


@pytest.mark.parametrize("left", ["", "\n"])
def test_an_emptied_file_shows_no_calls_until_it_has_some_again(run, log, left):
    running = run(log)
    running.next()
    replace(log, left)
    emptied = running.next()
    assert (emptied.profile, emptied.growing) == (None, True)
    assert running.ask(redact=True).profile is None
    append(log, lines(user("new")))
    assert texts(running.next()) == ["new"]


def wait_for_polls(monkeypatch, count):
    polls, poll = SimpleQueue(), follow.Follower._poll

    def counted(follower):
        yield from poll(follower)
        polls.put(None)

    monkeypatch.setattr(follow.Follower, "_poll", counted)
    for _ in range(count):
        polls.get(timeout=PATIENCE_SECONDS)


@pytest.mark.parametrize("clear", [lambda path: path.write_text(""), Path.unlink])
def test_an_editors_save_does_not_flash_empty(run, log, monkeypatch, clear):
    monkeypatch.setattr(follow, "SAVE_SECONDS", PATIENCE_SECONDS)
    running = run(log)
    running.next()
    clear(log)
    wait_for_polls(monkeypatch, 4)
    append(log, lines(user("saved")))
    assert texts(running.next()) == ["saved"]


def test_following_resumes_when_a_file_returns(run, log):
    running = run(log)
    running.next()
    away = log.rename(log.with_name("away"))
    assert "is gone" in str(running.next().error)
    assert texts(running.ask(message="next")) == ["one", "two", "next"]
    away.rename(log)
    assert texts(running.next()) == ["one", "two", "next"]


def test_following_resumes_after_a_failed_open(run, log, monkeypatch):
    running = run(log)
    running.next()
    failures, open_path = [OSError(errno.EMFILE, "Too many open files")], Path.open

    def failing_once(path, mode="r", *arguments, **options):
        if path == log and mode == "rb" and failures:
            raise failures.pop()
        return open_path(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", failing_once)
    append(log, lines(user("three")))
    assert "too many open files" in str(running.next().error)
    assert texts(running.next()) == ["one", "two", "three"]


def test_a_request_is_answered_with_the_failure_if_nothing_was_ever_read(run, tmp_path):
    running = run(path := tmp_path / "late.jsonl")
    assert running.next().request is None
    assert "no such file" in str(running.ask(window=1000).error)
    replace(path, lines(user("one")))
    assert texts(running.next()) == ["one"]


def test_a_broken_save_keeps_the_last_good_state(run, tmp_path):
    replace(path := tmp_path / "request.json", json.dumps([user("one")], indent=2))
    running = run(path)
    running.next()
    replace(path, '[\n  {"role": }\n]')
    assert "broken JSON" in str(running.next().error)
    assert texts(running.ask(window=1000)) == ["one"]
    replace(path, json.dumps([user("two")], indent=2))
    assert texts(running.next()) == ["two"]


def test_a_document_that_is_saved_is_read_again_in_its_encoding(run, tmp_path):
    (doc := tmp_path / "doc.txt").write_bytes("señor".encode("latin-1"))
    running = run(overrides=OverrideOptions(docs=(doc,)), encoding="latin-1")
    assert texts(running.next()) == ["señor"]
    replace(doc, "madam")
    assert texts(running.next()) == ["madam"]


def test_a_bad_request_does_not_stop_following(run, log):
    running = run(log)
    running.next()
    assert "unknown model" in str(running.ask(model="gpt-4oo").error)
    assert running.ask(model="gpt-4o").profile
    append(log, lines(user("three")))
    assert texts(running.next()) == ["one", "two", "three"]


def test_old_profiles_are_not_kept(run, log):
    running = run(log)
    running.next()
    profiles = [weakref.ref(running.ask(window=1000 + step).profile) for step in range(5)]
    gc.collect()
    assert [profile() for profile in profiles[:-1]] == [None] * 4


def test_an_expected_request_is_answered_with_the_profile_that_was_made_ahead(log):
    events, prepared = SimpleQueue(), SimpleQueue()
    engine = Engine(Input(log), ProfileRequest(), events.put, prepared.put)
    likely, other = (ProfileRequest(Scenario(window=window)) for window in (1000, 2000))

    def answer_to(request):
        while not (isinstance(event := events.get(timeout=PATIENCE_SECONDS), ProfileResult) and not event.growing):
            assert not isinstance(event, ProfileFailed)
        assert event.request == request
        return event.profile

    engine.start()
    answer_to(ProfileRequest())
    for expected, made in ((likely, likely), (other, ProfileRequest())):
        engine.expect(expected)
        ahead = prepared.get(timeout=PATIENCE_SECONDS)
        engine.submit(made)
        assert ahead.model.window == expected.scenario.window and (answer_to(made) is ahead) == (made == expected)
    engine.stop()


def test_stopping_does_not_wait_for_the_worker(log):
    is_busy, may_go_on, went_on = Event(), Event(), Event()

    def listener(event):
        if not isinstance(event, Progress):
            is_busy.set()
            may_go_on.wait(PATIENCE_SECONDS)
            went_on.set()

    engine = Engine(Input(log, follow=True), ProfileRequest(), listener)
    engine.start()
    assert is_busy.wait(PATIENCE_SECONDS)
    engine.stop()
    assert not went_on.is_set()
    may_go_on.set()
