"""Plain text: a conversation if its lines start with role labels, and otherwise bare text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.formats.documents import WHOLE
from ctxtui.formats.reading import Reading
from ctxtui.formats.text.copied import as_written, without_colours
from ctxtui.formats.text.source_code import is_source_code, opens_with_code
from ctxtui.formats.wire.common import ROLES, TEXT_KINDS
from ctxtui.formats.wire.media import with_inline_images
from ctxtui.transcript import Message, Part, Role

LABELS: dict[str, Role] = {
    **{name: role for name, role in ROLES.items() if name not in ("function", "ipython", "model", "developer")},
    **dict.fromkeys(("you", "me", "customer", "you said"), "user"),
    **dict.fromkeys(("bot", "chatgpt", "claude", "gemini", "gpt", "agent", "github copilot"), "assistant"),
    **dict.fromkeys(("chatgpt said", "claude said", "gemini said", "copilot said"), "assistant"),
}
LABEL = (
    r"\n(?:#{1,4} )?(?:\*\*|\[)?([^\W\d_][\w.'-]{0,20}(?: [\w.'-]{1,20})?)"
    r"(?:(?:\*\*|\])?[:：](?:\*\*)?(?:[ \t]+|(?=\n)|$)|\](?: +|(?=\n)))"
)
# Words that start a line of prose or of a form, and are not a speaker's name.
NO_NAMES = (
    "note", "notes", "warning", "example", "tip", "context", "question", "answer", "input", "output", "date", "title",
    "subject", "summary", "error", "password", "host", "group", "source", "thought", "action", "observation",
    "pros", "cons", "name", "before", "after", "problem", "solution", "args", "returns", "author", "from", "to",
)  # fmt: skip


class Label(NamedTuple):
    """Where a text names the speaker of what follows."""

    start: int
    end: int
    role: Role
    name: str = ""


def recognizes(text: str) -> bool:
    return True


def read(text: str, reading: Reading) -> None:
    thread = reading.conversation()
    written = as_written(
        without_colours(text), lambda version: sum(end - start for start, end, *_ in labels_in(version))
    )
    if labels := labels_in(written):
        thread.converse(labelled_messages(written, labels))
    if len(thread.blocks) == len(thread.given):
        thread.bare = True
        thread.add(
            Message("user", with_inline_images(Part("user", text, data=WHOLE if is_source_code(text) else None)))
        )


def labelled_messages(text: str, labels: Sequence[Label]) -> list[Message]:
    """Text before the first label is a system prompt. A label with no text after it makes no message."""
    marks = [Label(0, 0, "system"), *labels, Label(len(text), len(text), "user")]
    spoken = [(label, text[label.end : after.start].strip()) for label, after in pairwise(marks)]
    return [text_message(label.role, words, label.name) for label, words in spoken if words]


def text_message(role: Role, text: str, name: str = "") -> Message:
    parts = with_inline_images(Part(TEXT_KINDS[role], text, name))
    return Message(role, parts, {"role": role, "content": text} if parts[0].text == text else None)


def outside_fences(matches: Iterable[re.Match[str]], text: str) -> list[re.Match[str]]:
    """The matches that are not in a fenced code block. A fence that never closes is ignored."""
    quoted = list(_fenced(text))[::-1]
    kept = []
    for match in matches:
        while quoted and quoted[-1][1] <= match.start():
            quoted.pop()
        if not quoted or match.start() < quoted[-1][0]:
            kept.append(match)
    return kept


def _fenced(text: str) -> Iterator[tuple[int, int]]:
    opening = None
    for fence in (
        re.finditer(r"\n {0,3}(`{3,}+|~{3,}+)([^`\n]*)(?=\n|$)", text) if "```" in text or "~~~" in text else ()
    ):
        # A fence that names a language closes nothing, so the one before it was left open.
        if opening is None or (fence[1] == opening[1] and fence[2][:1].isalnum()):
            opening = fence
        elif fence[1].startswith(opening[1]):
            yield opening.start(), fence.start()
            opening = None


def is_code_with_labels(text: str, labels: Sequence[Label]) -> bool:
    """Whether the labels are a program's strings, comments or fields: code comes before them, or after each."""
    opening = text[: labels[0].start]
    if is_source_code(opening) or (opens_with_code(opening) and is_source_code(text)):
        return True
    ends = [*(label.start for label in labels[1:]), len(text)]
    for label, end in zip(labels, ends, strict=True):
        written = text[label.start : label.end]
        is_comment = written.startswith("# ")
        is_field = written[:1].islower() and opens_with_code(text[label.start : end])
        is_section = written.startswith("[") and written.islower()
        if not (is_field or ((is_comment or is_section) and opens_with_code(text[label.end : end]))):
            return False
    return True


def labels_in(text: str) -> list[Label]:
    """The speakers' labels, or none if the text is no conversation."""
    padded = f"\n{text}"
    matches = outside_fences(re.finditer(LABEL, padded), padded)
    # A name has a capital. Without one it is a key, as in YAML.
    matches = [match for match in matches if not match[1].islower() or match[1] in LABELS]
    names = [match[1].lower() for match in matches]
    roles = _roles(names, opens=bool(matches) and not text[: matches[0].start()].strip())
    labels = [
        Label(match.start(), match.end() - 1, roles[name], "" if name in LABELS else match[1])
        for match, name in zip(matches, names, strict=True)
        if name in roles
    ]
    return [] if labels and is_code_with_labels(text, labels) else labels


def _roles(names: Sequence[str], *, opens: bool) -> dict[str, Role]:
    """The role of each label, or nothing if they make no conversation. `opens` says that the text starts with one."""
    roles = {name: LABELS[name] for name in names if name in LABELS}
    sides = set(roles.values())
    if {"user", "assistant"} <= sides:
        return roles
    # Two names that take turns are a user and an assistant.
    speakers = [name for name in names if name not in NO_NAMES and roles.get(name) not in ("system", "tool")]
    counts = Counter(speakers).most_common(2)
    pair = [name for name, _ in counts]
    turns = [name for name in speakers if name in pair]
    changes = sum(one != other for one, other in pairwise(turns))
    known = not sides.isdisjoint(("user", "assistant")) and any(name in roles for name in pair)
    if changes >= (2 if known else 3) and changes >= 0.7 * (len(turns) - 1) and len(turns) >= 0.8 * len(speakers):
        first, second = turns[0], next(name for name in pair if name != turns[0])
        if roles.get(first) == "assistant" or roles.get(second) == "user":
            first, second = second, first
        return {**roles, first: "user", second: "assistant"}
    # What is left is a conversation only if it is a short one that opens with a standard role.
    if not opens or names[0] not in ("system", "user", "human", "assistant"):
        return {}
    strangers = set(names) - set(roles) - set(NO_NAMES)
    if len(strangers) >= 2 or ("user" not in sides and len(names) > 1):
        return {}
    is_one_exchange = len(turns) == 2 and changes == 1 and turns[0] in roles and len(names) <= 3
    return {turns[1]: "assistant", **roles} if is_one_exchange else roles
