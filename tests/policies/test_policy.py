"""A policy is parsed once, and edited as steps."""

import pytest

from ctxtui.policies.policy import NO_POLICY, parse_policy

REPLACE = r"replace:pattern='\d{1,3},\d{3}':text=N"


def texts(policy):
    return [step.text for step in policy.steps]


def test_the_replace_example_of_the_docs_is_one_step():
    (step,) = parse_policy(REPLACE).steps
    assert (step.name, step.arguments) == ("replace", (("pattern", r"\d{1,3},\d{3}"), ("text", "N")))


@pytest.mark.parametrize("quote", "'\"")
def test_quotes_protect_commas_and_colons(quote):
    first, second = parse_policy(f"pin:matching={quote}Note: a, b{quote}, clip:300").steps
    assert first.arguments == (("matching", "Note: a, b"),)
    assert (second.name, second.arguments) == ("clip", (("", "300"),))


def test_an_apostrophe_inside_a_value_is_no_quote():
    assert texts(parse_policy("pin:matching=don't,pin:matching=won't")) == ["pin:matching=don't", "pin:matching=won't"]


def test_a_file_is_told_from_a_value_that_names_one():
    policy = parse_policy("mine.toml,pin:matching=setup.toml")
    assert [step.is_file for step in policy.steps] == [True, False]


def test_then_adds_only_the_steps_that_are_new():
    joined = parse_policy(f"{REPLACE},edges").then(parse_policy("edges,drop-oldest"))
    assert texts(joined) == [REPLACE, "edges", "drop-oldest"]
    assert parse_policy(joined.text) == joined


def test_without_last_takes_a_whole_step():
    assert parse_policy(f"edges,{REPLACE}").without_last() == parse_policy("edges")
    assert parse_policy(REPLACE).without_last() == NO_POLICY


@pytest.mark.parametrize(
    ("before", "block", "after"),
    [
        ("none", 3, "pin:3"),
        ("pin:3", 3, "none"),
        (f"{REPLACE},pin:7", 3, f"pin:3+7,{REPLACE}"),
        ("pin:blocks=3+7,off:3", 3, "pin:7,off:3"),
        ("pin:matching=3", 3, "pin:3,pin:matching=3"),
    ],
)
def test_toggle_block_changes_only_its_own_step(before, block, after):
    assert parse_policy(before).toggle_block("pin", block) == parse_policy(after)
