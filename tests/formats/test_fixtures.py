"""What holds for every format. The fixtures all tell the same exchange."""

import codecs
import gzip
import io
import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ctxtui.errors import CtxtuiError
from tests.formats.loading import FIXTURES, read

each_fixture = pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
thorough = settings(max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))
WITHOUT_TOOLS = ("ai-studio.json", "csv.csv", "markdown.md", "text.txt")
WITHOUT_SYSTEM = ("claude-ai.json", "cursor.jsonl", "vscode-chat.json")
WITH_USAGE = ("capture", "har", "lang", "lm-studio", "openai-chat.series", "otel", "pydantic-ai", "vcr")
WITH_LAST_USAGE = ("open-webui.json", "vscode-chat.json")


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "gzip": lambda text: gzip.compress(text[:40].encode()) + gzip.compress(text[40:].encode()),
    "zip": lambda text: zipped({"only": text}),
}


def outcome(*chunks):
    try:
        transcript = read(*chunks)
    except CtxtuiError as error:
        return str(error)
    threads = [
        ([block[:4] for block in thread.blocks], [(call.added, call.removed, call.usage) for call in thread.calls])
        for thread in transcript.conversations
    ]
    return transcript.format, threads, transcript.warnings


@each_fixture
def test_each_format_gives_the_same_exchange(path):
    transcript = read(path.read_bytes())
    (thread,) = transcript.conversations
    blocks = {block.kind: block for block in thread.blocks}
    assert (transcript.format, list(transcript.warnings)) == (path.name.split(".")[0], [])
    assert len(blocks) == len(thread.blocks)
    assert blocks["user"].text == "When is high tide at Kelpøy today?"
    assert blocks["assistant"].text == "High tide is at 06:40 and again at 19:05."
    assert path.name in WITHOUT_SYSTEM or blocks["system"].text == "You keep the harbour's tide tables."
    assert len(thread.calls) == (1 if path.name in WITHOUT_TOOLS else 2)
    assert not any(call.removed for call in thread.calls)
    if path.name not in WITHOUT_TOOLS:
        call = blocks["tool_call"]
        assert (call.name, json.loads(call.text)) == ("tides", {"port": "Kelpøy"})
    if path.name not in (*WITHOUT_TOOLS, "cursor.jsonl"):
        result = blocks["tool_result"]
        assert "06:40 and 19:05" in result.text
        assert (result.part.call_id, result.exchange) == (call.part.call_id, call.exchange)
    reported = [call.usage.prompt for call in thread.calls if call.usage]
    assert reported == ([70, 95] if path.name.startswith(WITH_USAGE) else [95] if path.name in WITH_LAST_USAGE else [])


@each_fixture
def test_keys_in_headers_and_addresses_are_never_kept(path):
    assert "made-up-secret" not in repr(read(path.read_bytes()))


@each_fixture
def test_a_file_reads_the_same_however_it_was_saved(path):
    text = path.read_text(encoding="utf-8")
    clean = outcome(text)
    assert [name for name, save in SAVED.items() if outcome(save(text)) != clean] == []


def test_an_export_is_found_in_its_zip_among_other_files():
    export = next(path for path in FIXTURES if path.name == "chatgpt.json").read_text(encoding="utf-8")
    members = {"user.json": "{}", "a/conversations-000.json": export, "a/conversations-001.json": export}
    assert len(read(zipped(members)).conversations) == 2
    assert "holds no conversations.json" in outcome(zipped({"a": "1", "b": "2"}))
    assert "damaged" in outcome(zipped(members)[:-30])


@st.composite
def damaged_files(draw):
    data = b"".join(path.read_bytes() for path in draw(st.lists(st.sampled_from(FIXTURES), min_size=1, max_size=2)))
    for _ in range(draw(st.integers(0, 2))):
        start = draw(st.integers(0, len(data)))
        end = draw(st.sampled_from([start, start + 1, start + 50, len(data)]))
        data = data[:start] + draw(st.sampled_from([b"", b"\n", b'"', b"}", b"\n{\n", b"\xe9", b"\0"])) + data[end:]
    return data[draw(st.sampled_from([0, 0, 0, 9])) :]


@thorough
@given(damaged_files(), st.sampled_from([1, 2, 7, 64, 1000]), st.booleans())
def test_feeding_in_any_chunks_equals_loading_whole(data, size, compressed):
    data = gzip.compress(data) if compressed else data
    assert outcome(*(data[start : start + size] for start in range(0, len(data), size))) == outcome(data)
