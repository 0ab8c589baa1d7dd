"""The steps that search: recall, retrieve on tool results, and their index."""

import random

import pytest

import ctxtui
from ctxtui.models.count_cache import CountCache
from ctxtui.models.tokenizers.builtin import builtin_tokenizer
from ctxtui.policies import bm25
from ctxtui.policies.searches import Searcher
from tests.analysis.made_up import assistant, prose, tool_use, user
from tests.conversations import SAMPLES, words


def last_window(report):
    return report.window(len(report.calls))


def holds(report, phrase):
    return any(phrase in block.text for block in last_window(report))


def results(report):
    return [block.text for block in last_window(report) if block.kind == "tool_result"]


@pytest.mark.parametrize("window", [650, 800, 1000, 1300, 1536, 1700])
def test_the_allergy_comes_back_for_the_question_about_peanuts(window):
    report = ctxtui.load(SAMPLES / "trip.json", window=window, policy="recall")
    (match,) = report.find("allergic to peanuts")
    assert match.stays[0].reason == "stored" and match.recalled[-1] == 8 and match.left is None
    assert not any(call.overflow for call in report.calls)


@pytest.mark.parametrize(
    ("fact", "other", "question"),
    [
        ("Our cat needs her insulin twice a day.", "What do I need for day {}?", "What do I need to know about cats?"),
        ("Mi hija es celíaca.", "¿Es buena la ruta {} para mi hija?", "¿Este pan es para celíacos?"),
        ("Ich vertrage keine Erdnuss.", "Sind da Züge am Tag {}?", "Sind da Erdnüsse drin?"),
        ("У меня аллергия на арахис.", "Почему поезд {} опоздал?", "Почему соус с арахисом?"),
        ("我对花生严重过敏。", "第{}天有什么博物馆？", "这个菜里有花生吗？"),
        ("저는 땅콩에 알레르기가 있어요.", "{}번 기차가 있나요?", "이 음식에 땅콩이 있나요?"),
        ("मुझे मूंगफली से एलर्जी है।", "क्या दिन {} में ठंड है?", "क्या इस खाने में मूंगफली है?"),
    ],
)
def test_it_matches_other_forms_of_a_word_in_other_languages(fact, other, question):
    asked = [fact, *map(other.format, range(8))]
    messages = [message for text in asked for message in (user(text), assistant(words(100)))]
    report = ctxtui.load([*messages, user(question)], window=500, reserve=50, policy="recall")
    assert 0 in report.calls[-1].entry.recalled and not report.calls[-1].overflow


def agent(*, then="pruning"):
    """One long turn. The first result holds the fact, and the last call names what the agent is now after."""
    found = [f"{prose(0, 400)}\nThe quince ripens in October.\n{prose(1, 400)}", *(prose(n, 100) for n in range(2, 9))]
    uses = [tool_use(number, text, "query", page=number) for number, text in enumerate(found)]
    return [user("Plan."), *(message for use in uses for message in use), *tool_use(9, words(100), "query", q=then)]


def test_in_one_long_turn_a_result_returns_by_passage_with_its_call():
    report = ctxtui.load(agent(then="quinces"), window=1500, reserve=50, policy="recall")
    call, result = last_window(report)[1:3]
    assert {call.id, result.id} == set(report.calls[-1].entry.recalled)
    assert call.block.part.call_id == result.block.part.call_id == "call0"
    assert "quince ripens" in result.text and result.text.startswith("[…]") and result.text.endswith("[…]")
    assert not any(call.overflow for call in report.calls)
    assert not holds(ctxtui.load(agent(), window=1500, reserve=50, policy="recall"), "quince ripens")


def test_what_returns_is_within_the_budget():
    report = ctxtui.load(agent(then="quinces"), window=1500, reserve=50, policy="recall:60")
    assert 0 < sum(report.blocks[id].tokens for id in report.calls[-1].entry.recalled) <= 60


def test_documents_that_are_too_long_by_themselves_are_cut_to_their_best_passages():
    report = ctxtui.load(SAMPLES / "lease.json", window=900, reserve=100, policy="recall")
    assert not report.calls[-1].overflow and holds(report, "eighty kilometres")


@pytest.mark.parametrize("first", ["keep-last:1", "summarize:text=Thailand."])
def test_it_recalls_what_another_step_forgot_as_that_was_left(first):
    report = ctxtui.load(SAMPLES / "trip.json", policy=f"replace:pattern=adrenaline:text=X,{first},recall")
    assert holds(report, "I carry two X pens") and not holds(report, "adrenaline")
    assert holds(report, "Thailand.") == ("summarize" in first) and not report.calls[-1].overflow


def test_retrieve_leaves_placeholders_and_the_result_that_is_not_yet_read():
    report = ctxtui.load(agent(then="quinces"), policy="retrieve")
    first, *others, newest = results(report)
    assert "quince ripens" in first and len(first) < 800
    assert others.count("[tool result not retrieved]") >= 5 and len(others) == 7
    assert newest == words(100)
    assert not holds(ctxtui.load(agent(then=prose(5, 100)), policy="retrieve"), "quince ripens")


def test_retrieve_does_not_undo_what_another_step_did_to_a_result():
    assert not holds(
        ctxtui.load(agent(then="quinces"), policy="replace:quince:earlier=true,retrieve", message="Quinces?"),
        "quince ripens",
    )


def test_retrieve_can_be_kept_to_documents():
    assert results(ctxtui.load(agent(), policy="retrieve:kind=document")) == results(ctxtui.load(agent()))


def test_queries_read_a_linear_number_of_postings_and_still_find_a_rare_word(monkeypatch):
    monkeypatch.setattr(bm25, "FIRST_ALLOWANCE", 0)
    index, read = bm25.PassageIndex(bm25.Lexicon()), 0
    index.add(["quince"])
    for _ in range(2000):
        index.add(["apple"])
        read += len(scores := index.scores(index.weights([("apples and quinces", 1)])))
    assert bm25.best_first(scores)[0] == 0 and read < 2000 * (bm25.QUERY_ALLOWANCE + 1)


def test_a_replay_takes_an_earlier_ones_answers_as_far_as_its_searches_are_the_same(monkeypatch):
    chance, words = random.Random(0), ["pear", "graft", "ladder", "cider", "meadow", "wasp", "quince"]
    searches = [([" ".join(chance.choices(words, k=9))], [(chance.choice(words), 1.0)]) for _ in range(12)]
    changed = [*searches[:8], (["wasp frost"], [("wasp", 1.0)]), *searches[8:]]
    scored, score = [], bm25.PassageIndex.scores
    monkeypatch.setattr(bm25.PassageIndex, "scores", lambda *given: scored.append(1) or score(*given))

    def answers(count, searches):
        searcher = Searcher(count)
        return [
            searcher.search(*each) or (searcher.ranked, searcher.scores, searcher._answer.allowance)
            for each in searches
        ]

    used, fresh = (CountCache(builtin_tokenizer("o200k_base")) for _ in range(2))
    answers(used, searches)
    scored.clear()
    again = answers(used, changed)
    assert len(scored) == 5 and again == answers(fresh, changed)
