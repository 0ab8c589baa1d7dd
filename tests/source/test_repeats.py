import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtui.source import repeats
from ctxtui.source.repeats import SHORTEST_LINE, RepeatParser

PADDING = {"padding": "x" * SHORTEST_LINE}
keys = st.sampled_from(["messages", "a", "", 'é"', "]"])
values = st.recursive(
    st.sampled_from([1, 12, None, "}", '[{"']),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=3),
)


@given(st.lists(st.dictionaries(keys, values), max_size=6), st.sampled_from([(",", ":"), (", ", ": ")]), st.data())
def test_it_gives_what_json_does_or_nothing_even_for_a_damaged_line(records, separators, data):
    parser = RepeatParser()
    for record in records * 2:
        line = json.dumps({**record, **PADDING}, separators=separators)
        cut = data.draw(st.integers(0, len(line) - SHORTEST_LINE))
        for text in (line, line[:cut] + line[cut + 1 :], line + "}"):
            parsed = parser.parse(text)
            assert parsed is None or parsed == json.loads(text)


@pytest.mark.parametrize(("kept", "is_shared"), [(1000, True), (10, False)])
def test_an_object_is_shared_between_lines_within_a_limit_and_never_within_one(monkeypatch, kept, is_shared):
    monkeypatch.setattr(repeats, "MOST_CHARACTERS_KEPT", kept)
    line = json.dumps({"request": {"messages": [{"role": "user"}, {"n": 1}, {"n": 1}]}, **PADDING})
    parser = RepeatParser()
    first, second = (parser.parse(line)["request"]["messages"] for _ in range(2))
    assert first == second and second[1] is not second[2]
    assert (first[0] is second[0]) == is_shared
