"""A profiler for an LLM's context window."""

from ctxtui.api import load
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.profile import Profile

__all__ = ["CtxtuiError", "Profile", "load"]
