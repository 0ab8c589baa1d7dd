"""The logs of coding agents, one module each."""

JSON_FORMATS: tuple[str, ...] = (
    "claude-code-stream", "claude-code", "codex", "gemini-cli", "opencode", "pi", "cline", "swe-agent", "atif",
)  # fmt: skip
TEXT_FORMATS: tuple[str, ...] = ("aider",)
