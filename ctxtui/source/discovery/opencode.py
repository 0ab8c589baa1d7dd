"""opencode keeps its sessions in one SQLite database, which is only ever opened read-only."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ctxtui.errors import InputError
from ctxtui.source.discovery import FoundLog

LAST_MESSAGES = 8


def sessions(path: Path) -> Iterator[FoundLog]:
    """The sessions that are no subagent's. A database that cannot be read has none."""
    try:
        query = "select id, directory, time_updated from session where parent_id is null"
        rows = _rows(path, query) if path.is_file() else []
    except (InputError, OSError):
        return
    for id, directory, updated in rows:
        yield FoundLog(path, "opencode", (updated or 0) / 1000, 0, directory or "", id)


def exported(log: FoundLog) -> bytes:
    """A stored session as `opencode export` prints it, with its subagents. Raises InputError."""
    return json.dumps(_session(log.path, log.session, frozenset())).encode()


def ending(log: FoundLog) -> dict[str, Any]:
    """A session's title and last few messages, without their parts."""
    query = "select data from message where session_id = ? order by time_created desc, id desc limit ?"
    rows = _rows(log.path, query, log.session, LAST_MESSAGES)
    messages = [{"info": _object(log.path, data)} for (data,) in reversed(rows)]
    return {"info": _info(log.path, log.session), "messages": messages}


def _session(path: Path, id: str, ancestors: frozenset[str]) -> dict[str, Any]:
    messages = _rows(path, "select id, data from message where session_id = ? order by time_created, id", id)
    parts: defaultdict[str, list[Any]] = defaultdict(list)
    for message_id, data in _rows(path, "select message_id, data from part where session_id = ? order by id", id):
        parts[message_id].append(_object(path, data))
    children = [row[0] for row in _rows(path, "select id from session where parent_id = ? order by time_created", id)]
    return {
        "info": _info(path, id),
        "messages": [{"info": {**_object(path, data), "id": key}, "parts": parts[key]} for key, data in messages],
        "children": [_session(path, child, ancestors | {id}) for child in children if child not in ancestors],
    }


def _object(path: Path, data: Any) -> dict[str, Any]:
    """The JSON object in a row's `data` column."""
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    raise InputError("this session is damaged.", file=str(path))


def _info(path: Path, id: str) -> dict[str, Any]:
    titles = _rows(path, "select title from session where id = ?", id)
    return {"id": id, "title": titles[0][0] if titles else ""}


def _rows(path: Path, query: str, *values: object) -> list[Any]:
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=0.2, uri=True)) as database:
            return database.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise InputError(f"opencode's store cannot be read: {error}. Use `opencode export`.", file=str(path)) from None
