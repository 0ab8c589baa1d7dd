"""Lists the logs on this machine, or in a folder. Their details fill in behind the list."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ctxtui.bundled import bundled
from ctxtui.draw.format import short
from ctxtui.draw.spans import Line, Span, pad, spread
from ctxtui.draw.stack import RIGHTWARD
from ctxtui.draw.text import plain
from ctxtui.formats.discovery import FoundLog, Preview, find_logs, logs_in, peek
from ctxtui.models.catalogue.lookup import logged_model
from ctxtui.profiling.redact import blanked
from ctxtui.tui.dialogs import Choice, Chooser, Look

SAMPLES = {
    "trip.json": "A chat that outgrows its window",
    "lease.json": "A question under seven documents",
    "checkout.json": "A coding agent and its tools",
}
TOUR = FoundLog(Path(), "tour", 0, 0)
METER_CELLS = 8
REFRESH_SECONDS = 0.15


class LogPicker(Chooser[FoundLog]):
    def __init__(self, folder: Path | None, look: Look, *, redact: bool = False) -> None:
        hint = "enter open · esc close · or pipe: cat chat.json | ctxtui"
        super().__init__("Open a conversation", "type to filter, or paste a path", self._matching, look, hint)
        self._folder, self._redact = folder, redact
        self._logs: Sequence[FoundLog] | None = None
        self._previews: dict[FoundLog, tuple[Preview, int | None]] = {}

    def on_mount(self) -> None:
        self.run_worker(self._look_around, thread=True)

    def _look_around(self) -> None:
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
        words = query.lower().split()
        found = [Choice(log, partial(self._row, log)) for log in self._logs if self._shows(log, words)]
        for name, about in SAMPLES.items() if not self._folder or not self._logs else ():
            if all(word in f"sample {name} {about}".lower() for word in words):
                found.append(
                    Choice(
                        FoundLog(bundled("samples") / name, "", 0, 0), partial(self._plain_row, about, "made-up sample")
                    )
                )
        if not self._folder and all(word in "demo tour watch a window overflow" for word in words):
            # Enter is for the newest log, where there is one.
            found.insert(
                len(found) * bool(self._logs),
                Choice(TOUR, partial(self._plain_row, "Watch a window overflow", "a tour")),
            )
        if (path := _typed_path(query)) is not None:
            found.insert(0, Choice(FoundLog(path, "", 0, 0), partial(self._plain_row, str(path), "as typed")))
        elif not found and ("/" in query or "\\" in query):
            self.complaint = "There is no such file."
        return found

    def _shows(self, log: FoundLog, words: list[str]) -> bool:
        preview = self._previews.get(log, (None,))[0]
        if preview and (preview.is_subagent or not (preview.is_conversation or preview.too_big)):
            return False
        facts = (
            log.project,
            log.format,
            log.path.name,
            *((preview.project, preview.title, preview.model or "") if preview else ()),
        )
        return not words or all(word in " ".join(facts).lower() for word in words)

    def _plain_row(self, name: str, facts: str, width: int) -> Line:
        return spread([Span(plain(name))], [Span(facts + " ", self._look().muted)], width)

    def _row(self, log: FoundLog, width: int) -> Line:
        palette = self._look()
        preview, window = self._previews.get(log, (Preview(title="…"), None))
        project = (
            str(log.path.relative_to(self._folder))
            if self._folder and log.path.is_relative_to(self._folder)
            else Path(preview.project or log.project).name or log.path.name
        )
        if self._redact:
            project, preview = "", preview._replace(title=blanked(preview.title), model=None)
        name = [
            Span(pad(plain(project), width // (3 if self._folder else 6)) + " ", palette.system),
            Span(plain(preview.title)),
        ]
        model = (
            pad(plain(preview.model or preview.format or log.format), 20)
            if width > 70 and not (self._folder and width < 100)
            else ""
        )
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
