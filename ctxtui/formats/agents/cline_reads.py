"""Cline's SDK blanks a file read that a later one has outdated. Its log keeps the text, and does not say when."""

import re
from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.wire.common import as_list, as_text, parsed

READ_TOOLS = ("read", "read_files")
OUTDATED = "[outdated - see the latest file content]"
# Blanking breaks the prompt's cache, so by default it waits until it frees this much.
BATCH_BYTES = 65_536
LINE_RANGE = r":\d+-(?:\d+|EOF)$"


class FileReads:
    """The results of a thread's file reads, each a list of entries with the `query` that was read."""

    def __init__(self, thread: ThreadBuilder) -> None:
        self._thread = thread
        self._entries: dict[int, list[dict[str, Any]]] = {}

    def add(self, ids: list[int]) -> None:
        for block in (self._thread.blocks[id] for id in ids):
            entries = as_list(parsed(block.text)) if block.kind == "tool_result" and block.name in READ_TOOLS else []
            if entries and all(isinstance(entry, dict) and "query" in entry for entry in entries):
                self._entries[block.id] = entries

    def blank_outdated(self) -> dict[int, int]:
        """Do as the program does before a call. Returns the id of the block that stands for each one replaced."""
        self._entries = {id: entries for id, entries in self._entries.items() if id in self._thread.held}
        latest = {as_text(entry["query"]): id for id, entries in self._entries.items() for entry in entries}

        def is_outdated(id: int, entry: dict[str, Any]) -> bool:
            query = as_text(entry["query"])
            whole_file = re.sub(LINE_RANGE, "", query)
            return entry.get("result") != OUTDATED and (latest[query], latest.get(whole_file, id)) != (id, id)

        outdated = [(id, entry) for id, entries in self._entries.items() for entry in entries if is_outdated(id, entry)]
        if sum(len(as_text(entry).encode(errors="replace")) for _, entry in outdated) < BATCH_BYTES:
            return {}
        for _, entry in outdated:
            entry["result"] = OUTDATED
        changed = dict.fromkeys(id for id, _ in outdated)
        replaced = {id: self._thread.replace(id, as_text(self._entries[id]), "cleared") for id in changed}
        self._entries = {replaced.get(id, id): entries for id, entries in self._entries.items()}
        return replaced
