"""The viewer's actions that open something over it or ask the engine another question."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from textual.screen import Screen

from ctxtui.analysis.find import positions
from ctxtui.draw import captions
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.format import amount
from ctxtui.draw.spans import Line, Span
from ctxtui.draw.wrap import wrapped
from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.lookup import chosen_model
from ctxtui.models.token_counter import token_counter_for
from ctxtui.tui.dialogs import Ask, Pager
from ctxtui.tui.help import help_lines
from ctxtui.tui.keys import KEYS, key_label
from ctxtui.tui.navigating import Navigator
from ctxtui.tui.pickers import Command, command_picker, model_picker, thread_picker, tokenizer_picker
from ctxtui.tui.themes import theme_names

Value = TypeVar("Value")

HIDDEN_TEXT = (
    "The provider billed this many tokens more than the log shows. In a coding agent's log they are mostly its system "
    "prompt and tool definitions.\n\nTo name them, give those texts with --system and --tools, or one captured request "
    "of the same agent with --request."
)


class Explorer(Navigator):
    _phrase = ""

    def open(self, dialog: Screen[Value | None], then: Callable[[Value], object]) -> None:
        def closed(value: Value | None) -> None:
            try:
                if value is not None:
                    then(value)
            except CtxtuiError as error:
                self.link.problem = str(error)
            self.repaint()

        self.app.push_screen(dialog, closed)

    def _page(self, title: str, aside: list[str], lines: Callable[[int], Iterator[Line]], hint: str = "") -> None:
        async def closed(action: str | None) -> None:
            if action:
                await self.run_action(action)

        self.app.push_screen(Pager(title, aside, lines, self.look, hint), closed)

    def _read(self, title: str, aside: list[str], text: str, hint: str = "") -> None:
        self._page(title, aside, lambda width: ([Span(row)] for row in wrapped(text, width)), hint)

    def action_help(self) -> None:
        self._page("Help", [], self._help)

    def _help(self, width: int) -> Iterator[Line]:
        return help_lines(width, self.look(), self.views if self.view else ())

    def action_save_screen(self) -> None:
        from ctxtui.record.cells import grid_of
        from ctxtui.record.saving import save_screen

        width, height = self.size
        try:
            path = save_screen(grid_of(self._paint(width, height), width, self.look(), self.state.profile), self.look())
        except CtxtuiError as error:
            self.link.problem = f"The screen was not saved. {error}"
        else:
            self.said = (
                f"Saved {path} in {'the current folder' if self.link.scenario.redact else path.absolute().parent}"
            )

    def action_commands(self) -> None:
        listed = [(title, key) for title, keys in {"Scene": self.own_keys, **KEYS}.items() for key in keys]
        commands = [
            (f"{title}: {key.does}", key.shown, (key.action,)) for title, key in listed if key.action != "commands"
        ]
        entries: list[Command] = [
            *commands,
            *((f"Theme: {name}", "", (f"app.set_theme({name!r})",)) for name in theme_names()),
        ]
        for view in self.views:
            there = f"view({self.views.tabs.index(view)})" if view in self.views.tabs else "what_if"
            for key, does in view.keys.items():
                entries.append(
                    (
                        f"{view.title}: {does}",
                        key_label(key),
                        (*[there] * (view is not self.view), f"view_key({key!r})"),
                    )
                )

        def run(actions: Sequence[str]) -> None:
            for action in actions:
                self.call_later(self.run_action, action)

        self.open(command_picker(entries, self.look), run)

    def action_redact(self) -> None:
        request = self.link.request
        self.link.ask(request._replace(scenario=request.scenario._replace(redact=not request.scenario.redact)))

    def action_notes(self) -> None:
        profile = self.state.profile
        facts = f"Read as {profile.source.format}, and sized with {profile.tokenizer}."
        self._read("Notes", [], "\n\n".join([facts, *profile.warnings, *profile.notes]))

    def action_read(self) -> None:
        if self.state.selected == HIDDEN:
            self._read("Not in the log", [f"{amount(self.state.call.parts['hidden'], True)} tokens"], HIDDEN_TEXT)
        elif block := self.state.block:
            size = f"{amount(block.tokens, block.estimated)} tokens"
            title = f"Block {self.state.profile.recorded_id(block.id)} · {captions.kind_name(block)}"
            self._read(
                title,
                [f"{size} · {captions.life_story(block)}", size],
                block.text or block.label,
                "press 2 for its tokens",
            )

    def action_back(self) -> None:
        if self.view and self.view.back():
            return
        if self.view is not self.views.window:
            self.view = self.views.window
        elif self.state.selected is not None:
            self.state.selected = None
        else:
            self.link.ask(self.link.request._replace(subagents=self.link.request.subagents[:-1]))

    def action_go_to(self) -> None:
        def go(typed: str) -> None:
            if not typed.strip().isdecimal() or not 1 <= int(typed[:12]) <= len(self.state.profile.calls):
                raise CtxtuiError(f"There is no call {typed}. Choose from 1 to {len(self.state.profile.calls)}.")
            self.go(int(typed[:12]))

        self.open(Ask("call", f"1 to {len(self.state.profile.calls)}"), go)

    def action_find(self) -> None:
        def search(phrase: str) -> None:
            self._phrase, self.state.selected = phrase.strip(), None
            self.action_match(1)

        self.open(Ask("/", "a phrase, to see when it entered and left"), search)

    def action_match(self, direction: int) -> None:
        state = self.state
        matches = state.inspector.find(self._phrase) if self._phrase else []
        if not matches:
            self.said = "That phrase is in no block." if self._phrase else "/ finds a phrase."
            return
        ids = [match.block for match in matches]
        current = state.profile.recorded_id(state.block.id) if state.block else None
        index = (ids.index(current) + direction) % len(ids) if current is not None and current in ids else 0
        match = matches[index]
        self.action_show(match.holder.id if match.holder.held_by(state.call.number) else match.block)
        state.traced = state.selected, [(stay.first, stay.last) for stay in match.stays]
        place = positions(state.profile, [match], state.call.number)[0]
        story = f"{index + 1} of {len(ids)}: block {match.block} {captions.phrase_story(match)}"
        self.said = f"{story}\n{f'{captions.whereabouts(place)}: ' if place else ''}{match.excerpt}"

    def action_subagent(self) -> None:
        request, subagents = self.link.request, self.state.profile.thread.subagents

        def step_into(index: int) -> None:
            self.state.selected = None
            self.link.ask(request._replace(subagents=(*request.subagents, index)))

        selected = self.state.selected
        started = [
            index for index, agent in enumerate(subagents) if selected is not None and agent.started_by == selected
        ]
        if not subagents:
            self.said = "This thread started no subagent."
        elif len(started) == 1 or len(subagents) == 1:
            step_into(started[0] if started else 0)
        else:
            self.open(
                thread_picker("Subagents", [(agent.name, agent.thread) for agent in subagents], self.look), step_into
            )

    async def action_open(self) -> None:
        threads = self.link.answer.transcript.conversations if self.link.answer else ()
        if len(threads) < 2:
            await self.run_action("app.pick")
            return

        def switch(index: int) -> None:
            if self.view:
                self.state.selected = None
            self.link.ask(self.link.request._replace(conversation=index + 1, subagents=()))

        self.open(
            thread_picker(
                "Conversations",
                [("conversation" if self.link.scenario.redact else thread.title, thread) for thread in threads],
                self.look,
            ),
            switch,
        )

    def action_compare(self) -> None:
        tokens, model, offline = self.views.tokens, self.state.profile.model, self.link.scenario.offline

        def load(name: str) -> None:
            self.view = tokens
            self.in_background(
                lambda: setattr(tokens, "other", token_counter_for(model, name, bare=True, offline=offline))
            )

        if tokens.other and self.view is tokens:
            tokens.other = None
        else:
            self.open(tokenizer_picker(self.look, self.state.profile.tokenizer), load)

    def action_show(self, block: int) -> None:
        """Select a block in the Window view, at a call that has reached it."""
        state = self.state
        first = state.profile.blocks[block].entered or len(state.profile.calls)
        if first > state.call.number:
            self.go(first)
        state.selected, self.view = block, self.views.window
        self.views.window.reveal(block)

    def action_choose_stand_in(self) -> None:
        def choose(name: str) -> None:
            self.in_background(lambda: setattr(self.state, "stand_in", chosen_model(name, self.link.scenario.offline)))

        self.open(model_picker(self.look, open_only=True), choose)
