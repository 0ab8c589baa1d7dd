"""Each step is a function from its parameters to what it does at every call.

Its docstring's first line is what lists show. policies/parameters.py says how each parameter's name is read.
"""

from collections.abc import Callable

from ctxtui.policies.steps import careless, documents, forgetting, rewriting, summarizing
from ctxtui.policies.window import Step

OWN_STEPS: dict[str, Callable[..., Step]] = {
    "reject": forgetting.reject,
    "truncate": forgetting.truncate,
    "drop-oldest": forgetting.drop_oldest,
    "keep-last": forgetting.keep_last,
    "middle-out": forgetting.middle_out,
    "clip": rewriting.clip,
    "replace": rewriting.replace,
    "clear-tool-results": rewriting.clear_tool_results,
    "drop-thinking": forgetting.drop_thinking,
    "summarize": summarizing.summarize,
    "retrieve": documents.retrieve,
    "edges": documents.edges,
}
"""These keep the system prompt, pinned blocks and the latest question, and never part a tool call from its result."""

STEPS: dict[str, Callable[..., Step]] = {
    **OWN_STEPS,
    "off": forgetting.off,
    "drop-messages": careless.drop_messages,
    "cut-tokens": careless.cut_tokens,
}
