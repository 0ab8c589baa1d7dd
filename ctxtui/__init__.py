"""A profiler for an LLM's context window."""

from ctxtui.api import Report, fit, load
from ctxtui.errors import CtxtuiError

__all__ = ["CtxtuiError", "Report", "fit", "load"]
