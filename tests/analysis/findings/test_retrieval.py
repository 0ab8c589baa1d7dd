"""Findings on the prompts of an app that retrieves passages. Every one is made up."""

import base64
import struct

import pytest

import ctxtui
from ctxtui.analysis.findings import conversation_findings
from ctxtui.subjects.titles import request_in
from tests.analysis.made_up import assistant, body, profile_of, prose, system, user

LINES = prose("manual", 3_000).split("\n")


def chunk(first, last):
    return " ".join(LINES[first:last])


def tagged(*chunks):
    documents = "".join(f"<document>{text}</document>\n" for text in chunks)
    return [user(f"{documents}What is the warranty?")]


def headed(*chunks):
    return [user("Context:\n" + "\n\n".join(chunks) + "\n\nQuestion: What is the warranty?")]


def found(rule, messages):
    return conversation_findings(profile_of(messages), [rule])


@pytest.mark.parametrize("wrapped", [tagged, headed])
def test_chunks_that_overlap_a_little_save_the_overlap(wrapped):
    overlapping = wrapped(chunk(0, 50), chunk(100, 150), chunk(40, 90), chunk(200, 250))
    merged = wrapped(chunk(0, 50), chunk(100, 150), chunk(50, 90), chunk(200, 250))
    (finding,) = found("repeated-content", overlapping)
    assert finding.saves == pytest.approx(profile_of(overlapping).peak.prompt - profile_of(merged).peak.prompt, abs=3)
    assert (finding.policy is None) == (wrapped is tagged)
    assert not found("repeated-content", merged)


def test_a_whole_copy_of_a_chunk_is_one_finding_with_its_policy():
    (finding,) = found("repeated-content", tagged(chunk(0, 50), chunk(100, 150), chunk(0, 50)))
    assert finding.policy.startswith("off")


def test_a_policys_copy_of_a_chunk_does_not_overlap_its_original():
    messages = [*tagged(chunk(0, 50), chunk(100, 150)), assistant(), *tagged(chunk(200, 250)), assistant(), user("So?")]
    profile = ctxtui.load(body(messages), policy="clip:kind=document:tokens=200:earlier=true")
    copies = [block for block in profile.blocks if block.stays and block.block.origin is not None]
    assert any(profile.blocks[copy.block.origin].stays for copy in copies)
    assert not conversation_findings(profile, ["repeated-content"])


def test_two_fenced_versions_of_a_text_do_not_overlap():
    assert not found("repeated-content", [user(f"Compare.\n```\n{chunk(0, 50)}\n```\n```\n{chunk(30, 80)}\n```")])


def test_different_images_are_no_copies():
    def image(height):
        header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 400, height) + bytes(9)
        return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(header).decode()}"}}

    assert not found("repeated-content", [user([image(100), image(250), {"type": "text", "text": "Compare."}])])


def test_a_response_schema_that_the_server_keeps_out_of_the_prompt_is_no_lost_system_prompt():
    schema = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object", "title": "Warranty"}}}
    request = body([system("Be brief."), user("What is the warranty?")], model="gpt-oss:20b", response_format=schema)
    assert not conversation_findings(ctxtui.load(request), ["lost-instruction"])


def test_passages_that_are_mostly_html_should_be_indexed_as_text():
    cell = '<td style="width: 30%; padding: 1pt" align="center"><font face="Arial" size="2">{}</font></td>'
    page = "\n".join(f"<tr>{cell.format(at)}{cell.format(line[:12])}</tr>" for at, line in enumerate(LINES[:30]))
    (finding,) = found("wasteful-encoding", headed(page))
    assert finding.title.startswith("HTML wastes") and finding.saves > profile_of(headed(page)).peak.prompt / 2
    assert not found("wasteful-encoding", [user(f"Mend my table.\n```\n{page}\n```")])


def test_the_model_is_not_blamed_for_a_question_that_is_in_the_history_twice():
    def title(second):
        messages = [user("Warranty?"), assistant(chunk(0, 30)), user(second), assistant(chunk(0, 30)), user("Thanks")]
        return found("repeated-content", messages)[0].title

    assert (title("Warranty?"), title("Returns?")) == ("An exchange is repeated", "The model repeats itself")


@pytest.mark.parametrize("ending", ["Q: How long?\nA:", f"{' ' * 20}Question:\nHow long?\nHelpful Answer: "])
def test_the_title_is_the_question_alone(ending):
    assert request_in(f"You are an analyst of manuals.\n{ending}") == "How long?"
