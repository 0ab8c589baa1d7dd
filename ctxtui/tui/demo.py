"""The app, opened on a scene."""

import time
from collections.abc import Callable
from functools import partial

from ctxtui.draw.palette import Palette
from ctxtui.formats.loader import Input
from ctxtui.profiling.engine import ProfileRequest
from ctxtui.scenes.scene import Scene
from ctxtui.tui.app import ContextApp
from ctxtui.tui.player import Player
from ctxtui.tui.viewer import Start


class DemoApp(ContextApp):
    def __init__(
        self,
        scene: Scene,
        palette: Palette,
        clock: Callable[[], float] = time.monotonic,
        *,
        animated: bool = True,
        presenter: bool = False,
        paused: bool = False,
    ) -> None:
        first = scene.steps[0]
        super().__init__(first.source, Start(ProfileRequest(first.scenario), animated=animated), palette, clock)
        self._player = partial(Player, scene, presenter=presenter, paused=paused)

    def _show(self, source: Input, start: Start) -> None:
        if source is not self._source:
            super()._show(source, start)
            return
        self.viewer = self._player(lambda: self.palette, self._clock, animated=start.animated)
        self.push_screen(self.viewer)
