"""The app's link to the engine's thread, for one open conversation."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from ctxtui.analysis.inspector import Inspector
from ctxtui.draw.legend import largest_figures
from ctxtui.draw.scale import lengths_from
from ctxtui.draw.timeline import outline
from ctxtui.formats.loader import Input
from ctxtui.ledger.profile import Profile
from ctxtui.profiling.engine import Engine, EngineEvent, ProfileRequest, ProfileResult
from ctxtui.subjects.pairs import Pairer


class EngineLink:
    """Starts the engine when it is first needed, and hands its events to the UI thread until it is closed."""

    def __init__(
        self,
        source: Input,
        request: ProfileRequest,
        *,
        post: Callable[[Callable[[], None]], object],
        receive: Callable[[EngineEvent, Inspector | None], None],
        is_redacting: Callable[[], bool],
    ) -> None:
        """`post` runs a function on the UI thread. `receive` runs there, and gets an inspector with each profile."""
        self._post, self._receive, self._is_redacting = post, receive, is_redacting
        self._started = self._closed = False
        self._pairer = Pairer()
        self.engine = Engine(source, request, self._relay, _warm_caches)

    def start(self) -> None:
        if not self._started:
            self._started = True
            self.engine.start()

    def submit(self, request: ProfileRequest) -> None:
        self.engine.submit(request)
        self.start()

    def close(self) -> None:
        self._closed = True
        self.engine.stop()

    def _relay(self, event: EngineEvent) -> None:
        """Runs on the engine's thread. What takes a pass over every block is done here, to spare the UI thread."""
        inspector = None
        if isinstance(event, ProfileResult) and event.profile:
            event.profile.sources.pairs = self._pairer.pairs(event.profile.thread.blocks)
            inspector = Inspector(event.profile, redact=self._is_redacting())
            _warm_caches(inspector.profile)
        self._post(partial(self._deliver, event, inspector))

    def _deliver(self, event: EngineEvent, inspector: Inspector | None) -> None:
        if not self._closed:
            self._receive(event, inspector)


def _warm_caches(profile: Profile) -> None:
    for warm_cache in (outline, largest_figures, lengths_from, attrgetter("stays")):
        warm_cache(profile)
