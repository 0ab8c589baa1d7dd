"""What holds for any transcript, however damaged."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtui import load
from tests.formats.agents.test_every_format import FILES as AGENT_FIXTURES
from tests.formats.loading import FIXTURES, assistant, lines, only, said, system, user
from tests.formats.test_fixtures import outcome, places, zipped
from tests.fuzzing import COMMANDS, MODELS, ends_cleanly, spliced, tried

SAMPLES = [path.read_bytes() for path in (*FIXTURES, *AGENT_FIXTURES)]
ODD_VALUES = [
    None, True, 0, -1, 1.5, 1e400, 10**23, 10**400, "", " ", "x", "\ud83d", "\0", "../x", "user", "assistant", "tool",
    "text", "image", [], [None], [[]], [{}], ["x"], {}, {"type": []}, {"type": "text"}, {"\ud83d": "\ud83d"},
]  # fmt: skip


def records_of(data):
    for texts in ([data], data.splitlines()):
        try:
            return [json.loads(text) for text in texts]
        except ValueError:
            continue
    return None


@st.composite
def reshaped(draw):
    """Valid JSON in which values were changed, left out, repeated or moved."""
    random = draw(st.randoms(use_true_random=True))
    records = records_of(random.choice([sample for sample in SAMPLES if records_of(sample)]))
    for _ in range(random.randint(1, 3)):
        if found := list(places(records)):
            (holder, key), (other, its_key) = random.choice(found), random.choice(found)
            action = random.choice(["odd", "odd", "move", "remove", "repeat"])
            value = json.loads(json.dumps(other[its_key] if action == "move" else random.choice(ODD_VALUES)))
            if action == "remove":
                del holder[key]
            elif action == "repeat" and isinstance(holder, list):
                holder.insert(random.randint(0, len(holder)), holder[key])
            else:
                holder[key] = value
    return lines(*records).encode()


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

    for records in filter(None, map(records_of, SAMPLES)):
        before = counts(records)
        for holder, key in list(places(records)):
            # A schema's types are text that the model reads, and so is the rest of the type that names a tool.
            if key in ("type", "role") and str(holder[key]) not in ("object", "string", "tool-tides"):
                holder[key] = respell(holder[key])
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
    reports = {name: load(body, "qwen3-8b") for name, body in bodies.items()}
    assert [report.source.format for report in reports.values()] == list(FORMATS)
    for name, report in reports.items():
        assert said(only(bodies[name])) == said(only(bodies["openai-chat"])), name
        assert [call.prompt for call in report.calls] == [call.prompt for call in reports["openai-chat"].calls], name
