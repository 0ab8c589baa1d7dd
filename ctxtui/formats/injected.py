"""Text that an agent's harness puts into a conversation, told apart from the user's own words."""

import re
from collections.abc import Iterator

from ctxtui.transcript import Kind, Message, Part

CLEARED = "[Old tool result content cleared]"
"""What Claude Code and opencode send in place of a tool result that they have cleared."""

TAGS = {
    "system-reminder": "reminder", "local-command-caveat": "command", "local-command-stdout": "command output",
    "local-command-stderr": "command output", "bash-input": "command", "bash-stdout": "command output",
    "bash-stderr": "command output", "user_shell_command": "command", "user-prompt-submit-hook": "hook",
    "session-start-hook": "hook", "hook_context": "hook", "hook_prompt": "hook", "task-notification": "notification",
    "subagent_notification": "notification", "ide_opened_file": "editor", "ide_selection": "editor",
    "ide_diagnostics": "editor", "environment_context": "environment", "environment_details": "environment",
    "session_context": "environment", "user_instructions": "memory", "turn_aborted": "interruption",
    "available-deferred-tools": "tool list", "explicit_instructions": "instructions", "skill": "skill",
    "goal_context": "reminder", "codex_internal_context": "reminder", "recommended_plugins": "tool list",
    "system_instruction": "instructions",
}  # fmt: skip
# A text that opens with one of these is the harness's from end to end.
OPENINGS = {
    "[Request interrupted by user": "interruption",
    "<command-name>": "command",
    "Caveat: The messages below were generated": "command",
    "Base directory for this skill:": "skill",
    "# AGENTS.md instructions": "memory",
    "This is the Gemini CLI. We are setting up the context": "environment",
    "[TASK RESUMPTION]": "reminder",
    "[ERROR] You did not use a tool": "reminder",
}
_OPENINGS = tuple(OPENINGS)
OPENING_TAG = r"<([a-z_-]+)(?: [^<>\n]{0,200})?>"


def mark_injected(message: Message) -> Message:
    """The message, with each stretch of harness text as a named part of kind "system". No character is lost."""
    if message.role != "user":
        return message
    if not any("</" in part.text or part.text.startswith(_OPENINGS) for part in message.parts):
        return message
    parts: list[Part] = []
    for part in message.parts:
        parts += _pieces(part) if part.kind == "user" else [part]
    return message._replace(parts=parts)


def all_injected(message: Message, name: str) -> Message:
    """A message that the log itself marks as the harness's. `name` labels what has no better name."""
    return recast(mark_injected(message), "system", name)


def injected(text: str, name: str, *, opaque: bool = False, about: tuple[str, str] | None = None) -> Message:
    """A message of harness text alone."""
    return Message("user", [Part("system", text, name, opaque=opaque, about=about)])


def summary(text: str) -> Message:
    """The message that a compaction leaves. Without text, the log holds it only encrypted or not at all."""
    return Message("user", [Part("summary", text, opaque=not text)])


def recast(message: Message, kind: Kind, name: str = "") -> Message:
    """The message, with its user and assistant text changed to `kind`: a summary, a tool result or injected text."""
    plain = ("user", "assistant")
    parts = [part._replace(kind=kind, name=name) if part.kind in plain else part for part in message.parts]
    return message._replace(parts=parts)


def _pieces(part: Part) -> Iterator[Part]:
    text, done = part.text, 0
    for opening, name in OPENINGS.items():
        if text.startswith(opening):
            yield part._replace(kind="system", name=name)
            return
    for start, end, name in _tagged(text) if "</" in text else ():
        if text[done:start].strip():
            yield part._replace(text=text[done:start])
            done = start
        yield part._replace(kind="system", text=text[done:end], name=name)
        done = end
    if not done:
        yield part
    elif done < len(text):
        yield part._replace(text=text[done:])


def _tagged(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and name of each stretch in one of the harness's tags."""
    end, unclosed = 0, set()
    for match in re.finditer(OPENING_TAG, text):
        tag = match[1]
        if tag not in TAGS or tag in unclosed or (start := _start_of_tag(text, match.start())) < end:
            continue
        closing = text.find(f"</{tag}>", match.end())
        if closing < 0:
            unclosed.add(tag)
            continue
        end = closing + len(f"</{tag}>")
        while text[end : end + 1] in ("\n", "\r"):
            end += 1
        is_memory = "# claudeMd" in text[match.end() : match.end() + 200]
        yield start, end, "memory" if is_memory else TAGS[tag]


def _start_of_tag(text: str, at: int) -> int:
    """With its indentation, or -1 in mid-sentence, where a person writes about it. A harness starts a line with it."""
    if text.endswith(">", 0, at):
        return at
    while text.endswith((" ", "\t"), 0, at):
        at -= 1
    return at if at == 0 or text[at - 1] == "\n" else -1
