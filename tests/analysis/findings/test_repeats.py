import json
import random

import pytest

from ctxtui.analysis.findings import findings
from tests.analysis.made_up import assistant, numbered, profile_of, prose, reading, system, tool_use, user

FILE = prose("file", 600)
EDITED = FILE.replace(FILE.split("\n")[20], "an entirely new line stands here")
_pick = random.Random(1)
CHINESE = "".join("".join(chr(_pick.randint(0x4E00, 0x5200)) for _ in range(20)) + "。" for _ in range(40))
FIGURES = "\n".join(",".join(str(_pick.randint(0, 99_999)) for _ in range(6)) for _ in range(60))


def repeats(profile):
    return findings(profile, len(profile.calls), ["repeated-content"])


def results(profile):
    return [block for block in profile.blocks if block.kind == "tool_result"]


def test_all_copies_of_one_text_are_one_finding():
    profile = profile_of(reading(FILE, prose("other"), FILE, FILE))
    first, _, second, last = results(profile)
    (finding,) = repeats(profile)
    assert finding.blocks == [first.id, second.id, last.id]
    assert (finding.saves, finding.estimated) == (first.tokens + second.tokens, False)
    assert finding.message == "read(file3.txt) is in the window 3 times."
    assert finding.policy == f"off:{first.id}+{second.id}"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (FILE, numbered(FILE)),
        (numbered(FILE), numbered("a new first line\n" + EDITED)),
        (FILE, FILE.replace("\n", "\r\n")),
        (FILE, FILE.replace("\n", " ")),
        (json.dumps({"content": FILE}), EDITED),
        (CHINESE, CHINESE[:200] + "改" + CHINESE[200:]),
        (FIGURES, FIGURES + "\n1,2,3"),
    ],
    ids=["numbered", "edited and renumbered", "line ends", "rewrapped", "in JSON", "Chinese", "figures"],
)
def test_nearly_equal_results_keep_the_newer(first, second):
    profile = profile_of(reading(first, second))
    old, new = results(profile)
    (finding,) = repeats(profile)
    assert (finding.blocks, finding.saves) == ([old.id, new.id], old.tokens)
    assert "nearly unchanged" in finding.message


def test_a_part_goes_and_the_whole_stays():
    profile = profile_of(reading(numbered(FILE), numbered("\n".join(FILE.split("\n")[10:40]), 11)))
    whole, part = results(profile)
    (finding,) = repeats(profile)
    assert finding.saves == part.tokens
    assert f"Keep block {whole.id}" in finding.fix


def test_copies_of_each_other_are_found_beside_a_larger_text_that_half_matches_them():
    larger = "\n".join(FILE.split("\n")[:36]) + prose("more", 900)
    profile = profile_of(reading(larger, FILE, EDITED))
    assert [finding.blocks for finding in repeats(profile)] == [[block.id for block in results(profile)[1:]]]


def test_a_file_written_and_read_back():
    profile = profile_of([user("Go."), *tool_use(0, "ok", "write", path="a", text=FILE), *tool_use(1, numbered(FILE))])
    (finding,) = repeats(profile)
    assert finding.saves == results(profile)[1].tokens


def test_a_document_pasted_again_has_no_policy_since_the_question_must_stay():
    profile = profile_of([user(f"{FILE}\nWho signed?"), assistant(), user(f"{FILE}\nWhen does it end?")])
    (finding,) = repeats(profile)
    assert finding.policy is None
    assert finding.estimated
    assert finding.saves == pytest.approx(profile.counter.count(FILE), rel=0.02)


def test_the_copy_in_the_system_prompt_is_the_one_kept():
    (finding,) = repeats(profile_of([system(FILE), *reading(FILE)]))
    assert "Keep block 0" in finding.fix


def test_its_policy_takes_the_saving_off_and_leaves_no_repeat():
    messages = reading(FILE, EDITED, prose("other"))
    (finding,) = repeats(before := profile_of(messages))
    after = profile_of(messages, policy=finding.policy)
    # The call that asked for the copy goes with it.
    assert 0 <= before.calls[-1].prompt - after.calls[-1].prompt - finding.saves < 40
    assert not repeats(after)


def rows(seed):
    pick = random.Random(seed)
    return json.dumps([{"name": prose(pick.random(), 2), "amount": pick.randint(1, 999)} for _ in range(60)])


@pytest.mark.parametrize(
    "messages",
    [
        reading(FILE, prose("other", 600)),
        reading(FILE, FILE[: len(FILE) // 2] + prose("other", 300)),
        reading(rows(1), rows(2)),
        reading(*["The file was updated."] * 40),
        [*reading(FILE), *tool_use(1, "ok", "edit", path="a", old=FILE, new=prose("new", 600))],
    ],
    ids=["different", "half alike", "one schema", "acknowledgements", "an edit quotes what it replaces"],
)
def test_quiet(messages):
    assert not repeats(profile_of(messages))


def test_a_copy_that_has_not_yet_entered_does_not_count():
    assert not findings(profile_of(reading(FILE, FILE)), 2, ["repeated-content"])
