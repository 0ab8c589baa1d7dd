"""The lists to choose from: models, tokenizers, policies, themes and lessons."""

import re
from collections.abc import Callable
from functools import partial

from ctxtui.analysis.cost.gpu import GpuLoad
from ctxtui.analysis.cost.weights import weights_of
from ctxtui.draw.cost.gpu import quantization_row
from ctxtui.draw.cost.gpu_words import gpu_name
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, pad, spread
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.models.catalogue.lookup import search_models
from ctxtui.models.model import Model
from ctxtui.models.quantizations import OTHER_SPELLINGS, QUANTIZATIONS
from ctxtui.models.tokenizers.builtin import NAMES
from ctxtui.policies.plan import policy_choices
from ctxtui.policies.policy import NO_POLICY, Policy, parse_policy
from ctxtui.tui.screens.dialogs import Choice, Chooser
from ctxtui.tui.session import Session
from ctxtui.tui.themes import palette_named, theme_names
from ctxtui.units import amount

NEED_PARAMETERS = ("off", "replace")
# It names no file, which could change before it is chosen, and has no half-typed pattern that could run for ever.
SAFE_TO_TRY = r"[\w:=,% -]+"


def model_picker(session: Session, chosen: Callable[[str], object], *, open_only: bool = False) -> Chooser[str]:
    def row(model: Model, width: int) -> Line:
        window = amount(model.window) if model.window else "unknown"
        facts = f"{window:>10}  {plain(model.tokenizer):14} {'counted' if model.exact else '~estimated':10}"
        return name_and_facts(model.name, facts, session.palette, width)

    def search(query: str) -> list[Choice[str]]:
        models = [model for model in search_models(query) if model.architecture or not open_only]
        return _or_as_typed([Choice(model.name, partial(row, model)) for model in models], query, session.palette)

    return Chooser(
        session, "Model", search, chosen, placeholder="type to search, or give a hub id, folder or .gguf file"
    )


def tokenizer_picker(session: Session, chosen: Callable[[str], object]) -> Chooser[str]:
    in_use, palette = session.profile.tokenizer, session.palette

    def search(query: str) -> list[Choice[str]]:
        names = [name for name in NAMES if query.lower() in name and name != in_use]
        return _or_as_typed(
            [Choice(name, partial(name_and_facts, name, "built in", palette)) for name in names], query, palette
        )

    return Chooser(
        session, "Compare with", search, chosen, placeholder="type to search, or give a hub id or a tokenizer file"
    )


def policy_picker(
    session: Session,
    title: str,
    chosen: Callable[[Policy], object],
    expected: Callable[[Policy | None], object] = lambda policy: None,
) -> Chooser[str]:
    """`expected` is told of the policy under the cursor, so that its replay can start before it is chosen."""
    offered = {NO_POLICY.text: "Apply nothing: too big shows as overflowing.", **policy_choices()}

    def search(query: str) -> list[Choice[str]]:
        names = [name for name in offered if query.lower() in name and name not in NEED_PARAMETERS]
        names.sort(key=lambda name: name != query)
        found = [Choice(name, partial(_name_and_about, name, offered[name], session.palette)) for name in names]
        return _or_as_typed(found, query, session.palette)

    def pointed_at(text: str | None) -> None:
        if text and (text in offered or re.fullmatch(SAFE_TO_TRY, text)):
            expected(parse_policy(text))
        else:
            expected(None)

    example = "type to search, or write steps such as clip:tokens=500,drop-oldest"
    return Chooser(
        session, title, search, lambda text: chosen(parse_policy(text)), placeholder=example, pointed_at=pointed_at
    )


def weights_picker(session: Session, load: GpuLoad, chosen: Callable[[str], object]) -> Chooser[str]:
    """Each quantization, with its size and the longest context that it leaves room for."""
    names = ("", *QUANTIZATIONS)
    largest_first = sorted(filter(None, (weights_of(load.model, name) for name in names)), reverse=True)
    sized = {weights.quantization: weights for weights in largest_first}

    def row(name: str, width: int) -> Line:
        is_chosen = name == load.weights.quantization
        return quantization_row(load._replace(weights=sized[name]), is_chosen, width, session.palette)

    def search(query: str) -> list[Choice[str]]:
        wanted = OTHER_SPELLINGS.get(query.lower(), query.lower())
        found = sorted(
            (name for name in sized if query.lower() in name or name == wanted), key=lambda name: name != wanted
        )
        return [Choice(name, partial(row, name)) for name in found]

    title = f"Weights, and the longest context in {gpu_name(load.gpu)}"
    return Chooser(session, title, search, chosen, cursor=list(sized).index(load.weights.quantization))


def theme_picker(session: Session, chosen: Callable[[str], object]) -> Chooser[str]:
    def row(name: str, width: int) -> Line:
        try:
            theme = palette_named(name)
        except CtxtuiError as error:
            return name_and_facts(name, str(error), session.palette, width)
        colours = map(theme.colour, ("system", "history", "tool_results", "reply", "over"))
        sample = [Span(" Aa ", theme.text), *(Span("████", colour) for colour in colours), Span(" ")]
        return [Span(pad(plain(name), 24)), *(span._replace(background=theme.background) for span in sample)]

    def search(query: str) -> list[Choice[str]]:
        return [Choice(name, partial(row, name)) for name in theme_names() if query.lower() in name]

    return Chooser(session, "Theme", search, chosen)


def lesson_picker(session: Session, chosen: Callable[[str], object]) -> Chooser[str]:
    from ctxtui.scenes.script import scene_list

    abouts = {name: script.top["about"] for name, script in scene_list().items()}

    def search(query: str) -> list[Choice[str]]:
        names = [name for name, about in abouts.items() if has_words(f"{name} {about}", query)]
        return [Choice(name, partial(_name_and_about, name, abouts[name], session.palette)) for name in names]

    return Chooser(session, "Lessons", search, chosen, keys="↑↓ choose · enter play · esc close")


def has_words(text: str, query: str) -> bool:
    return all(word in text.lower() for word in query.lower().split())


def name_and_facts(name: str, facts: str, palette: Palette, width: int) -> Line:
    return spread([Span(plain(name))], [Span(plain(facts) + " ", palette.muted)], width)


def _name_and_about(name: str, about: str, palette: Palette, width: int) -> Line:
    return [Span(pad(name, 20)), Span(about, palette.muted)]


def _or_as_typed(found: list[Choice[str]], query: str, palette: Palette) -> list[Choice[str]]:
    """What was typed is offered too, since it may be a path or a hub id."""
    if not query or any(choice.value == query for choice in found):
        return found
    return [*found, Choice(query, partial(name_and_facts, query, "as typed", palette))]
