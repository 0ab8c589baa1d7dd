"""A chat in CSV or TSV: a row for each message, with its role and its text among other columns."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ctxtui.errors import InputError
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.reading import Reading
from ctxtui.formats.text.copied import unfenced
from ctxtui.formats.text.plain import LABELS, text_message
from ctxtui.formats.wire.common import ROLES, as_count
from ctxtui.source import limits
from ctxtui.transcript import Role, Usage

DELIMITERS = ",;\t|"
# The names of columns, in lower case without spaces or punctuation. An earlier one is preferred.
ROLE_COLUMNS = (
    "role", "messagerole", "authorrole", "sender", "sendertype", "speaker", "author", "from", "who", "type",
    "messagetype",
)  # fmt: skip
COLUMNS = {
    "text": ("content", "message", "text", "messagecontent", "messagetext", "msg", "utterance", "body", "value"),
    "conversation": ("conversationid", "convid", "chatid", "sessionid", "threadid", "dialogueid", "dialogid",
                     "conversation", "session", "thread", "chat"),
    "person": ("userid",),
    "model": ("model", "modelname", "modelid"),
    "prompt": ("prompttokens", "inputtokens"),
    "output": ("completiontokens", "outputtokens"),
}  # fmt: skip
# Other logs have a row for each exchange, with a column for each side.
SIDES = {
    "user": r"(?:user|human)(?:input|message|msg|query|prompt|question|text)?",
    "assistant": r"(?:assistant|ai|bot|chatbot)(?:response|message|msg|reply|answer|output|text)?",
}
EXCHANGES_NOTE = "Each row is taken as the next exchange of one conversation, unless a column gives it an id."
SPEAKERS: dict[str, Role] = {**ROLES, **LABELS, "question": "user", "answer": "assistant", "chatbot": "assistant"}
UNKNOWN_ROLE = "its role is unknown. Use system, user, assistant or tool."
AS_TEXT = "To count it as text, add --format text."
HEADER_WITHIN_ROWS = 20
ROWS_SAMPLED = 200
HEAD_CHARACTERS = 1 << 20


class Layout(NamedTuple):
    delimiter: str
    header_line: int
    width: int
    columns: dict[str, int]
    """The index of "role" or of both `SIDES`, and of each of `COLUMNS` that the table has."""


class MessageRow(NamedTuple):
    role: Role
    text: str
    cells: dict[str, str]


def recognizes(text: str) -> bool:
    return _layout(unfenced(text)) is not None


def read(text: str, reading: Reading) -> None:
    text = unfenced(text)
    layout = _layout(text)
    if layout is None or layout.columns.keys().isdisjoint(("text", "assistant")):
        raise InputError(f"this table needs columns named like `role` and `content`. {AS_TEXT}")
    rows = list(_messages(text, layout, reading))
    # Without an id for the conversation, each person has one, unless the assistant has an id of its own.
    people = {row.cells.get("person") for row in rows if row.role == "user"}
    is_by_person = "conversation" not in layout.columns and all(row.cells.get("person") in people for row in rows)
    threads: dict[str, ThreadBuilder] = {}
    conversation = ""
    for row in rows:
        # A spreadsheet's merged cell has the id only in its first row.
        conversation = row.cells.get("person" if is_by_person else "conversation", "").strip() or conversation
        if conversation not in threads:
            threads[conversation] = reading.conversation()
            threads[conversation].notes += [] if "role" in layout.columns else [EXCHANGES_NOTE]
        _write(threads[conversation], row)


def _messages(text: str, layout: Layout, reading: Reading) -> Iterator[MessageRow]:
    header: list[str] = []
    known, unknown = 0, []
    for line, row in _rows(text, layout.delimiter, strict=True):
        header = row if line == layout.header_line else header
        # Logs that are appended to repeat their header.
        if line < layout.header_line or row == header:
            continue
        cells = _cells(row, layout, line)
        if "role" not in cells:
            yield from (MessageRow(ROLES[side], cells[side], cells) for side in SIDES if cells[side].strip())
        elif role := SPEAKERS.get(_key(cells["role"])):
            known += 1
            yield MessageRow(role, cells["text"], cells)
        else:
            unknown.append(line)
    if len(unknown) > known / 2:
        raise InputError(f"{UNKNOWN_ROLE} {AS_TEXT}", unknown[0])
    for line in unknown:
        reading.damaged(line, UNKNOWN_ROLE)


def _write(thread: ThreadBuilder, row: MessageRow) -> None:
    message = text_message(row.role, row.text)
    thread.model = row.cells.get("model", "").strip() or thread.model
    if row.role != "assistant":
        thread.add(message)
        return
    prompt = _tokens(row.cells.get("prompt", ""))
    thread.reply(message, Usage(prompt, _tokens(row.cells.get("output", ""))) if prompt else None)


def _tokens(cell: str) -> int | None:
    """A count is whole, so a mark before three digits groups thousands. It may be written as a float."""
    digits = re.sub(r"[,.'\s](?=\d{3}(?![\deE]))", "", cell.strip())
    try:
        return as_count(float(digits.replace(",", ".")))
    except ValueError:
        return None


def _cells(row: Sequence[str], layout: Layout, line: int) -> dict[str, str]:
    if any(cell.strip() for cell in row[layout.width :]):
        if layout.columns.get("text" if "role" in layout.columns else "assistant") != layout.width - 1:
            raise InputError(
                f"this row has more cells than the header. Quote any text that holds {layout.delimiter!r}.", line
            )
        row = [*row[: layout.width - 1], layout.delimiter.join(row[layout.width - 1 :])]
    return {name: row[index] if index < len(row) else "" for name, index in layout.columns.items()}


def _rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT.size))
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in rows:
            if any(cell.strip() for cell in row):
                yield line, row
            line = rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"broken CSV: {error}. Is a quotation mark missing, or not doubled?", line) from None


def _layout(text: str) -> Layout | None:
    """The first row that is the header of a chat. Title rows may come before it."""
    head = text[:HEAD_CHARACTERS]
    for delimiter in DELIMITERS:
        for line, header in islice(_rows(head, delimiter), HEADER_WITHIN_ROWS):
            keys = [_key(cell) for cell in header]
            below = (row for start, row in islice(_rows(head, delimiter), ROWS_SAMPLED) if start > line)
            # A Markdown table starts with its delimiter.
            if (keys[0] or delimiter != "|") and (columns := _columns(keys, below)):
                width = max(number for number, cell in enumerate(header, 1) if cell.strip())
                return Layout(delimiter, line, width, columns)
    return None


def _columns(keys: list[str], below: Iterable[list[str]]) -> dict[str, int]:
    """The columns that a header names, or none unless the rows below it bear out that they hold a chat."""
    columns = {name: keys.index(key) for name, names in COLUMNS.items() for key in names[::-1] if key in keys}
    sides = {side: index for side, name in SIDES.items() for index, key in enumerate(keys) if re.fullmatch(name, key)}
    if "text" not in columns and "role" not in keys and len(sides) < 2:
        return {}
    rows = [[*row, *[""] * (len(keys) - len(row))] for row in below]
    for key in (key for key in ROLE_COLUMNS if key in keys):
        roles = [SPEAKERS.get(_key(row[keys.index(key)])) for row in rows]
        if _are_speakers(roles, key == "role", "text" in columns):
            return {**columns, "role": keys.index(key)}
    # A column named "bot" can also be a flag.
    if len(sides) == 2 and sum(" " in row[sides["assistant"]].strip() for row in rows) > len(rows) / 2:
        return {**columns, **sides}
    return {}


def _are_speakers(roles: Sequence[Role | None], is_named_role: bool, has_text: bool) -> bool:
    """A table of accounts has a role "user" too, but beside others than an assistant."""
    has_both_sides = {"user", "assistant"} <= set(roles)
    if not has_text:
        return is_named_role and has_both_sides and None not in roles
    if None not in roles:
        return bool(roles)
    return "assistant" in roles if is_named_role else has_both_sides and roles.count(None) <= len(roles) / 3


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell[:80]).lower()
