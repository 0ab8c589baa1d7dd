"""Finds the documents that were pasted into a message: in tags, under a heading, numbered, announced or fenced.

Where a document's end is in doubt, its text stays the user's.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.errors import CtxtuiError
from ctxtui.formats.builder import BlockText, Splitter
from ctxtui.transcript import Message, Part

NOUNS = (
    "documents?|docs?|context|passages?|sources?|chunks?|excerpts?|articles?|snippets?|files?|attachments?"
    "|search[ _-]?results?|references?|knowledge(?:[ _-]?base)?"
)
TAG = rf"(?i)<((?:(?:retrieved|relevant|attached)[_-]?)?(?:{NOUNS})(?:[_-]?(?:contents?|\d+))?)(\s[^<>]{{0,500}})?>"
HEADING = (
    rf"(?i)\n[ \t]*+(?:#{{1,4}} *|\*\*)?((?:(?:retrieved|relevant|additional|reference|source|new|document) ){{0,2}}"
    rf"(?:{NOUNS})(?: information| sources| from (?:the )?(?:{NOUNS})| \([^()\n]{{1,60}}\))?"
    r"(?: #?\[?\d{1,3}\]?)?)(?:\*\*)?(?: is below\.| ?:(?:\*\*)?|[ \t]*(?=\n))"
)
ENDING = (
    r"(?im)^[ \t]*(?:#{1,4} *|\*\*)?(?:(?:user |my |the )?(?:question|query)|q|user|human|task|instructions?|answer"
    r"|rules|request|chat history)(?:\*\*)?(?: ?:|[ \t]*$)"
    r"|^(?:given|based on|using) (?:only )?(?:the|this) (?:above|context)"
)
QUESTION = r"(?i)[ \t#*]*(?:\w+ )?(?:question|query|q)\b"
NUMBER = r"\n\[(?:[A-Za-z]+ )?(\d{1,3})\]"
# Instructions can be numbered too, so the words before the first number have to speak of sources.
SPEAKS_OF_SOURCES = r"(?i)\b(?:[ck]onte[xk]|evidence|cit[ea]|source|passage|document|excerpt|search result)"
ANNOUNCEMENT = (
    rf"(?i)\A(?:{NOUNS}) from\b"
    rf"|\A(?=(?s:.*)\banswer)(?s:.*?)\b(?:the following (?:\w+ ){{0,3}}(?:{NOUNS})|the \w+ below)\b"
)
RULE = r"\n[-=]{3,}\n"
FENCE = r" {0,3}(`{3,}|~{3,})([^`\n]*)\n"
TITLE = r"""(?i)\b(?:title|name|source|path|file|filename)=["']([^"']{1,200})|<(?:source|title)>([^<]{1,200})<"""
FIELD_VALUE = r" [\w.]+(?:[\[<(].{0,60}|(?: [|=] .{1,60})?[,;]?)\n"
SHORTEST_TAGGED = 20
SHORTEST_SECTION = 80
SHORTEST_FENCED = 600
# The entries of a bibliography and the lines of a log are shorter than this, on average.
SHORTEST_NUMBERED = 200
OPENING_CHARACTERS = 600
WHOLE = "whole"
"""As a part's `data`: it is source code, whose tags and headings mark no documents."""


class DocumentRange(NamedTuple):
    start: int
    end: int
    name: str = ""


def splitter(pattern: str | None) -> Splitter:
    """A function that splits a part into blocks. `pattern` is the user's regular expression for more documents."""
    try:
        users_pattern = re.compile(pattern, re.MULTILINE) if pattern else None
    except (re.error, OverflowError, RecursionError) as error:
        raise CtxtuiError(f"--split {pattern!r} is not a regular expression: {error}.") from None

    def split(message: Message, part: Part) -> Sequence[BlockText]:
        text = part.text
        prose = part.kind == "user" or (part.kind == "system" and not part.name)
        if not prose or (users_pattern is None and len(text) < 2 * SHORTEST_TAGGED):
            return [(part.kind, text, part.name)]
        matches = users_pattern.finditer(text) if users_pattern else ()
        spans = [DocumentRange(*match.span()) for match in matches if match[0].strip()]
        if "</" in text and part.data != WHOLE:
            spans = _with_found(spans, text, _tagged)
        if ("\n" in text or text.startswith("Context")) and part.data != WHOLE:
            spans = _with_found(spans, text, _sections)
            if len(text) > SHORTEST_FENCED and ("```" in text or "~~~" in text):
                spans = _with_found(spans, text, _long_fenced)
            if "\n[" in text:
                spans = _with_found(spans, text, _numbered)
            if not spans and len(text) > SHORTEST_FENCED:
                spans = list(_announced(text))
        return list(_block_texts(part, spans)) if spans else [(part.kind, text, part.name)]

    return split


def _with_found(
    spans: list[DocumentRange], text: str, find: Callable[[str], Iterator[DocumentRange]]
) -> list[DocumentRange]:
    """The known documents, and those that `find` sees in the text between them."""
    found, done = [], 0
    for span in [*spans, None]:
        between = text[done : span.start if span else len(text)]
        found += [DocumentRange(start + done, end + done, name) for start, end, name in find(between)]
        if span:
            found.append(span)
            done = span.end
    return found


def _block_texts(part: Part, spans: Sequence[DocumentRange]) -> Iterator[BlockText]:
    """Cut a part at its documents. White space between them joins a document, to be no block of its own."""
    text, done = part.text, 0
    for span, limit in zip(spans, [*(span.start for span in spans[1:]), len(text)], strict=True):
        if text[done : span.start].strip():
            yield part.kind, text[done : span.start], part.name
            done = span.start
        end = span.end if text[span.end : limit].strip() else limit
        yield "document", text[done:end], span.name
        done = end
    if done < len(text):
        yield part.kind, text[done:], part.name


def _tagged(text: str, *, outer: bool = True) -> Iterator[DocumentRange]:
    """Documents in tags. A tag that wraps several gives one for each."""
    tags, done = list(re.finditer(TAG, text)), 0
    last_closing = {match[1]: match.start() for match in re.finditer(r"</([\w -]{1,40})>", text)} if tags else {}
    for index, tag in enumerate(tags):
        if tag.start() < done or last_closing.get(tag[1], 0) < tag.end() or tag[0].endswith("/>"):
            continue
        # Instructions can name a tag before it is used, as in "answer from the <context> below". So a tag that
        # opens again before it closes holds no document.
        is_repeated = index + 1 < len(tags) and tags[index + 1][1] == tag[1]
        closing = text.find(f"</{tag[1]}>", tag.end(), tags[index + 1].start() if is_repeated else None)
        if closing - tag.end() < SHORTEST_TAGGED:
            continue
        done = closing + len(tag[1]) + 3
        inner = list(_tagged(text[tag.end() : closing], outer=False)) if outer else []
        if len(inner) > 1:
            cuts = [tag.start(), *(tag.end() + span.start for span in inner[1:]), done]
            yield from (DocumentRange(cuts[n], cuts[n + 1], span.name) for n, span in enumerate(inner))
        else:
            opening = text[tag.start() : min(closing, tag.end() + 300)]
            # Most have no attribute and no tag inside, which is far quicker to see.
            title = re.search(TITLE, opening) if "=" in opening or "<" in opening[1:] else None
            yield DocumentRange(tag.start(), done, (title[1] or title[2]).strip() if title else "")


def _sections(text: str) -> Iterator[DocumentRange]:
    """From a heading such as "Context:" to the next one, or to the question."""
    padded = f"\n{text}"
    headings = [match for match in re.finditer(HEADING, padded) if _is_heading(match)]
    if headings and "```" in text:
        edges = [edge for span in _fenced(text) for edge in (span.start, span.end)]
        headings = [heading for heading in headings if bisect(edges, heading.start()) % 2 == 0]
    for heading, after in zip(headings, [*headings[1:], None], strict=False):
        start, limit = heading.start(), after.start() if after else len(text)
        body = heading.end() - 1
        endings = [re.compile(ENDING).search(text, body, limit)]
        if "# " in heading[0]:
            # A Markdown section also ends at the next heading of its level or above.
            endings.append(re.compile(rf"\n#{{1,{heading[0].count('#')}}} ").search(text, body, limit))
        if ends := [match.start() for match in endings if match]:
            end = min(ends)
        else:
            end = limit if after else _before_the_question(text, body)
        if end - body >= SHORTEST_SECTION:
            yield DocumentRange(start, end)


def _is_heading(match: re.Match[str]) -> bool:
    """A bare word on a line is no heading, and nor is "File: notes.txt" or "Source: the web"."""
    line = match[0].strip().lower()
    # Nor is a field in pasted code: indented, in lower case, and with only a type or a value after it.
    if match[0][1] in " \t" and match[1].islower() and re.compile(FIELD_VALUE).match(match.string, match.end()):
        return False
    if line.endswith((":", ":**")) and not re.search("context|document|passage|result|excerpt|article|chunk", line):
        return match.string[match.end() : match.end() + 1] == "\n" and "file" not in line
    return line.startswith(("#", "**")) or line.endswith((":", "."))


def _before_the_question(text: str, start: int) -> int:
    """Where a section ends if no label marks the question: before the last paragraph, line or sentence."""
    end = len(text.rstrip())
    asks = text[end - 1 : end] in ("?", "？")
    for mark in ("\n\n", "\n", ". ") if asks else ("\n\n",):
        cut = text.rfind(mark, start, end)
        if cut > start and re.compile(NUMBER).match(text, cut + len(mark) - 1):
            return len(text)
        if cut - start >= SHORTEST_SECTION and end - cut <= SHORTEST_FENCED:
            return cut + len(mark)
    # If the instruction came before the heading, the section runs to the end. Otherwise its end is in doubt.
    follows_instruction = text.find("\n", 0, start) > 0 and len(text[:start].split()) > 3
    return len(text) if follows_instruction and not asks else start


def _numbered(text: str) -> Iterator[DocumentRange]:
    """A run of passages that start with [1] or [Source 1], as one document."""
    marks = list(re.finditer(NUMBER, text))
    if len(marks) < 2 or int(marks[0][1]) > 1 or not re.search(SPEAKS_OF_SOURCES, text[: marks[0].end()]):
        return
    passages = [text[mark.start() : after.start()].strip() for mark, after in pairwise(marks)]
    if sum(map(len, passages)) < SHORTEST_NUMBERED * len(passages):
        return
    last = marks[-1].end()
    ending = re.compile(ENDING).search(text, last)
    ends = [ending.start()] if ending else []
    # The last passage is taken to be one line, or one paragraph, if each of the others is.
    for gap in ("\n", "\n\n"):
        if not any(gap in passage for passage in passages) and (end := text.find(gap, last)) > 0:
            ends.append(end)
    yield DocumentRange(marks[0].start() + 1, min(ends) if ends else _before_the_question(text, last))


def _announced(text: str) -> Iterator[DocumentRange]:
    """What follows an opening such as "Use the following pieces of context to answer", up to the question."""
    opening = text[:OPENING_CHARACTERS]
    if "following" not in opening and " below" not in opening and " from " not in opening[:20]:
        return
    announcement = re.match(ANNOUNCEMENT, opening)
    if announcement is None:
        return
    gaps = (re.compile(gap).search(opening, announcement.end()) for gap in (RULE, "\n\n", "\n"))
    if (gap := next(filter(None, gaps), None)) is None:
        return
    start = gap.end()
    if ending := re.compile(ENDING).search(text, announcement.end()):
        end = ending.start() if re.match(QUESTION, ending[0]) else start
    else:
        # With no label on the question, only a rule shows that the instructions have ended.
        end = _before_the_question(text, start) if gap.re.pattern == RULE else start
    if end - start >= SHORTEST_FENCED:
        yield DocumentRange(start, end)


def _long_fenced(text: str) -> Iterator[DocumentRange]:
    return (span for span in _fenced(text) if span.end - span.start >= SHORTEST_FENCED)


def _fenced(text: str) -> Iterator[DocumentRange]:
    opening = None
    for fence in re.finditer(f"(?m)^{FENCE}", f"{text}\n"):
        if opening is None:
            opening = fence
        elif fence[1] == opening[1] and fence[2].strip()[:1].isalnum():
            # The one before was never closed.
            opening = fence
        elif fence[1].startswith(opening[1]):
            yield DocumentRange(opening.start(), min(fence.end(), len(text)), opening[2].strip()[:40])
            opening = None
