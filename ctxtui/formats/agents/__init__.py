"""The logs of coding agents, one module each."""

JSON_FORMATS: tuple[str, ...] = ("claude-code-stream", "claude-code")
TEXT_FORMATS: tuple[str, ...] = ()
