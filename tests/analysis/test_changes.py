from hypothesis import given
from hypothesis import strategies as st

from ctxtui.analysis.diff import changes, common_ends, difference
from ctxtui.ledger.call_window import CallWindow
from tests.analysis.made_up import assistant, profile_of, prose, reading, system, tool, user

CHAT = [system("Be brief."), user("One?"), assistant("Yes."), user("Two?"), assistant("No."), user("Three?")]


def between(before, after):
    return changes(*(CallWindow(profile, len(profile.calls)) for profile in (before, after)))


def verbs(changed):
    return sorted((change.verb, change.block.text) for change in changed.blocks)


def test_a_file_does_not_differ_from_itself():
    changed = between(profile_of(CHAT), profile_of(CHAT))
    assert (changed.blocks, changed.tokens, changed.unchanged, changed.shared_blocks) == ([], 0, 6, 6)


def test_an_edit_in_place_is_one_change():
    changed = between(profile_of(CHAT), profile_of([*CHAT[:3], user("Two, or more?"), *CHAT[4:]]))
    assert verbs(changed) == [("changed", "Two, or more?")]
    assert (changed.shared_blocks, changed.recounted) == (3, 0)


def test_a_turn_that_left_and_another_that_came_are_no_edit():
    changed = between(profile_of(CHAT), profile_of([CHAT[0], *CHAT[3:], assistant("Maybe."), user("Four?")]))
    assert verbs(changed) == [("added", "Four?"), ("added", "Maybe."), ("removed", "One?"), ("removed", "Yes.")]


def test_tools_pair_by_name_whatever_their_order():
    before, after = [tool("a"), tool("b"), tool("c")], [tool("c"), tool("b", 90), tool("a")]
    changed = between(profile_of(CHAT, before), profile_of(CHAT, after))
    assert [(change.verb, change.block.block.name) for change in changed.blocks] == [("changed", "b")]
    assert changed.reordered


def test_the_same_text_under_another_model_is_recounted_and_not_changed():
    messages = reading(prose(1))
    changed = between(profile_of(messages), profile_of(messages, model="gpt-4"))
    assert changed.blocks == []
    assert changed.recounted == changed.tokens != 0


def test_a_cleared_result_is_a_change_of_that_result():
    profile = profile_of(reading(prose(1), prose(2)), policy="clear-tool-results:keep=1")
    (cleared,) = (change for change in changes(CallWindow(profile, 2), CallWindow(profile, 3)).blocks if change.before)
    assert (cleared.verb, cleared.before.text) == ("changed", prose(1))
    assert cleared.tokens < 0


@given(st.text("ab", max_size=8), st.text("ab", max_size=8))
def test_common_ends_are_common_and_do_not_overlap(old, new):
    start, end = common_ends(old, new)
    assert old[:start] == new[:start]
    assert old == new or old[: start + 1] != new[: start + 1]
    assert old[len(old) - end :] == new[len(new) - end :]
    assert start + end <= min(len(old), len(new))


def test_a_difference_shows_where_the_texts_part():
    assert difference("x" * 90 + " at 10:01", "x" * 90 + " at 10:02") == "“…xxxx at 10:01” became “…xxxx at 10:02”"
