"""Ranks passages against a question by BM25, with SQLite's full-text search."""

import re
import sqlite3
from collections.abc import Sequence

MOST_TERMS = 64
PASSAGE_CHARACTERS = 700
COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about after all also am an and any are as at be because been but by can could did do does for from had has "
        "have he her his how i if in into is it its just me more much must my no not of on or our out please she "
        "should so some than that the their them then there these they this to up us was we were what when where "
        "which who why will with would you your",
    )
)
# These scripts put no spaces between words, so each character is a term.
UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"


def terms(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", _spaced(text).lower()) if word not in COMMON_WORDS]


class PassageIndex:
    """A full-text index, kept in memory only."""

    def __init__(self) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            "CREATE VIRTUAL TABLE passages USING fts5(text, content='', tokenize='porter unicode61')"
        )
        self._size = 0

    def add(self, passages: Sequence[str]) -> None:
        """Passages are numbered from 0, in the order added."""
        self._database.executemany(
            "INSERT INTO passages(rowid, text) VALUES (?, ?)", enumerate(map(_spaced, passages), self._size)
        )
        self._size += len(passages)

    def ranked(self, question: str, most: int = -1) -> list[int]:
        """The passages that match, best first. Each term is quoted, so a question is never query syntax."""
        words = list(dict.fromkeys(reversed(terms(question))))[:MOST_TERMS]
        if not words:
            return []
        query = "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank, rowid LIMIT ?"
        return [row for (row,) in self._database.execute(query, (" OR ".join(f'"{word}"' for word in words), most))]

    def __del__(self) -> None:
        self._database.close()


def ranked(question: str, passages: Sequence[str]) -> list[int]:
    index = PassageIndex()
    index.add(passages)
    return index.ranked(question)


def passages_of(text: str) -> list[str]:
    """Stretches that join to the text, cut at a paragraph, line, sentence or word where there is one."""
    found, start = [], 0
    while len(text) - start > PASSAGE_CHARACTERS:
        least, most = start + PASSAGE_CHARACTERS // 4, start + PASSAGE_CHARACTERS
        cuts = (
            at + len(mark) for mark in ("\n\n", "\n", ". ", "。", " ") if (at := text.rfind(mark, least, most)) >= 0
        )
        end = next(cuts, most)
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def _spaced(text: str) -> str:
    return text if text.isascii() else re.sub(UNSPACED, r" \g<0> ", text)
