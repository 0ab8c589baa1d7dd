"""What a caption's placeholders can name. Each is worked out from the step's profile."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ctxtui.analysis.cost import attention, dilution, memory, money
from ctxtui.analysis.inspector import Inspector
from ctxtui.analysis.outcome import outcome
from ctxtui.draw import captions
from ctxtui.draw.legend import TERMS
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import BlockProfile
from ctxtui.models.token_counter import TokenCounter

Unit = Literal["number", "bytes", "dollars", "times", "percent", "decimal", "weight"]


class Figure(NamedTuple):
    value: float
    unit: Unit = "number"
    estimated: bool = False


class Shown(NamedTuple):
    """What a step has on screen."""

    call: CallWindow
    inspector: Inspector
    length: int | None = None
    noise: int | None = None
    other: TokenCounter | None = None

    def total(self, value: float | None, unit: Unit = "number") -> Figure:
        if value is None:
            raise CtxtuiError("the window is unknown. Give the step one")
        return Figure(value, unit, self.call.quality == "estimated")

    def part(self, value: float | None) -> Figure:
        return self.total(value)._replace(estimated=self.call.parts_estimated)

    def at_length(self, work: Callable[[int], float], unit: Unit = "number") -> Figure:
        """At the slider's length, or else the prompt's."""
        figure = self.total(work(self.length or self.call.prompt), unit)
        return figure._replace(estimated=figure.estimated and not self.length)

    def block(self, id: object) -> BlockProfile:
        blocks = self.call.profile.blocks
        if not isinstance(id, int) or not 0 <= id < len(blocks):
            raise CtxtuiError(f"there is no block {id!r}. Choose from 0 to {len(blocks) - 1}")
        return blocks[id]


def _term(letter: str) -> Callable[[Shown], Figure]:
    return lambda shown: shown.part(sum(shown.call.parts[part] for part in TERMS[letter]))


def _kv(shown: Shown, size: Callable[..., int]) -> Figure:
    model = shown.call.profile.model
    if model.architecture is None:
        raise CtxtuiError(f"the layers of {model.name} are not published. Choose an open model")
    return shown.at_length(lambda tokens: size(model.architecture, tokens), "bytes")


def _spent(shown: Shown) -> Figure:
    spent, number = money.spend(shown.call.profile), shown.call.number
    if spent is None:
        raise CtxtuiError(f"{shown.call.profile.model.name} has no known price")
    return Figure(spent.running[number - 1], "dollars", spent.estimated_at(number))


def _turns(shown: Shown) -> Figure:
    return Figure(len({block.block.turn for block in shown.call.blocks} - {0, shown.call.turn}))


def _text_tokens(shown: Shown, block: object, other: TokenCounter | None = None) -> Figure:
    is_exact = (other or shown.call.profile.counter).exact
    return Figure(shown.inspector.text_tokens(shown.block(block).id, other), estimated=not is_exact)


def _compared_tokens(shown: Shown, block: object) -> Figure:
    if shown.other is None:
        raise CtxtuiError("the step has no compare")
    return _text_tokens(shown, block, shown.other)


def _story(shown: Shown, phrase: object) -> str:
    matches = shown.inspector.find(str(phrase))
    if not matches:
        raise CtxtuiError(f"{phrase!r} is in no block")
    return captions.phrase_story(matches[0])


def _noise(shown: Shown) -> int:
    if shown.noise is None:
        raise CtxtuiError("the step has no noise")
    return shown.noise


FIGURES: dict[str, Callable[[Shown], Figure | str]] = {
    "window": lambda s: s.total(s.call.window)._replace(estimated=False),
    "model_window": lambda s: s.total(s.call.profile.own_window)._replace(estimated=False),
    "prompt": lambda s: s.total(s.call.prompt),
    "system": _term("S"),
    "history": _term("H"),
    "documents": _term("D"),
    "message": _term("M"),
    "reserve": lambda s: Figure(s.call.reserve),
    "free": lambda s: s.total(s.call.free),
    "over": lambda s: s.total(s.call.overflow),
    "room": lambda s: s.part(s.call.history_room),
    "asked": lambda s: s.total(s.call.prompt + sum(s.call.entry.asked.values())),
    "left": lambda s: s.part(sum(s.call.leaving.values())),
    "lost": lambda s: s.part(outcome(s.call.profile).losses[s.call.number - 1].tokens),
    "summary": lambda s: s.part(sum(block.tokens for block in s.call.blocks if block.kind == "summary")),
    "call": lambda s: Figure(s.call.number),
    "calls": lambda s: Figure(len(s.call.profile.calls)),
    "turns": _turns,
    "sent": lambda s: s.total(sum(call.prompt for call in s.call.profile.calls[: s.call.number])),
    "spent": _spent,
    "length": lambda s: s.at_length(lambda tokens: tokens),
    "pairs": lambda s: s.at_length(attention.pairs_causal),
    "grid": lambda s: s.at_length(attention.pairs_full),
    "text_growth": lambda s: s.at_length(lambda tokens: attention.growth(tokens)[0], "times"),
    "attention_growth": lambda s: s.at_length(lambda tokens: attention.growth(tokens)[1], "times"),
    "kv": lambda s: _kv(s, memory.kv_bytes),
    "kv_per_token": lambda s: _kv(s, memory.kv_bytes_per_token),
    "noise": lambda s: Figure(_noise(s)),
    "weight": lambda s: Figure(dilution.diluted(_noise(s))[0], "weight"),
    "model": lambda s: s.call.profile.model.name,
    "policy": lambda s: s.call.profile.policy or "no policy",
    "event": lambda s: captions.departure(s.call) or captions.trouble(s.call) or "nothing leaves",
}
FUNCTIONS: dict[str, Callable[[Shown, object], Figure | str]] = {
    "tokens": _text_tokens,
    "compared": _compared_tokens,
    "characters": lambda s, block: Figure(len(s.block(block).text)),
    "story": _story,
}
