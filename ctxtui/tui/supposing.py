"""The viewer's what-if actions: each asks the engine for another scenario."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ctxtui.draw.format import amount
from ctxtui.draw.text import plain
from ctxtui.policies.policy import parse_policy
from ctxtui.profiling.engine import ProfileResult
from ctxtui.profiling.scenario import Scenario
from ctxtui.tui.dialogs import Ask
from ctxtui.tui.explorer import Explorer
from ctxtui.tui.pickers import model_picker, policy_picker
from ctxtui.tui.viewer import HEADER_ROWS
from ctxtui.units import parse_tokens

if TYPE_CHECKING:
    from ctxtui.tui.editor import Editor

# The editor lays out all of its text at each keystroke.
LONGEST_EDIT = 200_000


class Supposer(Explorer):
    _editing: "tuple[Editor, int | None] | None" = None

    @property
    def _steps(self) -> list[str]:
        """The policy in force, the default one too."""
        policy = self.link.scenario.policy or parse_policy(self.state.profile.policy or "")
        return [step.text for step in policy.steps]

    def _set_steps(self, steps: list[str]) -> None:
        self.link.suppose(self.link.scenario._replace(policy=parse_policy(",".join(steps) or "none")))

    def action_what_if(self) -> None:
        self.view = self.views.window if self.view is self.views.what_if else self.views.what_if

    def action_flip(self) -> None:
        if self.state.profile.origin == "recorded" and self.link.scenario == Scenario(
            offline=self.link.scenario.offline
        ):
            self.view = self.views.what_if
        else:
            self.link.flip()

    def action_resize(self, name: str, steps: int) -> None:
        self.views.what_if.change(name, steps)

    def action_cycle_policy(self) -> None:
        self.action_resize("policy", 1)

    def action_preview(self, policy: str) -> None:
        """A fix goes before the policy in force, so that it frees room before anything is forgotten."""
        self._set_steps([step.text for step in parse_policy(policy).then(parse_policy(",".join(self._steps))).steps])
        self.view = self.views.what_if

    def action_choose_model(self, purpose: str = "") -> None:
        def choose(name: str) -> None:
            if purpose == "compare":
                self.views.compare.add("model", name)
            else:
                self.link.suppose(self.link.scenario._replace(model=name))

        self.open(model_picker(self.look), choose)

    def action_choose_policy(self, purpose: str = "") -> None:
        def choose(policy: str) -> None:
            if purpose == "compare":
                self.views.compare.add("policy", policy)
            else:
                self._set_steps([*self._steps, policy] if purpose == "add" else [policy])

        self.open(policy_picker("Add a step" if purpose == "add" else "Policy", self.look), choose)

    def action_drop_step(self) -> None:
        self._set_steps(self._steps[:-1])

    def action_type_setting(self, name: str) -> None:
        def apply(value: str) -> None:
            scenario, tokens = self.link.scenario, parse_tokens(value) if value.strip() else None
            self.link.suppose(
                scenario._replace(window=tokens) if name == "window" else scenario._replace(reserve=tokens)
            )

        self.open(Ask(name, "such as 2000, 8k or 8ki; nothing for the default"), apply)

    def action_copy_command(self) -> None:
        self.app.copy_to_clipboard(command := self.views.what_if.command())
        self.said = f"Copied: {command}"

    def action_mark(self, step: str) -> None:
        """Pin or switch off the selected block, or undo that. Both are steps, so the command line repeats them."""
        if (id := self._recorded_selection()) is None:
            return
        steps = self._steps
        own = [
            word for word in steps if word.startswith(f"{step}:") and word[len(step) + 1 :].replace("+", "").isdecimal()
        ]
        ids = {int(number) for word in own for number in word[len(step) + 1 :].split("+") if number} ^ {id}
        marked = [f"{step}:{'+'.join(map(str, sorted(ids)))}"] if ids else []
        self._set_steps([*marked, *(word for word in steps if word not in own)])
        self.state.selected = id

    def action_edit(self) -> None:
        if (id := self._recorded_selection()) is None:
            return
        block = self.state.profile.blocks[id]
        if self.link.scenario.redact:
            self.said = "The text is hidden. x shows it."
            return
        if len(block.text) > LONGEST_EDIT or block.kind == "tool_definition":
            self.said = f"Block {id} is a tool definition, or too long to edit here. d switches it off."
            return
        # The editor would pass control characters to the terminal.
        shown = "\n".join("\t".join(map(plain, line.split("\t"))) for line in block.text.split("\n"))

        def typed(text: str) -> None:
            edits = {**dict(self.link.scenario.edits), id: text}
            kept = tuple((other, text) for other, text in edits.items() if other != id or text != shown)
            self.link.suppose(self.link.scenario._replace(edits=kept))

        self.state.selected = id
        self._edit(f"A copy of block {id}", dict(self.link.scenario.edits).get(id, shown), shown, id, typed)

    def action_type_message(self) -> None:
        self.go(len(self.state.profile.calls))
        scenario = self.link.scenario
        self._edit(
            "Next message",
            scenario.message or "",
            "",
            None,
            lambda text: self.link.suppose(self.link.scenario._replace(message=text or None)),
        )

    def _edit(self, title: str, text: str, original: str, id: int | None, typed: Callable[[str], object]) -> None:
        from ctxtui.tui.editor import Editor

        def rows() -> int:
            width, height = self.size
            return max(4, height - HEADER_ROWS - self.views.window.upper_rows(width, height - HEADER_ROWS - 1, leave=7))

        self.view = self.views.window
        self._editing = Editor(title, text, original, rows, typed), id
        self.app.push_screen(self._editing[0])

    def answered(self, answer: ProfileResult) -> None:
        super().answered(answer)
        if self._editing and self._editing[0].is_current and (profile := answer.profile):
            editor, id = self._editing
            if id is None and not answer.request.scenario.message:
                editor.show_size("")
                return
            id = len(profile.thread.blocks) - 1 if id is None else id
            block = next(
                (copy for copy in profile.blocks[len(profile.thread.blocks) :] if copy.block.origin == id),
                profile.blocks[id],
            )
            editor.show_size(f"{amount(block.tokens, block.estimated)} tokens")

    def _recorded_selection(self) -> int | None:
        block = self.state.block
        id = self.state.profile.recorded_id(block.id) if block else None
        if id is None or id >= len(self.state.profile.thread.blocks):
            self.said = "Select a block of the conversation first, with ↑ and ↓."
            return None
        return id
