"""Plays a scene on the full screen. A presenter can step through it, or stop, explore and resume."""

import time
from collections.abc import Callable, Iterator

from textual import events

from ctxtui.draw import chrome
from ctxtui.draw.chrome import Hint
from ctxtui.draw.layout import SMALLEST
from ctxtui.draw.narration import Narration, caption_panel, panel_height, presenter_rows
from ctxtui.draw.spans import Line, Span, fit_rows, pad
from ctxtui.profiling.engine import ProfileRequest
from ctxtui.profiling.scenario import Scenario
from ctxtui.scenes.scene import Scene, Step, load_scene
from ctxtui.scenes.script import TOUR, scene_list
from ctxtui.tui.dialogs import Choice, Chooser, Look
from ctxtui.tui.keys import Key
from ctxtui.tui.stage import Stage
from ctxtui.tui.viewer import HEADER_ROWS, Start
from ctxtui.tui.views.tokens import TokensView

BEAT_SECONDS = 1 / 30
SLIDE_SECONDS = 1.2
# The Window view gives up its borders with fewer rows than this.
BORDERED_ROWS = 24
SCENE_KEYS = (
    Key("right,down,pagedown", "→ pgdn", "scene_move(1)", "Next step"),
    Key("left,up,pageup", "← pgup", "scene_move(-1)", "Previous step"),
    Key("home", "home", "scene_step(0)", "First step"),
    Key("end", "end", "scene_step(-1)", "Last step"),
    Key("space", "space", "scene_play", "Play or pause the scene"),
    Key("enter", "enter", "scene_explore", "Stop and explore, with every key of the app"),
    Key("escape", "esc", "scene_resume", "Resume the scene"),
    Key("z", "z", "scene_presenter", "Presenter mode"),
    Key("L", "L", "scene_choose", "Choose a lesson"),
)
SCENE_ACTIONS = {name: key.action for key in SCENE_KEYS for name in key.keys.split(",")}
BYSTANDERS = ("scene_", "app.", "help", "save_screen", "open", "redact")
"""Actions that leave the scene as it is. Any other starts exploring."""
PRESENTER_HINT = "←→ step · space play or pause · z whole app · q quit"


class Player(Stage):
    own_keys = SCENE_KEYS

    def __init__(
        self,
        scene: Scene,
        look: Look,
        clock: Callable[[], float] = time.monotonic,
        *,
        animated: bool = True,
        presenter: bool = False,
        paused: bool = False,
    ) -> None:
        first = scene.steps[0]
        super().__init__(first.source, Start(ProfileRequest(first.scenario), animated=animated), look, clock)
        self.scene, self.index, self.presenter = scene, 0, presenter
        self.rolling = not paused
        """Steps follow one another by themselves."""
        self.exploring = False
        self._begun = False
        self._played = self._slid = self._beat_at = 0.0
        self._slide_from: int | None = None

    @property
    def step(self) -> Step:
        return self.scene.steps[self.index]

    @property
    def ended(self) -> bool:
        return self.index == len(self.scene.steps) - 1 and not self.rolling

    def on_mount(self) -> None:
        self._beats = self.set_interval(BEAT_SECONDS, self.beat, pause=True)
        self.call_later(self._begin)

    def _begin(self) -> None:
        self.enter(0)
        self.said = PRESENTER_HINT * self.presenter
        self.repaint()

    def begin_offstage(self) -> None:
        super().begin_offstage()
        self.enter(0)

    def enter(self, index: int, *, animate: bool = True) -> None:
        before, step = self.step, self.scene.steps[index]
        scenario = step.scenario._replace(redact=self.link.scenario.redact)
        if self.exploring or step.source is not self.link.source:
            self.reopen(step.source, ProfileRequest(scenario))
        elif self.view:
            self.director.halt()
        afresh = self.view is None or not self._begun
        self.link.suppose(scenario)
        self.wait()
        director, state = self.director, self.state
        if animate and step.after < step.call:
            director.run(step.after, step.call, step.run_seconds)
        elif step.call != state.call.number:
            director.go(step.call, animate=not afresh)
        if step.shown.other is not self.views.tokens.other:
            # Its text is wrapped anew, so it starts again from the chosen block.
            self.views = self.views._replace(tokens=TokensView(state))
        self.turn_to(step.view, step.page)
        state.selected, state.zoomed, self.views.tokens.other = step.block, step.zoom, step.shown.other
        if step.block is not None:
            self.views.window.reveal(step.block)
        self._slide_from = None
        if animate and director.animated and not afresh and step.slider is not None:
            resting = None if step.page == "dilution" else state.call.prompt
            self._slide_from = before.slider if before.slider is not None and before.page == step.page else resting
        self.index, self.exploring, self._begun = index, False, True
        self.said = "" if self.said == PRESENTER_HINT else self.said
        self._played = self._slid = 0
        self.views.cost.key("0")
        self._slide()

    def _slide(self) -> None:
        """The slider moves through lengths in equal ratios, as it is drawn."""
        start, end, share = self._slide_from, self.step.slider, min(1, self._slid / SLIDE_SECONDS)
        if start is None or end is None or share == 1:
            self._slide_from = None
        else:
            end = round((start + 1) * ((end + 1) / (start + 1)) ** (share * share * (3 - 2 * share))) - 1
        if end is not None:
            self.views.cost.set_slider(end)

    def let_pass(self, seconds: float) -> None:
        super().let_pass(seconds)
        self._roll(seconds)

    def _roll(self, seconds: float) -> None:
        self._slid += seconds
        if self._slide_from is not None:
            self._slide()
        self._played += seconds * self.rolling
        while self.rolling and (extra := self._played - self.step.seconds) >= 0:
            if self.index == len(self.scene.steps) - 1:
                self.rolling = False
            else:
                self.enter(self.index + 1)
                self._played = extra

    def beat(self) -> None:
        """The scene's own clock. It stands still under a dialog, and repaints only for a change that shows."""
        before, self._beat_at = self._beat_at, self._clock()
        if self.is_active and not self.exploring:
            shown = self._showing()
            self._roll(min(self._beat_at - before, self.step.seconds))
            if self._slide_from is not None or self._showing() != shown:
                self.repaint()

    def _showing(self) -> tuple[object, ...]:
        cells = round(self._played / self.step.seconds * self.size.width)
        return self.index, self.rolling, self._slide_from, cells

    def repaint(self) -> None:
        super().repaint()
        if not self._begun or self.exploring or not (self.rolling or self._slide_from is not None):
            self._beat_at = 0
            self._beats.pause()
        elif not self._beat_at:
            self._beat_at = self._clock()
            self._beats.resume()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return super().check_action(action, parameters) and self._begun

    async def action_press(self, key: str) -> None:
        resumes = key == "escape" and self.view is not self.views.what_if
        if key in SCENE_ACTIONS and (resumes or not self.exploring):
            self.said = self.link.problem = ""
            await self.run_action(SCENE_ACTIONS[key])
        else:
            await super().action_press(key)

    async def run_action(self, action: str) -> None:  # type: ignore[override]
        if not self.exploring and action.startswith("move("):
            # A brush of the wheel is no reason to stop a talk.
            return
        if self._begun and not action.startswith(BYSTANDERS):
            self.action_scene_explore()
        await super().run_action(action)

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        """A click on a picture explores it. Where there is none to explore, it moves on."""
        if self._begun and not self.exploring and not self.canvas.action_at(event.screen_x, event.screen_y):
            width, height = self.size
            rows = height - self._caption_rows(width, height) - 1
            moves_on = self.presenter or event.screen_y >= rows
            if moves_on or self._squeezed(width, rows):
                event.prevent_default()
            await self.run_action("scene_move(1)" if moves_on else "scene_explore")

    def action_scene_move(self, steps: int) -> None:
        self.rolling = False
        if 0 <= self.index + steps < len(self.scene.steps):
            self.enter(self.index + steps, animate=steps > 0)

    def action_scene_step(self, index: int) -> None:
        self.rolling = False
        self.enter(index % len(self.scene.steps))

    def action_scene_resume(self) -> None:
        if self.exploring:
            self.enter(self.index, animate=False)

    def action_scene_play(self) -> None:
        self.action_scene_resume()
        if self.ended:
            self.enter(0)
        self.rolling = not self.rolling

    def action_scene_explore(self) -> None:
        if not self.exploring:
            self.exploring = True
            self.director.halt()

    def action_scene_presenter(self) -> None:
        self.presenter = not self.presenter
        self.said = PRESENTER_HINT * self.presenter

    def action_scene_choose(self) -> None:
        def play(name: str) -> None:
            base = Scenario(offline=self.link.scenario.offline, redact=self.link.scenario.redact)
            self.scene, self.index, self.rolling = load_scene(name, base), 0, True
            self.enter(0)

        self.open(_scene_picker(self.look), play)

    def _help(self, width: int) -> Iterator[Line]:
        own = [[Span(pad(key.shown, 7), effect="bold"), Span(key.does)] for key in SCENE_KEYS]
        return iter([[Span("In a scene", self.look().reply, effect="bold")], *own, [], *super()._help(width)])

    def _hints(self) -> list[Hint]:
        usual = super()._hints()
        if self.exploring:
            back = [Hint("esc", "resume", "scene_resume")] * (self.view is not self.views.what_if)
            return [*back, *(hint for hint in usual if not back or hint.key != "esc")]
        play = Hint("space", "pause" if self.rolling else "replay" if self.ended else "play", "scene_play")
        return [
            Hint("←→", "step", "scene_move(1)"),
            play,
            Hint("enter", "explore", "scene_explore"),
            Hint("L", "lessons", "scene_choose"),
            Hint("z", "presenter", "scene_presenter"),
            *usual[-2:],
        ]

    def _status(self) -> str:
        return (super()._status() or "exploring") if self.exploring else ""

    def _notes(self, width: int) -> list[Line]:
        return super()._notes(width) if self.exploring else []

    def _narration(self) -> Narration:
        scene = self.scene
        done = min(1, self._played / self.step.seconds) if self.rolling or self._played else 1
        return Narration(scene.title, scene.made_up, [step.caption for step in scene.steps], self.index, done)

    def _caption_rows(self, width: int, height: int) -> int:
        rows = panel_height(self._narration(), width, self.look())
        return min(rows + 2 * (height >= (24 if self.presenter else 32)), height // 2)

    def _paint(self, width: int, height: int) -> list[Line]:
        if not self._begun:
            return []
        if self.exploring or width < SMALLEST[0] or height < SMALLEST[1]:
            return super()._paint(width, height)
        palette, rows = self.look(), self._caption_rows(width, height)
        footer = self._message(width)[:1] or [chrome.footer(self._hints(), width, palette)] * (not self.presenter)
        above = self._picture(width, height - rows - (not self.presenter))
        lines = [*above, *caption_panel(self._narration(), width, height - len(above) - (not self.presenter), palette)]
        return [*lines[: height - len(footer)], *footer]

    def _picture(self, width: int, rows: int) -> list[Line]:
        """What stands over the caption, in at most this many rows."""
        state = self.state
        if self.presenter and self.view is self.views.window:
            lines = presenter_rows(state.playhead.frame(), state.zoom, state.lit, width, rows, state.palette)
        elif self._squeezed(width, rows):
            return self._whole_panels(width, rows)
        else:
            # A presenter has no use for the tabs.
            lines = self._app_rows(width, rows + self.presenter)
            del lines[1 : 1 + self.presenter]
        return fit_rows(lines, rows)

    def _squeezed(self, width: int, rows: int) -> bool:
        return self.view is self.views.window and width >= 80 and BORDERED_ROWS - 7 <= rows < BORDERED_ROWS - 1

    def _whole_panels(self, width: int, rows: int) -> list[Line]:
        """Two rows of panels say more than three without borders: the bar, then the blocks if one is chosen."""
        lines, body = self._app_rows(width, BORDERED_ROWS - 1), BORDERED_ROWS - 1 - HEADER_ROWS
        calls_end = self.views.window.upper_rows(width, body, leave=1)
        bar_end = self.views.window.upper_rows(width, body, leave=body - calls_end + 1)
        second = lines[HEADER_ROWS + calls_end :] if self.step.block is not None else lines[HEADER_ROWS + bar_end :]
        return [*lines[: HEADER_ROWS + bar_end], *second][: min(rows, HEADER_ROWS + calls_end)]

    def _app_rows(self, width: int, rows: int) -> list[Line]:
        """The app's own screen, without its footer or a message."""
        said, self.said = self.said, ""
        lines, self.said = super()._paint(width, max(SMALLEST[1], rows + 1)), said
        return lines[:-1][:rows]


def tour(look: Look, clock: Callable[[], float] = time.monotonic, *, animated: bool = True) -> Player:
    """A screen to push in place of a conversation's."""
    return Player(load_scene(TOUR), look, clock, animated=animated)


def _scene_picker(look: Look) -> Chooser[str]:
    abouts = {name: script.top["about"] for name, script in scene_list().items()}

    def row(name: str) -> Callable[[int], Line]:
        return lambda _: [Span(pad(name, 12), effect="bold"), Span(abouts[name], look().muted)]

    def search(query: str) -> list[Choice[str]]:
        return [Choice(name, row(name)) for name in abouts if query.lower() in f"{name} {abouts[name]}".lower()]

    return Chooser("Lessons", "type to filter", search, look, "↑↓ choose · enter play · esc close")
