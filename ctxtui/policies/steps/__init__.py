"""Each step is a function from its parameters to what it does at every call.

Its docstring is its description in the app's lists. policies/parameters.py reads each parameter by its name.
"""

from collections.abc import Callable

from ctxtui.policies.step import Step
from ctxtui.policies.steps import cut_tokens, evict, fields, minify, recall, retrieve, rewrite, server, summarize

OWN_STEPS: dict[str, Callable[..., Step]] = {
    "reject": evict.reject,
    "truncate": evict.truncate,
    "drop-oldest": evict.drop_oldest,
    "keep-last": evict.keep_last,
    "middle-out": evict.middle_out,
    "clip": rewrite.clip,
    "replace": rewrite.replace,
    "clear-tool-results": rewrite.clear_tool_results,
    "keep-fields": fields.keep_fields,
    "drop-thinking": evict.drop_thinking,
    "summarize": summarize.summarize,
    "retrieve": retrieve.retrieve,
    "recall": recall.recall,
    "minify": minify.minify,
    "edges": retrieve.edges,
}
"""These keep the system prompt, pinned blocks and the latest question, and never part a tool call from its result."""

STEPS: dict[str, Callable[..., Step]] = {
    **OWN_STEPS,
    "off": evict.off,
    "dedupe": rewrite.dedupe,
    "drop-messages": server.drop_messages,
    "cut-tokens": cut_tokens.cut_tokens,
}
