"""The newest log of the project that a folder belongs to."""

import os
import re
from hashlib import sha256
from pathlib import Path

from ctxtui.formats.discovery.found import FoundLog
from ctxtui.formats.discovery.places import find_logs, project_folders
from ctxtui.formats.discovery.preview import peek, project_of

# These name a folder after the project's path.
FLATTENING = ("claude-code", "pi")
# Claude Code cuts a longer folder name, and adds a hash.
LONGEST_NAME = 200


def latest_log(cwd: Path) -> FoundLog | None:
    """The newest log, with a message in it, of an agent that ran in `cwd` or above it in the same repository."""
    folders = {name for folder in project_folders(cwd) for name in (str(folder), os.path.realpath(folder))}
    wanted = {os.path.normcase(folder) for folder in folders}
    names = {_flattened(folder) for folder in folders}
    hashes = {sha256(os.fsencode(folder)).hexdigest() for folder in folders}
    for log in find_logs(cwd):
        if log.format in FLATTENING and _flattened(log.project) not in names:
            continue
        # /a/b-c and /a/b/c flatten alike, so the path in the log decides where there is one.
        project = project_of(log)
        if os.path.normcase(project) in wanted or log.project in hashes or _only_flattened(log, project):
            preview = peek(log)
            if preview.is_conversation and not preview.is_subagent:
                return log
    return None


def _flattened(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path).strip("-")[: LONGEST_NAME - 1]


def _only_flattened(log: FoundLog, project: str) -> bool:
    return log.format in FLATTENING and project == log.project
