"""A profiler for an LLM's context window."""

from ctxtui.errors import CtxtuiError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxtui.api import Report, check, fit, load

__all__ = ["CtxtuiError", "Report", "check", "fit", "load"]


def __getattr__(name: str) -> object:
    """The command imports this package too, and starts sooner without the rest."""
    if name not in __all__:
        raise AttributeError(f"module 'ctxtui' has no attribute {name!r}")
    from ctxtui import api

    return getattr(api, name)
