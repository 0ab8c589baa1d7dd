"""What holds for any transcript, however damaged: it is read or refused, and the damage costs no other record."""

import gzip
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtui import load
from ctxtui.formats import registry
from ctxtui.formats.builder import ThreadBuilder
from tests.formats.agents.test_every_format import FILES as AGENT_FIXTURES
from tests.formats.loading import FIXTURES, assistant, lines, only, read, said, system, user
from tests.formats.mutations import (
    MISSING,
    ODD_VALUES,
    check_profiles,
    node_at,
    paths,
    read_or_refused,
    records_of,
    replaced,
    written,
)
from tests.formats.test_fixtures import damaged_files, outcome, zipped
from tests.fuzzing import COMMANDS, LONG_RUN, MODELS, ends_cleanly, spliced, tried

FILES = {path.name: path.read_bytes() for path in (*FIXTURES, *AGENT_FIXTURES)}
SAMPLES = list(FILES.values())
RECORDS = {name: records for name, data in FILES.items() if (records := records_of(data))}
KEYWORDS = ["user", "assistant", "tool", "text", "image", " ", "\0", "../x", 0, {"type": "text"}, {"\ud83d": "\ud83d"}]
each_json_fixture = pytest.mark.parametrize("name", RECORDS)


def skipped_lines(transcript):
    return {note.line for note in transcript.warnings if note.kind == "damaged line"}


def texts(transcript):
    return {block.text for thread in transcript.conversations for block in thread.blocks}


@each_json_fixture
def test_any_value_at_any_node_is_read_or_refused(name):
    """Every mutation is read. One in seven is profiled too, and in a long run all are."""
    records = RECORDS[name]
    sound = read(written(records))
    assert sound.conversations and not sound.warnings
    for node, path in enumerate(paths(records)):
        for number, value in enumerate(ODD_VALUES, node):
            transcript = read_or_refused(written(replaced(records, path, value)))
            if transcript is None:
                continue
            if transcript.format == sound.format:
                assert skipped_lines(transcript) <= {path[0] + 1}, (path, value)
            if LONG_RUN or number % 7 == 0:
                check_profiles(transcript)


@each_json_fixture
def test_a_damaged_record_does_not_cost_the_sound_ones_before_it(name):
    records = RECORDS[name]
    sound = texts(read(written(records)))
    assert sound
    for path, value in zip(paths(records), cycle(value for value in ODD_VALUES if value is not MISSING)):
        damaged = replaced(records, path, value)[path[0]]
        # A span replaces an earlier one with its id, so a trace ends with the sound ones again.
        both = (
            [*records, damaged, *records] if name.startswith(("otel", "langfuse", "langsmith")) else [*records, damaged]
        )
        assert sound <= texts(read(written(both))), (path, value)


@pytest.mark.parametrize("format", registry.FORMATS)
def test_any_input_forced_into_any_format_is_read_or_refused(format):
    for data in [*SAMPLES, *(written([value]) for value in ODD_VALUES if value is not MISSING)]:
        read_or_refused(data, format)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("bug", [TypeError, AttributeError, KeyError, ValueError])
def test_a_bug_in_a_reader_is_not_taken_for_damage(monkeypatch, name, bug):
    def broken(*arguments, **keywords):
        raise bug("planted")

    monkeypatch.setattr(ThreadBuilder, "reply", broken)
    with pytest.raises(bug, match="planted"):
        read(FILES[name])


def test_a_wrong_field_is_named_with_what_it_should_be():
    log = lines({"messages": [user("Hello")]}, {"messages": [{**assistant("Hi"), "tool_calls": "tides"}]})
    assert [note.text for note in read(log).warnings] == [
        "line 2 skipped: message 1: 'tool_calls' must be a list of objects."
    ]


def test_a_subagents_result_with_no_message_is_a_damaged_line():
    records = RECORDS["claude-code.jsonl"]
    log = lines(*records, {"type": "system", "toolUseResult": {"agentId": "a"}})
    assert [note.text for note in read(log).warnings] == [
        f"line {len(records) + 1} skipped: 'message' must be an object."
    ]


@tried
@given(damaged_files() | st.binary() | st.text().map(str.encode))
def test_any_bytes_are_read_or_refused(data):
    if transcript := read_or_refused(data):
        check_profiles(transcript)


@st.composite
def reshaped(draw):
    """Valid JSON in which several values were changed, left out, repeated or moved."""
    random = draw(st.randoms(use_true_random=True))
    records = random.choice(list(RECORDS.values()))
    for _ in range(random.randint(1, 3)):
        if found := list(paths(records)):
            path, other = random.choice(found), random.choice(found)
            node = node_at(records, path)
            repeated = [*node, *node[-1:]] if isinstance(node, list) else node
            choices = [random.choice(ODD_VALUES), random.choice(KEYWORDS), node_at(records, other), repeated, MISSING]
            records = replaced(records, path, random.choice(choices))
    return written(records).encode()


PACKED = [gzip.compress(SAMPLES[0], mtime=0), zipped({"conversations.json": SAMPLES[0]})]
INPUTS = {"bytes": spliced(SAMPLES + PACKED) | st.binary(), "values": reshaped()}


@pytest.mark.parametrize("damage", INPUTS)
@tried
@given(data=st.data(), model=st.sampled_from(MODELS))
def test_no_input_gives_a_traceback(tmp_path, damage, data, model):
    (tmp_path / "input").write_bytes(data.draw(INPUTS[damage]))
    if ends_cleanly("count", tmp_path / "input", *model) == 0:
        for command in COMMANDS:
            ends_cleanly(*command, tmp_path / "input", *model)


@tried
@given(spliced(SAMPLES) | reshaped(), st.lists(st.integers(0, 4000), max_size=30))
def test_any_log_in_any_chunks_equals_the_whole(data, cuts):
    cuts = sorted(cuts)
    assert outcome(*(data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))) == outcome(data)


@pytest.mark.parametrize("respell", [str.upper, " {} ".format])
def test_a_type_or_role_spelt_another_way_changes_no_count(tmp_path, respell):
    def counts(records):
        (tmp_path / "input").write_text(lines(*records))
        return [call.parts for call in load(tmp_path / "input").calls]

    for records in RECORDS.values():
        before = counts(records)
        for path in list(paths(records)):
            value = node_at(records, path)
            # A schema's types are text that the model reads, and so is the rest of the type that names a tool.
            if path[-1] in ("type", "role") and value not in ("object", "string", "tool-tides"):
                records = replaced(records, path, respell(value))
        assert counts(records) == before, records


def in_parts(messages, make):
    return [{"role": message["role"], **make(message["content"])} for message in messages]


FORMATS = {
    "openai-chat": lambda rules, turns: {"messages": [system(rules), *turns]},
    "anthropic": lambda rules, turns: {"system": rules, "messages": turns},
    "openai-responses": lambda rules, turns: {"instructions": rules, "input": turns},
    "ollama": lambda rules, turns: {"model": "phi3", "options": {}, "messages": [system(rules), *turns]},
    "gemini": lambda rules, turns: {
        "systemInstruction": {"parts": [{"text": rules}]},
        "contents": in_parts(turns, lambda text: {"parts": [{"text": text}]}),
    },
    "bedrock": lambda rules, turns: {
        "system": [{"text": rules}],
        "messages": in_parts(turns, lambda text: {"content": [{"text": text}]}),
    },
    "vercel-ai": lambda rules, turns: in_parts(
        [system(rules), *turns], lambda text: {"parts": [{"type": "text", "text": text}]}
    ),
    "langchain": lambda rules, turns: [
        {"type": {"user": "human", "assistant": "ai"}.get(turn["role"], "system"), "data": {"content": turn["content"]}}
        for turn in [system(rules), *turns]
    ],
    "sharegpt": lambda rules, turns: {
        "system": rules,
        "conversations": [{"from": turn["role"], "value": turn["content"]} for turn in turns],
    },
    "atif": lambda rules, turns: {
        "schema_version": "ATIF-v1",
        "steps": [
            {"source": turn["role"].replace("assistant", "agent"), "message": turn["content"]}
            for turn in [system(rules), *turns]
        ],
    },
}
PASTED = "Use this:\n<document>The tide turns at dawn and again at dusk.</document>\nWhen?"


@tried
@given(st.lists(st.text(min_size=1) | st.just(PASTED), min_size=2, max_size=7))
def test_a_conversation_gives_the_same_blocks_and_counts_in_every_format(texts):
    rules, *spoken = texts
    turns = [(assistant if index % 2 else user)(text) for index, text in enumerate(spoken)]
    bodies = {name: write(rules, turns) for name, write in FORMATS.items()}
    # Some formats imply a server, which has its own framing.
    reports = {name: load(body, "qwen3-8b", server="fireworks") for name, body in bodies.items()}
    assert [report.source.format for report in reports.values()] == list(FORMATS)
    for name, report in reports.items():
        assert said(only(bodies[name])) == said(only(bodies["openai-chat"])), name
        assert [call.prompt for call in report.calls] == [call.prompt for call in reports["openai-chat"].calls], name
