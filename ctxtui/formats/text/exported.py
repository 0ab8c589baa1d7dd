"""What a chat's exporter adds to its messages: a header, rules, and renderings of thinking and tool calls."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import mark_injected
from ctxtui.formats.text.plain import Label, text_message
from ctxtui.formats.wire.common import tool_call
from ctxtui.transcript import Message, Part, Role

NOTE = (
    "An export is the chat as it was shown. It lacks the system prompt and tools, and may lack files and tool results."
)
TIME = r"\d{1,4}[/.-]\d\d?[/.-]\d{1,4}[,T ]+\d\d?:\d\d[\d:.Z]*(?:[ ][AP]M)?"
# A line of a header: a comment, a rule, an aside in italics, a link, a time, or a fact about the chat.
HEADER_LINE = rf"""(?xi) <!--.*--> | <sub>.*</sub> | >[ ]\[!\w+\] | [-*_ ]{{3,}} | ([*_])[^*_].*\1 | <?https?://\S+
    | `?{TIME}`? | \W*exported[ ](?:on|from|by|at)\b.*
    | [>*_ -]*(?:user|author|date|time|created|started|updated|exported|saved|duration|link|url|source|from|model|mode
      |platform|title|session|id|messages|total)(?:[ ]\w+)?[*_]*:.*"""
# A message's time on a line of its own at its start, and what separates it from the next at its end.
STAMP = rf"(?:(?:message time: )?{TIME}|<time [^\n]{{1,200}}</time>)\n\n"
SEPARATOR = r"\n\n(?:---+|\*\*\*|___)(?:\s+<sub>[^\n]*</sub>|\nPowered by \[[^\n]*)?\Z"
SEPARATOR_CHARACTERS = 200
SPECSTORY_PARTS = (
    r"(?ms)^<think><details><summary>[^\n]*?</summary>((?:(?!^<think>).)*?)</details></think>"
    r'|^<tool-use data-tool-type="(\w*)" data-tool-name="([^"\n]*)">((?:(?!^<tool-use ).)*?)</tool-use>'
)
CLINE_CALL = r"(?m)^\[Tool Use: ([^\]\n]+)\]\n"
CLINE_RESULT = r"(?m)^\[Tool(?: \(Error\))?\]\n|\A(?=\[\w+[^\n]{0,2000}\] Result:)"
CLINE_ENVIRONMENT = "<environment_details>"


def write_chat(thread: ThreadBuilder, text: str, labels: Sequence[Label]) -> None:
    """Text before the first label is a system prompt, unless it is only a title and facts about the export."""
    opening = text[: labels[0].start].strip()
    facts = _header_facts(opening)
    if facts is None:
        thread.add(text_message("system", opening))
    elif title := re.search(r"(?m)^# +(.*)", opening):
        thread.title = title[1]
    if facts or CLINE_ENVIRONMENT in text:
        thread.notes.append(NOTE)
    if facts and (model := re.search(r"(?im)^[>*_ -]*model[*_]*:[*_ `]*([\w./:-]+)`?\s*$", opening)):
        thread.model = thread.model or model[1]
    ends = [*(label.start for label in labels[1:]), len(text)]
    sections = [(label, text[label.end : end]) for label, end in zip(labels, ends, strict=True)]
    # SpecStory writes a subagent's messages among the others.
    for is_aside, run in groupby(sections, lambda section: "sidechain" in section[0].name):
        _write_sections(thread.subagent("sidechain") if is_aside else thread, list(run))


def _header_facts(opening: str) -> list[str] | None:
    """The lines of a header, other than its title. None if the text is no header."""
    lines = [line.strip() for line in opening.split("\n") if line.strip()]
    facts = [line for line in lines if not line.startswith(("# ", "## "))]
    are_facts = all(len(line) < 500 and re.fullmatch(HEADER_LINE, line) for line in facts)
    return facts if are_facts and len(lines) - len(facts) < 2 else None


def _write_sections(thread: ThreadBuilder, sections: Sequence[tuple[Label, str]]) -> None:
    waiting: deque[str] = deque()
    replying = False
    for label, text in sections:
        # A message of only an attachment is exported empty, and still ends the reply before it.
        replying = replying and label.role == "assistant"
        # SpecStory names the model after the speaker, as in "(gpt-5 2026-01-31 10:00Z)" or "(model gpt-5, mode Agent)".
        model = re.search(r"\((?:model )?([a-z][\w.:/-]*\d[\w.:/-]*)[ ,)]", label.name)
        for message in _messages(label.role, _words(text), waiting, f"call_{label.start}"):
            thread.write(message, replying=replying, model=model[1] if model else None)
            replying = message.role == "assistant"


def _words(section: str) -> str:
    """What was said, without what the exporter put around it."""
    text = section.rstrip()
    if separator := re.compile(SEPARATOR).search(text, max(0, len(text) - SEPARATOR_CHARACTERS)):
        text = text[: separator.start()]
    text = text.strip()
    stamp = re.match(STAMP, text)
    return text[stamp.end() :] if stamp else text


def _messages(role: Role, text: str, waiting: deque[str], name: str) -> Iterator[Message]:
    """`waiting` holds the ids of the tool calls that have no result yet. `name` starts the ids of new ones."""
    if role == "user":
        yield from _from_user(text, waiting)
        return
    done = 0
    for match in re.finditer(SPECSTORY_PARTS, text) if role == "assistant" else ():
        yield from _said(role, text[done : match.start()])
        yield from _specstory_part(match, f"{name}_{done}")
        done = match.end()
    before, *calls = re.split(CLINE_CALL, text[done:]) if role == "assistant" else [text]
    yield from _said(role, before)
    for number, (tool, arguments) in enumerate(zip(calls[::2], calls[1::2], strict=True)):
        waiting.append(f"{name}_{number}")
        yield Message(role, [tool_call(tool, arguments.strip(), waiting[-1])])


def _from_user(text: str, waiting: deque[str]) -> Iterator[Message]:
    """Cline and Roo send tools' results in the user's message, and their own report on the editor after them."""
    results, mark, environment = text.rpartition(CLINE_ENVIRONMENT)
    if not mark:
        results, environment = text, ""
    marks = list(re.finditer(CLINE_RESULT, results)) if mark or waiting else []
    if not marks or marks[0].start():
        yield from map(mark_injected, _said("user", text))
        return
    for one, end in zip(marks, [*(after.start() for after in marks[1:]), len(results)], strict=True):
        call_id = waiting.popleft() if waiting else ""
        yield Message(
            "tool" if call_id else "user", [Part("tool_result", results[one.end() : end].strip(), call_id=call_id)]
        )
    yield from map(mark_injected, _said("user", mark + environment))


def _specstory_part(match: re.Match[str], call_id: str) -> Iterator[Message]:
    thought, tool_type, tool, body = match.groups()
    if thought is not None:
        yield Message("assistant", [Part("thinking", thought.strip())])
        return
    body = body.removesuffix("</details>").split("</summary>", 1)[-1]
    # The arguments come first, and the result in a fence. What a writing tool shows is all its own text.
    arguments, fence, result = (body, "", "") if tool_type == "write" else body.partition("\n```")
    yield Message("assistant", [tool_call(tool, arguments.strip(), call_id)])
    yield Message("tool", [Part("tool_result", (fence + result).strip(), call_id=call_id)])


def _said(role: Role, text: str) -> Iterator[Message]:
    if text.strip():
        yield text_message(role, text.strip())
