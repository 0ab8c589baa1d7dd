"""Claude Code: its stored logs, its streamed output, and what the two share."""
