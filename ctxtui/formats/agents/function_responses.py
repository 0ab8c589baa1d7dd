"""Gemini CLI and Qwen Code, which began as its fork, log a tool's result as a `functionResponse`."""

from ctxtui.formats.wire import gemini
from ctxtui.transcript import Part


def as_plain_text(part: Part) -> Part:
    """A tool's output reaches the model as text, without JSON's escapes."""
    response = gemini.field(gemini.field(part.raw, "functionResponse"), "response")
    values = list(response.values()) if isinstance(response, dict) else []
    return part._replace(text=values[0]) if len(values) == 1 and isinstance(values[0], str) else part
