"""What Claude Code's stored logs and its streamed output share."""
