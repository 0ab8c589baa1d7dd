"""Finds logs on disk, and previews them without reading them through."""

from ctxtui.formats.discovery.found import FoundLog
from ctxtui.formats.discovery.latest import latest_log
from ctxtui.formats.discovery.opencode_store import exported
from ctxtui.formats.discovery.places import find_logs, logs_in
from ctxtui.formats.discovery.preview import Preview, peek

__all__ = ["FoundLog", "Preview", "exported", "find_logs", "latest_log", "logs_in", "peek"]
