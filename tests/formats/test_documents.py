import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtui.errors import CtxtuiError
from ctxtui.formats.documents import splitter
from ctxtui.transcript import Message, Part

PASSAGE = "The lighthouse was built in 1871, and its lamp has turned through every night since then but two."
QUESTION = "When was it built?"


def split(text, kind="user", pattern=None):
    part = Part(kind, text)
    return splitter(pattern)(Message(kind, [part]), part)


@pytest.mark.parametrize(
    ("text", "documents"),
    [
        (f"<document>{PASSAGE}</document>\n{QUESTION}", 1),
        (f"{QUESTION}\n<context>\n{PASSAGE}\n</context>\n", 1),
        (f"Use the <context> below. {QUESTION}\n<context>{PASSAGE}</context>", 1),
        (f"<documents>\n<document>{PASSAGE}</document>\n<document>{PASSAGE}</document>\n</documents>{QUESTION}", 2),
        (f"Context: {PASSAGE}\nQuestion: {QUESTION}", 1),
        (f"Context:\n{PASSAGE}\n\n{PASSAGE}\n\n{QUESTION}", 1),
        (f"Context:\n{PASSAGE}\n{QUESTION}", 1),
        (f"Context: {PASSAGE} {QUESTION}", 1),
        (f"{QUESTION}\n\nContext:\n{PASSAGE}", 1),
        (f"## Context\n{PASSAGE}\n## Ask\n{QUESTION}", 1),
        (f"Document 1:\n{PASSAGE}\n\nDocument 2:\n{PASSAGE}\n\n{QUESTION}", 2),
        (f"{QUESTION}\n```text\n{PASSAGE * 8}\n```", 1),
    ],
)
def test_pasted_text_is_a_document_and_the_question_is_not(text, documents):
    stretches = split(text)
    assert sum(kind == "document" for kind, _, _ in stretches) == documents
    assert all((kind == "document") == (PASSAGE in words) for kind, words, _ in stretches)
    assert any(kind == "user" and QUESTION in words for kind, words, _ in stretches)


@pytest.mark.parametrize(
    "text",
    [
        f"Context: I am new here. {QUESTION}",
        f"Context: {PASSAGE}\nTell me its age.",
        f"<document>{PASSAGE} and it never closes. {QUESTION} </p>",
        f"{QUESTION}\n```\nprint(1)\n```\n{PASSAGE * 8}",
        f"Source: my notes\n{PASSAGE}\n\n{QUESTION}",
        f"```\ncontext: {PASSAGE}\n```\n\n{QUESTION}",
    ],
)
def test_doubtful_text_stays_the_users(text):
    assert split(text) == [("user", text, "")]


def test_a_system_prompt_is_split_and_a_reply_is_not():
    text = f'Answer from this.\n<doc title="Lights">{PASSAGE}</doc>'
    assert [(kind, name) for kind, _, name in split(text, "system")] == [("system", ""), ("document", "Lights")]
    assert len(split(text, "assistant")) == 1


def test_text_that_matches_the_users_pattern_is_a_document():
    assert split("[1] a\n[2] b\nWhy?", pattern=r"^\[\d\].*") == [
        ("document", "[1] a\n", ""),
        ("document", "[2] b", ""),
        ("user", "\nWhy?", ""),
    ]
    assert split("Why?", pattern="x*") == [("user", "Why?", "")]
    with pytest.raises(CtxtuiError, match="not a regular expression"):
        splitter("(")


PIECES = [
    "<doc>",
    "</doc>",
    "<context>",
    "</context>",
    "Context:",
    "Question:",
    "```",
    "\n",
    " ",
    "?",
    PASSAGE * 7,
    "# ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from([None, "lamp", r"\?.*", ""]))
def test_stretches_join_to_the_text(text, pattern):
    stretches = split(text, pattern=pattern)
    assert "".join(words for _, words, _ in stretches) == text
    assert not text or all(words for _, words, _ in stretches)
