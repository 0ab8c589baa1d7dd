"""Masks keys and tokens in a picture that is about to be shared."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ctxtui.draw.spans import Line, text_of
from ctxtui.ledger.profile import Profile, cached_on_profile

KNOWN = r"""
    (?<![A-Za-z0-9])(?:
        (?:sk|pk|rk)[-_](?=[\w-]*[\dA-Z])[\w-]{8,}
      | (?:gh[pousr]|github_pat|hf|npm|gsk|glpat|xai|pplx|r8|dop_v1|whsec)[-_][\w-]{16,}
      | xox[abeprs]-[\w-]{8,} | (?:AKIA|ASIA)[0-9A-Z]{12,} | AIza[\w-]{16,} | ya29\.[\w.-]{16,} | pypi-[\w-]{30,}
      | eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?
    )
  | -----BEGIN[ A-Z]*PRIVATE\ KEY-----(?P<pem>[^-]{16,8000})
  | (?i:bearer|basic)\ (?P<header>(?=[\w.~+/=-]*[\d=])[\w.~+/=-]{12,})
  | ://[^\s/:@]{0,200}:(?P<url>[^\s/@]{3,200})@
  | (?i:key|secret|token|passw(?:or)?d|credential)\w{0,20}\\?["']?\s{0,3}(?:[:=]|\ is)\s{0,3}\\?["']?
    (?P<value>(?=[^\s"'\\]{0,40}\d)(?=[^\s"'\\]{0,40}[A-Za-z])[^\s"'\\,;()\[\]{}]{8,200})
"""
# Any stretch of a secret this long is masked, wherever a row happens to cut it.
FRAGMENT = 6
MASK = "•"


def masked(lines: Iterable[Line], profile: Profile | None = None) -> list[Line]:
    """With the profile, a secret is caught even where it is wrapped, clipped or cut into tokens."""
    fragments = _fragments(profile) if profile else frozenset()
    return [_masked(line, fragments) for line in lines]


def _masked(line: Line, fragments: frozenset[str]) -> Line:
    hidden = _hidden(text_of(line), fragments)
    if not hidden:
        return line
    spans, start = [], 0
    for span in line:
        text = "".join(MASK if at in hidden else character for at, character in enumerate(span.text, start))
        spans.append(span._replace(text=text))
        start += len(span.text)
    return spans


@lru_cache(maxsize=512)
def _hidden(row: str, fragments: frozenset[str]) -> frozenset[int]:
    # Without colour, a rule stands between tokens.
    places = [at for at, character in enumerate(row) if character != "│"]
    text = row.replace("│", "")
    stretches = list(_secrets(text))
    if fragments:
        stretches += [(at, at + FRAGMENT) for at in range(len(text)) if text[at : at + FRAGMENT] in fragments]
    return frozenset(places[at] for start, end in stretches for at in range(start, end) if text[at].isascii())


@cached_on_profile
def _fragments(profile: Profile) -> frozenset[str]:
    texts: Sequence[str] = [block.text for block in profile.sized.blocks]
    secrets = {piece for text in texts for start, end in _secrets(text) for piece in text[start:end].split()}
    return frozenset(secret[at : at + FRAGMENT] for secret in secrets for at in range(len(secret) - FRAGMENT + 1))


def _secrets(text: str) -> Iterable[tuple[int, int]]:
    return (match.span(match.lastgroup or 0) for match in re.finditer(KNOWN, text, re.VERBOSE | re.ASCII))
