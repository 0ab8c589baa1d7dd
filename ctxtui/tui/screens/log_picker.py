"""Lists the logs on this machine, or in a folder. Their details fill in behind the list."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ctxtui.bundled import bundled
from ctxtui.draw.format import short
from ctxtui.draw.spans import Line, Span, pad, spread
from ctxtui.draw.stack import RIGHTWARD
from ctxtui.draw.text import plain
from ctxtui.formats.discovery import FoundLog, Preview, find_logs, logs_in, peek
from ctxtui.formats.registry import CAPTURE
from ctxtui.models.catalogue.lookup import logged_model
from ctxtui.profiling.redact import blanked
from ctxtui.scenes.script import TOUR
from ctxtui.tui.background import in_thread
from ctxtui.tui.screens.dialogs import Choice, Chooser
from ctxtui.tui.screens.pickers import has_words, name_and_facts
from ctxtui.tui.session import Session

SAMPLES = {
    "trip.json": "A chat that outgrows its window",
    "lease.json": "A question under seven documents",
    "checkout.json": "A coding agent and its tools",
}
METER_CELLS = 8
REFRESH_SECONDS = 0.15


class LogPicker(Chooser[FoundLog]):
    def __init__(self, session: Session, folder: Path | None, chosen: Callable[[FoundLog], object]) -> None:
        super().__init__(
            session,
            "Open a conversation",
            self._matching,
            chosen,
            placeholder="type to filter, or paste a path",
            keys="enter open · esc close · or pipe: cat chat.json | ctxtui",
        )
        self._folder = folder
        self._logs: Sequence[FoundLog] | None = None
        self._previews: dict[FoundLog, tuple[Preview, int | None]] = {}
        """Each log's preview, with its model's window."""

    def on_mount(self) -> None:
        self.run_worker(in_thread(self._find_and_preview))

    def _find_and_preview(self) -> None:
        """Runs on a thread. The list is drawn again now and then, as the previews come."""
        self._logs = logs_in(self._folder) if self._folder else find_logs()
        due = 0.0
        for log in self._logs:
            if not self.is_attached:
                return
            if time.monotonic() > due:
                self.call_later(self.search_again)
                due = time.monotonic() + REFRESH_SECONDS
            preview = peek(log)
            self._previews[log] = preview, preview.window or _window(preview)
        self.call_later(self.search_again)

    def _matching(self, query: str) -> list[Choice[FoundLog]]:
        if self._logs is None:
            return []
        found = [Choice(log, partial(self._row, log)) for log in self._logs if self._matches(log, query)]
        if not self._folder or not self._logs:
            samples = [name for name, about in SAMPLES.items() if has_words(f"sample {name} {about}", query)]
            found += [self._choice(bundled("samples") / name, SAMPLES[name], "made-up sample") for name in samples]
        if not self._folder and has_words("demo tour watch a window overflow", query):
            # Enter is for the newest log, where there is one.
            found.insert(
                len(found) if self._logs else 0, self._choice(Path(), "Watch a window overflow", "a tour", TOUR)
            )
        if (path := _typed_path(query)) is not None:
            found.insert(0, self._choice(path, str(path), "as typed"))
        elif not found and ("/" in query or "\\" in query):
            self.error = "There is no such file."
        return found

    def _choice(self, path: Path, name: str, facts: str, format: str = "") -> Choice[FoundLog]:
        return Choice(FoundLog(path, format, 0, 0), partial(name_and_facts, name, facts, self.session.palette))

    def _matches(self, log: FoundLog, query: str) -> bool:
        facts = [log.project, log.format, log.path.name]
        if log in self._previews:
            preview = self._previews[log][0]
            if preview.is_subagent or not (preview.is_conversation or preview.too_big):
                return False
            facts += [preview.project, preview.title, preview.program, preview.model or ""]
        return has_words(" ".join(facts), query)

    def _recorded(self, preview: Preview) -> str:
        """What tells a capture from the agent's own log of the same conversation."""
        if preview.format != CAPTURE:
            return ""
        return f"run {plain(preview.program)}: " if preview.program and not self.session.redacting else "run: "

    def _row(self, log: FoundLog, width: int) -> Line:
        palette, folder = self.session.palette, self._folder
        preview, window = self._previews.get(log, (Preview(title="…"), None))
        project = Path(preview.project or log.project).name or log.path.name
        if folder and log.path.is_relative_to(folder):
            project = str(log.path.relative_to(folder))
        if self.session.redacting:
            project, preview = "", preview._replace(title=blanked(preview.title), model=None)
        name = [
            Span(pad(plain(project), width // (3 if folder else 6)) + " ", palette.system),
            Span(self._recorded(preview), palette.reply),
            Span(plain(preview.title)),
        ]
        has_room = width >= (100 if folder else 71)
        model = pad(plain(preview.model or preview.format or log.format), 20) if has_room else ""
        facts = [Span(f"{model}{_age(time.time() - log.mtime):>8} ", palette.muted)]
        if preview.prompt and window:
            cells, edge = divmod(max(1, round(preview.prompt / window * METER_CELLS * 8)), 8)
            meter = pad("█" * cells + RIGHTWARD[edge].strip(), METER_CELLS)
            facts += [Span(meter, palette.history, palette.track), Span(f"{preview.prompt / window:5.0%} ")]
        else:
            facts.append(Span(f"{short(preview.prompt) if preview.prompt else '':>{METER_CELLS + 5}} "))
        return spread(name, facts, width)


def _window(preview: Preview) -> int | None:
    if not preview.model or not preview.prompt:
        return None
    model = logged_model(preview.model)
    return next((size for size in (model.window, model.long_window) if size and size >= preview.prompt), None)


def _typed_path(query: str) -> Path | None:
    """Terminals quote or escape a path that is dropped on them."""
    try:
        paths = [Path(text).expanduser() for text in (query, query.strip("'\"").replace("\\ ", " ")) if text]
        return next((path for path in paths if path.is_file() or (path.is_dir() and path.name != query)), None)
    except (OSError, RuntimeError, ValueError):
        return None


def _age(seconds: float) -> str:
    for size, unit in ((31_536_000, "y"), (86_400, "d"), (3_600, "h"), (60, "min")):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return "now"
