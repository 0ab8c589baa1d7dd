"""Finds the speakers' labels that stand on lines of their own, as headings or in bold or italics."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.formats.text.plain import LABELS, Label, is_code_with_labels, outside_fences
from ctxtui.formats.wire.common import ROLES
from ctxtui.transcript import Role

HEADING = r"""(?xi)\n(?:
    (?P<markup>\#{1,6}[ ]+[*_]{0,3}|[*_]{1,3}(?![ *_]))[^\w\n]{0,6}
    (?P<name>[^\W\d_][^\W_]{0,19}(?:[ .-][^\W_]{1,20}){0,2}?)(?:[ ](?:prompt|message))?
    [*_:]{0,4}(?P<detail>(?:[ ]-[ ]sidechain)?
    (?:[ ]?[*_]?[(\[][^\n]{1,120}[)\]]|[ ][-–—·|][ ]\d[^\n]{0,40}|[ ]\d{1,4})?)
    [*_:： ]*(?=\n|$)
    | \{\{role[ ]["'](?P<role>\w+)["']\}\} | ={8,}[ ](?P<message>\w+)[ ]Message[ ]={8,}
)"""
# What exporters call the two sides. These are common headings too, so they count only in what looks like an export.
EXPORTED: dict[str, Role] = {
    **dict.fromkeys(("prompt", "you asked"), "user"),
    **dict.fromkeys((
        "response", "cursor", "copilot", "cline", "roo",
        "roo code", "cascade", "codex", "deepseek", "grok", "perplexity", "model",
    ), "assistant"),
}  # fmt: skip
LONGEST_HEADER = 1500
SPECSTORY = "_**"


class Heading(NamedTuple):
    start: int
    end: int
    markup: str
    name: str
    detail: str
    role: Role | None
    is_quoted: bool
    """It stands in a fenced block, or after a fence that was left open."""


def headings_in(text: str) -> list[Label]:
    """The labels, or none if they make no conversation. A label's `name` is the detail after the speaker."""
    headings = _in_one_style(_candidates(text))
    if not headings:
        return []
    speakers = _speakers(headings, text)
    headings = [heading for heading in headings if heading.name in speakers]
    labels = [Label(heading.start, heading.end, speakers[heading.name], heading.detail) for heading in headings]
    # Exporters leave fences open. Labels that take strict turns between rules are believed over the fences.
    takes_turns = all(one.role != other.role for one, other in pairwise(labels))
    is_ruled = all(follows_rule(text, label.start) for label in labels[1:])
    if not (takes_turns and is_ruled) and not any(heading.markup == SPECSTORY for heading in headings):
        labels = [label for label, heading in zip(labels, headings, strict=True) if not heading.is_quoted]
    return labels if _make_a_conversation(labels, text) and not is_code_with_labels(text, labels) else []


def _candidates(text: str) -> list[Heading]:
    padded = f"\n{text}"
    matches = list(re.finditer(HEADING, padded))
    unquoted = {match.start() for match in outside_fences(matches, padded)}
    found = []
    for match in matches:
        name = (match["name"] or match["role"] or match["message"]).lower()
        role = LABELS.get(name) or EXPORTED.get(name) if match["name"] else ROLES.get(name)
        if match["name"] or role:
            markup, detail = match["markup"] or "", (match["detail"] or "").strip()
            found.append(
                Heading(match.start(), match.end() - 1, markup, name, detail, role, match.start() not in unquoted)
            )
    return found


def _in_one_style(headings: Sequence[Heading]) -> list[Heading]:
    """Those written like the user's first. A heading in a reply is then no label in a file whose labels are bold."""
    users = [heading for heading in headings if heading.role == "user" and not heading.is_quoted]
    if not users:
        return []
    style = users[0].markup
    return [heading for heading in headings if heading.markup == style or heading.markup[:1] == style[:1] == "#"]


def _speakers(headings: Sequence[Heading], text: str) -> dict[str, Role]:
    """The one name that each role goes by in this file."""
    first = next(heading for heading in headings if heading.role == "user")
    is_export = first.start < LONGEST_HEADER or sum(heading.name == first.name for heading in headings) > 2
    known = [heading for heading in headings if heading.name not in EXPORTED or is_export or not heading.markup]
    if first.name != "prompt":
        known = [heading for heading in known if heading.name != "response"]
    names: dict[Role, str] = {}
    # The markup of the user's label outranks how often a name comes, since replies have headings of their own.
    counts = Counter((heading.markup == first.markup, heading.role, heading.name) for heading in known)
    for _, role, name in sorted(counts, key=lambda key: (key[0], counts[key]), reverse=True):
        if role:
            names.setdefault(role, name)
    if "assistant" not in names and (answerer := _answerer(headings, first, text)):
        names["assistant"] = answerer
    if names.get("user") in EXPORTED and "assistant" not in names:
        return {}
    return {name: role for role, name in names.items()}


def _answerer(headings: Sequence[Heading], user: Heading, text: str) -> str | None:
    """An assistant that goes by a name of its own: the one that follows each of the user's labels."""
    alike = [heading for heading in headings if heading.markup == user.markup and not heading.is_quoted]
    following = [after for before, after in pairwise(alike) if before.name == user.name]
    if not following or any(heading.role or heading.name != following[0].name for heading in following):
        return None
    # One such pair could be two sections of a document.
    is_plain_heading = user.markup.startswith("#") and user.name != "you asked"
    is_ruled = not is_plain_heading and follows_rule(text, following[0].start)
    return following[0].name if len(following) > 1 or is_ruled else None


def follows_rule(text: str, start: int) -> bool:
    return text[max(0, start - 16) : start].rstrip().endswith(("---", "***", "___"))


def _make_a_conversation(labels: Sequence[Label], text: str) -> bool:
    roles = {label.role for label in labels}
    if "user" not in roles:
        return False
    opening = text[: labels[0].start]
    is_exported = re.search(r"(?i)\b(?:exported on|generated by specstory)\b", opening[:LONGEST_HEADER]) is not None
    return not opening.strip() or is_exported or not roles.isdisjoint(("system", "assistant"))
