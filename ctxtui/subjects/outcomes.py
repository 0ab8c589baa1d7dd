"""Whether a tool call failed, timed out or was refused."""

import re
from collections.abc import Sequence

from ctxtui.subjects.subject import Outcome, Use
from ctxtui.transcript import Block

END_CHARACTERS = 400
# Where a harness wraps a result, its own words come after this.
LEAD = r"""\s*(?:\[\w+(?: for .*?)?\] Result:\s*)?(?:\[?\{\s*"(?:error|output)":\s*"|<tool_use_error>|<error>\s*)?"""
# Each wording was read in the program that writes it, at the version that agents.toml gives for its controls.
REFUSALS = (
    # Claude Code
    r"The user doesn't want to|\[Request interrupted by user|Permission (?:to use|for this) [^\n]*denied",
    r"Claude requested permissions|This (?:Bash )?command (?:requires approval|contains multiple operations)",
    # Codex
    r"(?:exec command |patch )?rejected by user|aborted by user",
    # Gemini CLI and Qwen Code
    r"\[Operation Cancelled\]|User (?:rejected|denied|cancell?ed|declined)|Tool execution denied",
    # opencode and Copilot CLI
    r"The user (?:rejected|has specified a rule which prevents)|Permission denied and could not request",
    # Cline and Roo Code
    r'The user denied|\{"status":\s*"denied"',
    # VS Code's chat, and the default of ellmer's tool_reject
    r"The user (?:chose to skip|has chosen to disallow)",
)
TIME_OUTS = (
    # Claude Code, Codex, pi, Cline and Qwen Code; opencode has "Execution". Cline may only have stopped waiting.
    r"^(?:Error: )?(?:Command|Execution) timed out(?![^\n]*Running in background)",
    # Gemini CLI
    r"^Command was automatically cancelled because it exceeded the timeout",
    # opencode, which said "bash" in earlier versions
    r"^(?:bash|shell) tool terminated command after exceeding timeout",
    # Roo Code
    r"^The command was terminated after exceeding a user-configured",
    # The logs of SWE-agent and mini-SWE-agent
    r"^The command '.*' was cancelled because it took more than|timed out after [\d.]+ seconds</exception>",
)
REFUSED = rf"(?i){LEAD}(?:Error: )?(?:{'|'.join(REFUSALS)})"
STOPPED = f"(?im){'|'.join(TIME_OUTS)}"
# Each of those has one of these.
STOPPED_WORDS = ("timed out", "timeout", "terminated", "cancelled")
# No agent's own words: how programs in general report it, looked for only in a call that has failed.
TIMED_OUT = (
    r"(?i)\btimed out\b|\b(?:timeout|time limit|deadline)[ _]?(?:of \S+ ?\w* )?exceeded"
    r"|exceed(?:ed|ing) (?:the )?timeout|\bETIMEDOUT\b|Timeout(?:Error|Exception)\b"
)
FAILED = (
    r"\s*<tool_use_error>|\s*\[?\{\s*\"(?:error\":\s*(?:\"[^\"]|\{\s*\")"
    r"|(?:success|ok)\":\s*false|status\":\s*\"(?:error|failed)\")"
    rf"|{LEAD}(?:The tool execution failed|Your proposed edit has introduced new syntax error"
    r"|apply_patch verification failed|failed (?:in sandbox|to parse function arguments)|\w+ failed(?::| for) )"
)
ERROR = rf"{LEAD}(?:Error|ERROR)(?::| (?:executing|calling|invoking|reading|running) )"
# An app may hand the model a Python exception's repr or Pydantic's complaint, and still flag the call as a success.
RAISED = r"""\[?"?\w+(?:Error|Exception)\(\\?['"]|\d+ validation errors? for """
EXIT_CODE = (
    r"(?m)\A(?:Error: )?Exit code:? (-?\d+)|^Process exited with code (-?\d+)$|^<returncode>(-?\d+)<"
    r"|\A[^\n]*\n?Command executed in terminal[^\n]*Exit code: (-?\d+)"
)
EXIT_CODE_AT_END = (
    r"(?<!\\)\"(?:exit_code|exitCode|returncode)\":\s*(-?\d+)[^{}]*\}+\s*\Z|<exited with exit code (-?\d+)>\s*\Z"
    r"|Command exited with code (-?\d+)\)?\s*\Z|\nExit Code: (-?\d+)(?:\n(?:Signal|Background|Process).*)*\s*\Z"
)
# Where Codex calls its tools from a script, which prints their whole answer.
SCRIPTED_EXIT_CODE = r'\nOutput:\s*\{"chunk_id":"\w+","wall_time_seconds":[\d.e-]+,"exit_code":(-?\d+)'
# Each way to give an exit code has one of these.
EXIT_WORDS = ("exit", "returncode")
TIMEOUT_CODE = 124
COMPLAINT = r"(?im)^[^\n]{0,80}(?:\berror\b|\bfatal:|no such file|not found|\bFAIL)"


def outcome_of(result: Block, use: Use) -> Outcome:
    """By the log's flag or an exit code, and only without either by the words that the result starts with."""
    flag, start, end = result.part.failed, result.text[:END_CHARACTERS], result.text[-END_CHARACTERS:]
    # A file, or a command's output, may itself start with an error or hold an exit code.
    is_command = use.is_shell
    code = _exit_code(start, end) if is_command and flag is not False else None
    if not is_command and use.action != "read" and re.match(RAISED, start):
        flag = True
    if flag is False or code == 0:
        return ""
    if re.match(REFUSED, start):
        return "refused"
    if code == TIMEOUT_CODE or (is_command and _was_stopped(f"{start}\n{end}")):
        return "timed out"
    is_no = code == 1 or (code is None and start.strip() in ("", "(no output)"))
    if is_no and use.answers_by_code and (use.action == "search" or not re.search(COMPLAINT, start)):
        return ""
    is_short = len(result.text) < 10 * END_CHARACTERS
    if flag or code or re.match(FAILED, start) or (is_short and not is_command and re.match(ERROR, start)):
        return "timed out" if code is None and re.search(TIMED_OUT, start) else "failed"
    return ""


def _was_stopped(text: str) -> bool:
    return _has_any(text, STOPPED_WORDS) and bool(re.search(STOPPED, text))


def _exit_code(start: str, end: str) -> int | None:
    heading = start.partition("\nOutput:")[0]
    for pattern, text in ((EXIT_CODE, heading), (EXIT_CODE_AT_END, end), (SCRIPTED_EXIT_CODE, start)):
        if _has_any(text, EXIT_WORDS) and (found := re.search(pattern, text)):
            return int(found[found.lastindex or 0])
    return None


def _has_any(text: str, words: Sequence[str]) -> bool:
    """A quick test. A pattern with several openings takes twenty times as long to find nothing."""
    return any(map(text.lower().__contains__, words))
