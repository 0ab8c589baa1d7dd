"""Masks secrets in a picture that is about to be shared.

A screen shows a secret clipped, wrapped, and far from the name that gives it away. So secrets are found in the whole
texts that the screen is drawn from, and then every piece of one is masked.
"""

import re
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len

from ctxtui.analysis.tokens import Token
from ctxtui.draw.secrets import secrets_in
from ctxtui.draw.spans import Line, text_of
from ctxtui.ledger.profile import Profile, cached_on_profile

MASK = "•"
FRAGMENT = 6
"""A piece of a secret this long is masked anywhere. A shorter one, a remnant, is masked where a text was cut."""
LONE_REMNANT = 3
"""Anything shorter is as likely to be a figure, unless the rest of the secret is in the next row."""
# An ellipsis, or the edge of a row, a panel or a column.
CUT_BEFORE = re.compile(r"(?:…|^ ?|  |[│┃] ?)(?=[^\s│┃])")
CUT_AFTER = re.compile(r"(?<=[^\s│┃])(?:…| ?$|  | ?[│┃])")
WORD = re.compile(r"[A-Z]?[a-z_ .-]{1,11}|[A-Z_]{1,12}")


class Secrets(NamedTuple):
    """Some secrets, as the pieces to look for."""

    fragments: frozenset[str]
    starts: frozenset[str]
    """The first few characters of each, at every length up to a fragment's."""
    ends: frozenset[str]


def secrets_of(profile: Profile | None, other_texts: Iterable[str] = ()) -> Secrets:
    """The secrets in a profile, and in whatever else a screen may quote."""
    return _pieces(_profile_secrets(profile) if profile else frozenset(), tuple(other_texts))


def masked(lines: Sequence[Line], secrets: Secrets) -> list[Line]:
    """A screen's rows at the same widths, without `secrets` or any other that a row holds whole."""
    rows = list(map(text_of, lines))
    found = [frozenset[int](), *(_places_in_row(row, secrets) for row in rows), frozenset[int]()]
    return [
        _masked_line(line, here | _remnants(row, secrets, above, below))
        for line, row, above, here, below in zip(lines, rows, found, found[1:], found[2:], strict=False)
    ]


def masked_tokens(tokens: Sequence[Token], secrets: Secrets) -> list[Token]:
    """A token of a secret also loses its id and its bytes, which would spell it."""
    places = _places("".join(token.text for token in tokens), secrets)
    shown, start = [], 0
    for token in tokens:
        end = start + len(token.text)
        # A token with no text is the start of the next character.
        is_secret = not places.isdisjoint(range(start, max(end, start + 1)))
        text = _masked_text(token.text, start, places)
        shown.append(token._replace(text=text, id=None, bytes=b"") if is_secret else token)
        start = end
    return shown


@cached_on_profile
def _profile_secrets(profile: Profile) -> frozenset[str]:
    texts = {text for block in profile.sized.blocks for text in (block.text, block.name)}
    texts.update(subagent.name for subagent in profile.thread.subagents)
    texts.update(note.text for note in profile.remarks)
    texts.update((profile.source.name, profile.thread.title, profile.model.name, profile.policy or ""))
    return frozenset(secret for text in texts for secret in secrets_in(text))


@lru_cache(maxsize=2)
def _pieces(known: frozenset[str], texts: tuple[str, ...]) -> Secrets:
    secrets = known.union(*map(secrets_in, texts))
    sizes = range(1, FRAGMENT + 1)
    return Secrets(
        fragments=frozenset(each[at : at + FRAGMENT] for each in secrets for at in range(len(each) - FRAGMENT + 1)),
        starts=frozenset(each[:size] for each in secrets for size in sizes),
        ends=frozenset(each[-size:] for each in secrets for size in sizes),
    )


def _places(text: str, secrets: Secrets) -> frozenset[int]:
    """The indexes of the characters that belong to a secret."""
    places: set[int] = set()
    for secret in secrets_in(text):
        for match in re.finditer(re.escape(secret), text):
            places.update(range(*match.span()))
    for start, end in _fragment_runs(text, secrets):
        is_whole = text[start : start + FRAGMENT] in secrets.starts and text[end - FRAGMENT : end] in secrets.ends
        is_cut = CUT_AFTER.match(text, end) or text[max(0, start - 2) : start].strip(" │┃…") == ""
        # With a password such as `postgres2024`, the word `postgres` stays readable elsewhere.
        if is_whole or is_cut or not WORD.fullmatch(text, start, end):
            places.update(range(start, end))
    return frozenset(places)


_places_in_row = lru_cache(maxsize=512)(_places)


def _fragment_runs(text: str, secrets: Secrets) -> list[tuple[int, int]]:
    """The start and end of each run of overlapping fragments."""
    runs: list[tuple[int, int]] = []
    for at in range(len(text) if secrets.fragments else 0):
        if text[at : at + FRAGMENT] in secrets.fragments:
            start = runs.pop()[0] if runs and at < runs[-1][1] else at
            runs.append((start, at + FRAGMENT))
    return runs


def _remnants(row: str, secrets: Secrets, above: Set[int], below: Set[int]) -> set[int]:
    """The indexes of a secret's last characters just after a cut, and of its first just before one.

    `above` and `below` are the masked indexes of the neighbouring rows.
    """
    places: set[int] = set()
    if not secrets.starts:
        return places
    for cut in CUT_BEFORE.finditer(row):
        start = cut.end()
        shortest = 1 if cut[0] == "…" or start <= max(above, default=-1) else LONE_REMNANT
        for end in range(start + shortest, min(start + FRAGMENT, len(row) + 1)):
            if row[start:end] in secrets.ends and not re.match("[A-Za-z0-9]", row[end:]):
                places.update(range(start, end))
    for cut in CUT_AFTER.finditer(row):
        end = cut.start()
        shortest = 1 if cut[0] == "…" or end > min(below, default=end) else LONE_REMNANT
        for start in range(max(0, end - FRAGMENT + 1), end - shortest + 1):
            if row[start:end] in secrets.starts:
                places.update(range(start, end))
    return places


def _masked_line(line: Line, places: Set[int]) -> Line:
    if not places:
        return line
    spans, start = [], 0
    for span in line:
        spans.append(span._replace(text=_masked_text(span.text, start, places)))
        start += len(span.text)
    return spans


def _masked_text(text: str, start: int, places: Set[int]) -> str:
    """`start` is the index of the text's first character."""
    return "".join(MASK * cell_len(each) if at in places else each for at, each in enumerate(text, start))
