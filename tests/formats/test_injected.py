from hypothesis import given
from hypothesis import strategies as st

from ctxtui.formats.injected import mark_injected
from ctxtui.transcript import Message, Part

OPEN, CLOSE = "<system-reminder>", "</system-reminder>"


def marked(text, role="user"):
    return [(part.kind, part.name, part.text) for part in mark_injected(Message(role, [Part(role, text)])).parts]


def test_a_reminder_is_split_from_the_users_words():
    reminder = f"{OPEN}be brief{CLOSE}\n"
    assert marked(f"{reminder}why?") == [("system", "reminder", reminder), ("user", "", "why?")]


def test_a_tag_that_is_written_about_or_never_closed_is_the_users():
    for text in (f"what does {OPEN}this{CLOSE} mean?", f"{OPEN} is a tag</b>"):
        assert marked(text) == [("user", "", text)]


def test_a_reply_is_left_alone():
    assert marked(f"{OPEN}x{CLOSE}", "assistant") == [("assistant", "", f"{OPEN}x{CLOSE}")]


@given(st.lists(st.sampled_from([OPEN, CLOSE, "<skill>", "</skill>", "\n", " ", "a"])).map("".join))
def test_no_character_is_lost(text):
    assert "".join(piece for _, _, piece in marked(text)) == text
