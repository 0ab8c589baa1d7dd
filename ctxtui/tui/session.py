"""The app's one state object: the open conversation, its scenario, the call on screen and the selection.

Keys, clicks, scenes and the recorder all change it through its methods, on the UI thread. The screen then draws it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ctxtui.analysis.cost.money import has_prices
from ctxtui.analysis.inspector import Inspector
from ctxtui.api import CallChoice, pick_call
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.palette import Palette
from ctxtui.draw.scale import zoom_for
from ctxtui.errors import CtxtuiError
from ctxtui.formats.loader import Input
from ctxtui.ledger.call_window import CallWindow, Extent, is_event
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.playback.playhead import Playhead
from ctxtui.policies.policy import NO_POLICY, Policy
from ctxtui.profiling.engine import EngineEvent, ProfileFailed, ProfileRequest, ProfileResult
from ctxtui.profiling.profiler import DEFAULT_POLICY
from ctxtui.profiling.scenario import Scenario
from ctxtui.progress import Progress
from ctxtui.scenes.names import ViewName
from ctxtui.source.discovery import FoundLog
from ctxtui.transcript import Thread
from ctxtui.tui.engine_link import EngineLink
from ctxtui.tui.state import State


class Opening(NamedTuple):
    """A conversation to open, and how."""

    source: Input
    request: ProfileRequest = ProfileRequest()
    call: CallChoice = None
    play: bool = False
    offer_conversations: bool = False
    """List the file's conversations, if it holds several."""
    next_capture: Callable[[], FoundLog | None] | None = None
    """Polled for a capture that has begun since, which then opens in this one's place."""
    listed: Sequence[Path] = ()
    """Logs, or folders of them, to pick from first. `source` then has only the options."""


class StatusMessage(NamedTuple):
    """A message for the user, which the next key clears."""

    text: str
    detail: str = ""
    is_error: bool = False


class Session:
    def __init__(self, palette: Palette, post: Callable[[Callable[[], None]], object], *, animated: bool) -> None:
        """`post` runs a function on the UI thread, and may be called from any thread."""
        self.palette, self.animated = palette, animated
        self.on_change: Callable[[], object] = lambda: None
        self.opening = Opening(Input())
        self.request = ProfileRequest()
        """The last one made. It never asks for redaction, which takes effect here, at once."""
        self.redacting = False
        self.result: ProfileResult | None = None
        self.state = State()
        self.status: StatusMessage | None = None
        self.progress: Progress | None = None
        self.real_time = True
        """The wall clock moves the playhead, so a frame has a deadline. A recording's frames have none."""
        self.scripted = False
        """A scene is in charge, until the user takes over."""
        self._post = post
        self._link: EngineLink | None = None
        self._inspector: Inspector | None = None
        self._playhead: Playhead | None = None
        self._flipped_from: Scenario | None = None
        self._length_before_policy = 0
        """What the bar's width stood for. It is not magnified further, or what a policy saves would not show."""

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Wraps every change. A failure that is the user's to fix becomes a message, and the screen is redrawn."""
        try:
            yield
        except CtxtuiError as error:
            self.report_error(error)
        self.on_change()

    @property
    def sharing(self) -> bool:
        """The screen is being drawn for a file: with no hints, cursor, secrets or home folders."""
        return not self.palette.interactive

    @sharing.setter
    def sharing(self, wanted: bool) -> None:
        self.palette = self.palette._replace(interactive=not wanted)

    def report_error(self, error: CtxtuiError) -> None:
        # An error can quote the transcript or a path.
        self.status = StatusMessage("That could not be done." if self.redacting else str(error), is_error=True)

    def take_over(self) -> None:
        """The user has acted on a scene's picture, which stops the scene."""
        if self.scripted:
            self.scripted = False
            self.playhead.stop()

    # The conversation

    @property
    def is_open(self) -> bool:
        return self._link is not None

    @property
    def ready(self) -> bool:
        """Whether there is a call to show. Most of what follows needs one."""
        return self._playhead is not None

    @property
    def waiting(self) -> bool:
        """Whether the last request is still to be answered."""
        return self._link is not None and (self.result is None or self.result.request != self.request)

    @property
    def inspector(self) -> Inspector:
        assert self._inspector
        return self._inspector

    @property
    def profile(self) -> Profile:
        return self.inspector.profile

    def open(self, opening: Opening, result: ProfileResult | None = None) -> None:
        """Start on another conversation. With its `result` at hand, it is read only if another is asked for."""
        self.close()
        self.opening, self.state = opening, State()
        self.request = _without_redaction(opening.request)
        self.redacting = self.redacting or opening.request.scenario.redact
        self.result = self.status = self.progress = self._inspector = self._playhead = self._flipped_from = None
        self._length_before_policy = 0
        self._link = EngineLink(
            opening.source, self.request, post=self._post, receive=self._take_event, is_redacting=lambda: self.redacting
        )
        if result:
            self.show(result)
        else:
            self._link.start()

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def show(self, result: ProfileResult) -> None:
        """Show a profile of the open conversation that was made elsewhere, as a scene's are."""
        self.request = _without_redaction(result.request)
        self._take_result(result._replace(request=self.request), None)

    def submit(self, request: ProfileRequest) -> None:
        """Ask the engine for another profile. The present one shows until it comes."""
        if self._link and request != self.request:
            self.request = request
            self._link.submit(request)

    def inspect(self, scenario: Scenario) -> Callable[[], Inspector]:
        """Work for a background thread, which gives the conversation on screen under another scenario."""
        assert self._link and self.result
        request = self.result.request._replace(scenario=scenario)
        profile, redact = partial(self._link.engine.profile, self.result.transcript, request), self.redacting
        return lambda: Inspector(profile(), redact=redact)

    def replay(self, scenario: Scenario) -> Callable[[], Profile]:
        inspect = self.inspect(scenario)
        return lambda: inspect().profile

    def toggle_redaction(self) -> None:
        self.redacting = not self.redacting
        if self.ready:
            self._inspector = self.inspector.with_redaction(self.redacting)
            self.playhead.swap(self.profile)

    def _take_event(self, event: EngineEvent, inspector: Inspector | None) -> None:
        """Raises an error that leaves nothing to show."""
        self.progress = event if isinstance(event, Progress) else None
        if isinstance(event, ProfileResult):
            self._take_result(event, inspector)
        elif isinstance(event, ProfileFailed):
            if self.result is None or not isinstance(event.error, CtxtuiError):
                raise event.error
            if event.request == self.request:
                self.submit(self.result.request)
            self.report_error(event.error)

    def _take_result(self, result: ProfileResult, inspector: Inspector | None) -> None:
        if self.result and self.request.conversation and not result.request.conversation:
            # It is of the latest conversation, and another has been chosen since.
            return
        if self.result and self._is_another_conversation(result):
            if shown := self._conversation_to_stay_in(result):
                self.result = self.result._replace(request=self.result.request._replace(conversation=shown))
                self.submit(self.request._replace(conversation=shown))
                return
            self._playhead, self.state.selected = None, None
        before, self.result = self.result, result
        if before and before.transcript is not result.transcript and self.status and self.status.is_error:
            self.status = None
        if result.profile is None:
            self._inspector = self._playhead = self.state.selected = None
            return
        if self._inspector and before and before.profile is result.profile:
            return
        self._inspector = (inspector or Inspector(result.profile)).with_redaction(self.redacting)
        if self._playhead and before:
            self._move_to_new_profile(before.request, result.request)
            return
        wanted = self.opening.call
        # The call may be yet to come, and a file that is half read has not shown its peak.
        is_ahead = not result.complete if wanted == "peak" else (wanted or 0) > len(self.profile.calls)
        if is_ahead and result.growing:
            return
        self._playhead = Playhead(self.profile, pick_call(self.profile, wanted).number, animated=self.animated)
        if self.opening.play:
            self._playhead.play()
        self.opening = self.opening._replace(call=None, play=False)

    def _is_another_conversation(self, result: ProfileResult) -> bool:
        """Whether the latest conversation was asked for, and is no longer the one on screen."""
        if not (self.ready and self.result and result.profile):
            return False
        if self.result.request.conversation or result.request.conversation:
            return False
        before, after = (each.conversation(each.latest) for each in (self.result.transcript, result.transcript))
        return _began(before) != _began(after)

    def _conversation_to_stay_in(self, result: ProfileResult) -> int | None:
        """The new number of the conversation on screen, if the user has stepped back in it or into a subagent."""
        assert self.result
        if self.playhead.at_end and not self.request.subagents:
            return None
        began = _began(self.result.transcript.conversation(self.result.transcript.latest))
        numbered = enumerate(result.transcript.conversations, 1)
        return next((number for number, thread in numbered if _began(thread) == began), None)

    def _move_to_new_profile(self, before: ProfileRequest, after: ProfileRequest) -> None:
        playhead, profile = self.playhead, self.profile
        if not profile.policy or before != after._replace(
            scenario=after.scenario._replace(policy=before.scenario.policy)
        ):
            self._length_before_policy = 0
        elif before != after:
            self._length_before_policy = self.zoom or self.call.window or 0
        if (before.conversation, before.subagents) != (after.conversation, after.subagents):
            playhead.stop()
            playhead.go(len(profile.calls), profile)
        elif before == after:
            playhead.grow(profile)
        else:
            playhead.go(len(profile.calls) if playhead.at_end else playhead.call.number, profile)

    # The scenario

    @property
    def scenario(self) -> Scenario:
        return self.request.scenario

    @property
    def policy(self) -> Policy:
        """The policy in force: the one chosen, or the default that an overflowing conversation opens under."""
        if self.scenario.policy is not None:
            return self.scenario.policy
        return DEFAULT_POLICY if self.ready and self.profile.policy else NO_POLICY

    def set_scenario(self, scenario: Scenario) -> None:
        self._flipped_from = None
        self.submit(self.request._replace(scenario=scenario))

    def set_policy(self, policy: Policy) -> None:
        self.set_scenario(self.scenario._replace(policy=policy))

    def expect_policy(self, policy: Policy | None) -> None:
        """Start on a policy that the user is likely to choose, or with None stop. Nothing on screen changes."""
        if self._link:
            likely = self.request._replace(scenario=self.scenario._replace(policy=policy))
            self._link.engine.expect(likely if policy else None)

    def set_model(self, name: str) -> None:
        self.set_scenario(self.scenario._replace(model=name))

    def flip(self) -> None:
        """Go from a what-if to the conversation as it was recorded, or back. With neither, open the what-if panel."""
        scenario, what_if = self.scenario, self._flipped_from
        if what_if:
            self.set_scenario(what_if)
        elif self.profile.origin == "recorded" and scenario._replace(policy=NO_POLICY) == scenario.as_recorded():
            self.state.view = "what-if"
        else:
            self.set_scenario(scenario.as_recorded())
            self._flipped_from = scenario

    def enter_thread(self, conversation: int, subagents: tuple[int, ...] = ()) -> None:
        """Show another conversation of the file, or a subagent of one."""
        self.state.selected = None
        self.submit(self.request._replace(conversation=conversation, subagents=subagents))

    # The call

    @property
    def playhead(self) -> Playhead:
        assert self._playhead
        return self._playhead

    @property
    def call(self) -> CallWindow:
        return self.playhead.call

    def go(self, number: int, *, animate: bool = True) -> None:
        """A key never waits: while an animation runs, as under a held key, it cuts straight to the call."""
        was_moving = self.playhead.moving
        self.playhead.stop()
        self.playhead.go(number, animate=animate and not was_moving)

    def go_to_event(self, direction: int) -> None:
        """Play the next or the previous eviction, compaction or overflow."""
        end = len(self.profile.calls) + 1 if direction > 0 else 0
        numbers = range(self.call.number + direction, end, direction)
        event = next((number for number in numbers if is_event(self.profile, number)), None)
        if event is None:
            side = "after" if direction > 0 else "before"
            self.status = StatusMessage(f"Nothing is evicted, compacted or overflows {side} this call.")
            return
        self.go(event - 1, animate=False)
        self.go(event)

    @property
    def zoom(self) -> int | None:
        """The length that the bar shows in place of the window, if it does."""
        playing = self.playhead.playing or self.scripted
        zoom = zoom_for(self.call, playing=playing, moving=self.playhead.moving, wanted=self.state.zoomed)
        if zoom is None or zoom >= self._length_before_policy:
            return zoom
        if self._length_before_policy == self.call.window:
            return zoom if self.state.zoomed else None
        return self._length_before_policy

    # The selection

    @property
    def block(self) -> BlockProfile | None:
        profile, selected = self.profile, self.state.selected
        if selected is None or not 0 <= selected < len(profile.sized.blocks) or profile.sized.is_spare(selected):
            return None
        return profile.block(selected)

    @property
    def selected_extent(self) -> Extent | None:
        """The selection's place on the bar, once the bar is still."""
        if self.state.selected is None or self.playhead.moving:
            return None
        if self.state.selected == HIDDEN:
            return Extent(0, self.call.parts["hidden"])
        return self.call.extent(self.state.selected)

    def recorded_selection(self) -> int:
        """The id of the selected block, or of the block that it is a policy's copy of."""
        id = self.profile.recorded_id(self.block.id) if self.block else None
        if id is None:
            raise CtxtuiError("Select a block first, with ↑ and ↓.")
        if id >= len(self.profile.thread.blocks):
            raise CtxtuiError("That block is not in the file: a template, the server or a policy added it.")
        return id

    def select(self, block: int | None) -> None:
        """Select a block, and unfold the list where it lies."""
        self.state.selected = block
        if block is not None:
            self.state.unfolded |= {block}

    def show_block(self, block: int) -> None:
        """Select a block in the Window view, at a call that has reached it."""
        first = self.profile.blocks[block].entered or len(self.profile.calls)
        if first > self.call.number:
            self.go(first)
        self.select(block)
        self.state.view = "window"

    def show_view(self, view: ViewName) -> None:
        self.state.view, block, cost = view, self.block, self.state.cost
        if view == "cost" and not cost.was_opened:
            cost.page, cost.was_opened = "money" if has_prices(self.profile) else cost.page, True
        # Only a block in the window has tokens to show.
        if view == "tokens" and block and block.stays and block.id not in self.call.held:
            self.go(block.stays[-1].last)


def _began(thread: Thread) -> float | None:
    """What tells a conversation from the others while their numbers change."""
    return thread.calls[0].time if thread.calls else None


def _without_redaction(request: ProfileRequest) -> ProfileRequest:
    return request._replace(scenario=request.scenario._replace(redact=False))
