"""The lists that a conversation's screen offers: models, tokenizers, conversations and subagents."""

from collections.abc import Sequence
from functools import partial

from ctxtui.draw.format import amount, counted
from ctxtui.draw.spans import Line, Span, pad, spread
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.lookup import search_models
from ctxtui.models.model import Model
from ctxtui.models.tokenizers.builtin import NAMES
from ctxtui.policies.plan import policy_choices
from ctxtui.policies.policy import NO_POLICY
from ctxtui.transcript import Thread
from ctxtui.tui.dialogs import Choice, Chooser, Look
from ctxtui.tui.themes import palette_named, theme_names

Command = tuple[str, str, Sequence[str]]
"""Its name, its key and its actions."""
NEED_PARAMETERS = ("off", "replace")


def model_picker(look: Look, *, open_only: bool = False) -> Chooser[str]:
    def row(model: Model, width: int) -> Line:
        window = amount(model.window) if model.window else "unknown"
        facts = f"{window:>10}  {plain(model.tokenizer):14} {'counted' if model.exact else '~estimated':11}"
        return spread([Span(plain(model.name))], [Span(facts, look().muted)], width)

    def search(query: str) -> list[Choice[str]]:
        found = [
            Choice(model.name, partial(row, model))
            for model in search_models(query)
            if model.architecture or not open_only
        ]
        return found + _as_typed(query, [choice.value for choice in found], look)

    return Chooser("Model", "type to search, or give a hub id, folder or .gguf file", search, look)


def tokenizer_picker(look: Look, in_use: str) -> Chooser[str]:
    def search(query: str) -> list[Choice[str]]:
        names = [name for name in NAMES if query.lower() in name and name != in_use]
        return [Choice(name, partial(_row, name, "built in", look)) for name in names] + _as_typed(query, names, look)

    return Chooser("Compare with", "type to search, or give a hub id or a tokenizer file", search, look)


def policy_picker(title: str, look: Look) -> Chooser[str]:
    def row(name: str, about: str, width: int) -> Line:
        return [Span(pad(name, 20)), Span(about, look().muted)]

    def search(query: str) -> list[Choice[str]]:
        offered = {NO_POLICY.text: "Apply nothing: too big shows as overflowing.", **policy_choices()}
        names = sorted(
            (name for name in offered if query.lower() in name and name not in NEED_PARAMETERS),
            key=lambda name: name != query,
        )
        return [Choice(name, partial(row, name, offered[name])) for name in names] + _as_typed(query, names, look)

    return Chooser(title, "type to search, or write steps such as clip:tokens=500,drop-oldest", search, look)


def command_picker(commands: Sequence[Command], look: Look) -> Chooser[Sequence[str]]:
    def search(query: str) -> list[Choice[Sequence[str]]]:
        return [
            Choice(actions, partial(_row, name, key, look))
            for name, key, actions in commands
            if all(word in name.lower() for word in query.lower().split())
        ]

    return Chooser("Commands", "type to search", search, look)


def theme_picker(look: Look) -> Chooser[str]:
    def row(name: str, width: int) -> Line:
        try:
            theme = palette_named(name)
        except CtxtuiError as error:
            return _row(name, str(error), look, width)
        swatches = [
            Span("████", theme.colour(part), theme.background)
            for part in ("system", "history", "tool_results", "reply", "over")
        ]
        return [
            Span(pad(plain(name), 24)),
            Span(" Aa ", theme.text, theme.background),
            *swatches,
            Span(" ", None, theme.background),
        ]

    def search(query: str) -> list[Choice[str]]:
        return [Choice(name, partial(row, name)) for name in theme_names() if query.lower() in name]

    return Chooser("Theme", "type to search", search, look)


def thread_picker(title: str, threads: Sequence[tuple[str, Thread]], look: Look) -> Chooser[int]:
    """Gives an index into `threads`, each of which comes with its name, if it has one."""
    labels = [f"{number}  {name or _opening(thread)}" for number, (name, thread) in enumerate(threads, 1)]

    def search(query: str) -> list[Choice[int]]:
        return [
            Choice(index, partial(_row, label, counted(len(thread.calls), "call"), look))
            for index, (label, (_, thread)) in enumerate(zip(labels, threads, strict=True))
            if all(word in label.lower() for word in query.lower().split())
        ]

    return Chooser(title, "type to filter", search, look)


def _opening(thread: Thread) -> str:
    first = next((block.text for block in thread.blocks if block.kind == "user"), "(no question)")
    return " ".join(first[:300].split())


def _as_typed(query: str, listed: Sequence[str], look: Look) -> list[Choice[str]]:
    return [Choice(query, partial(_row, query, "as typed", look))] if query and query not in listed else []


def _row(name: str, facts: str, look: Look, width: int) -> Line:
    return spread([Span(plain(name))], [Span(plain(facts) + " ", look().muted)], width)
