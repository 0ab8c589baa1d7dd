"""What a caption's placeholders can name. Each is worked out from the step's profile."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ctxtui.analysis.cost import attention, dilution, memory, money
from ctxtui.analysis.density import ToolFields
from ctxtui.analysis.findings import RULES
from ctxtui.analysis.inspector import Inspector
from ctxtui.analysis.outcome import outcome
from ctxtui.analysis.sources import SourceTotal
from ctxtui.draw import captions, naming
from ctxtui.draw.legend import TERMS
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import BlockProfile, CallProfile, Profile
from ctxtui.models.token_counter import TokenCounter
from ctxtui.policies.policy import parse_policy
from ctxtui.scenes.lists import largest_source, losses
from ctxtui.subjects.subject import Subject
from ctxtui.subjects.texts import PLAIN

QUOTE_CELLS, LONGEST_POLICY_CELLS = 46, 80
Unit = Literal["number", "bytes", "dollars", "times", "multiple", "round", "percent", "share", "decimal", "weight"]


class Figure(NamedTuple):
    value: float
    unit: Unit = "number"
    estimated: bool = False


class StepContext(NamedTuple):
    """What a step has on screen."""

    call: CallWindow
    inspector: Inspector
    model_window: int | None
    """The model's own, whatever the file's requests set."""
    as_recorded: Callable[[], Profile]
    """Gives the conversation with no what-if."""
    length: int | None = None
    noise: int | None = None
    other: TokenCounter | None = None

    def total(self, value: float | None, unit: Unit = "number") -> Figure:
        """A figure that is an estimate if the prompt's total is."""
        if value is None:
            raise CtxtuiError("the window is unknown. Give the step one")
        return Figure(value, unit, self.call.quality == "estimated")

    def part(self, value: float | None) -> Figure:
        """A figure that is an estimate if the sizes of the categories are."""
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


def calls_made(profile: Profile) -> int:
    """A log of billed calls can end on one that was never made."""
    calls = profile.calls
    return len(calls) - bool(len(calls) > 1 and not calls[-1].sent and calls[-2].usage)


def sends(block: BlockProfile, profile: Profile) -> int:
    """How many calls held a block."""
    made = calls_made(profile)
    return sum(min(last, made) - first + 1 for first, last, _ in block.stays)


def too_long(calls: Sequence[CallProfile]) -> int:
    """How many of these prompts are longer than their window."""
    return sum(call.prompt > (call.window or call.prompt) for call in calls)


def typed_tokens(call: CallWindow) -> int:
    """The user's new message, without what the provider puts around it."""
    return sum(block.tokens for block in call.blocks if call.category_of(block.block) == "message")


def _term(letter: str) -> Callable[[StepContext], Figure]:
    return lambda step: step.part(sum(step.call.parts[part] for part in TERMS[letter]))


def _kv(step: StepContext, size: Callable[..., int]) -> Figure:
    model = step.call.profile.model
    if model.architecture is None:
        raise CtxtuiError(f"the layers of {model.name} are not published. Choose an open model")
    return step.at_length(lambda tokens: size(model.architecture, tokens), "bytes")


def _spent(step: StepContext) -> Figure:
    spent, number = money.spend(step.call.profile), step.call.number
    if spent is None:
        raise CtxtuiError(f"{step.call.profile.model.name} has no known price")
    return Figure(spent.running[number - 1], "dollars", spent.estimated_at(number))


def _as_recorded(step: StepContext) -> StepContext:
    return step._replace(call=CallWindow(step.as_recorded(), step.call.number))


def _turns(step: StepContext) -> Figure:
    return Figure(len({block.block.turn for block in step.call.blocks} - {0, step.call.turn}))


def _text_tokens(step: StepContext, block: object, other: TokenCounter | None = None) -> Figure:
    is_exact = (other or step.call.profile.counter).exact
    return Figure(step.inspector.text_tokens(step.block(block).id, other), estimated=not is_exact)


def _compared_tokens(step: StepContext, block: object) -> Figure:
    if step.other is None:
        raise CtxtuiError("the step has no compare")
    return _text_tokens(step, block, step.other)


def _story(step: StepContext, phrase: object) -> str:
    matches = step.inspector.find(str(phrase))
    if not matches:
        raise CtxtuiError(f"{phrase!r} is in no block")
    return captions.phrase_story(matches[0])


def _noise(step: StepContext) -> int:
    if step.noise is not None:
        return step.noise
    if (measured := dilution.measured_density(step.inspector, step.call)) is None:
        raise CtxtuiError("the step has no noise, and its call has no JSON result to measure")
    return measured.noise


def _tool(step: StepContext) -> ToolFields:
    """The one whose results waste most."""
    if not (tools := step.inspector.fields()):
        raise CtxtuiError("no tool returned JSON")
    return tools[0]


def _previous(step: StepContext) -> Figure:
    call = step.call.profile.calls[max(0, step.call.number - 2)]
    return Figure(call.prompt, estimated=call.quality == "estimated")


def _sent(step: StepContext) -> Figure:
    calls = step.call.profile.calls[: step.call.number]
    return Figure(sum(call.prompt for call in calls), estimated=any(call.quality == "estimated" for call in calls))


def _largest(step: StepContext) -> SourceTotal:
    if (largest := largest_source(step.call)) is None:
        raise CtxtuiError("the prompt is empty")
    return largest


def _largest_name(step: StepContext) -> str:
    subject = Subject(*_largest(step)[:2])
    name = naming.source_name(subject, step.call.profile, naming.NAME_CELLS)
    return f"the {name}" if subject in PLAIN.values() or subject.kind in ("injected", "mcp", "skill") else name


def _first_loss(step: StepContext) -> str:
    """It ends a sentence."""
    for loss in losses(step.inspector, step.call.number):
        if loss.fate == "lost":
            words = loss.name(step.inspector, QUOTE_CELLS)
            return words if words.endswith("”") else f"{words}."
    raise CtxtuiError(f"nothing is known to be lost at call {step.call.number}")


def _files(step: StepContext, *fates: str) -> Figure:
    return Figure(sum(loss.kind == "file" and loss.fate in fates for loss in losses(step.inspector, step.call.number)))


def _saving(step: StepContext, rule: object) -> Figure:
    if rule not in RULES:
        raise CtxtuiError(f"there is no rule {rule!r}. Choose from {', '.join(RULES)}")
    found = step.inspector.conversation_findings([str(rule)], most=1)
    if not found or found[0].saves_usd is None:
        raise CtxtuiError("that rule finds nothing with a price")
    return Figure(found[0].saves_usd, "dollars", estimated=True)


def _policy(step: StepContext) -> str:
    """A policy's file is named without its folders."""
    profile = step.call.profile
    if not profile.policy:
        return "no policy"
    steps = parse_policy(profile.policy).steps if not step.inspector.redacts else ()
    if any(each.is_file for each in steps):
        return ",".join(naming.file_name(each.text, profile) if each.is_file else each.text for each in steps)
    return naming.public(profile.policy, profile, LONGEST_POLICY_CELLS)


FIGURES: dict[str, Callable[[StepContext], Figure | str]] = {
    "window": lambda step: step.total(step.call.window)._replace(estimated=False),
    "model_window": lambda step: step.total(step.model_window)._replace(estimated=False),
    "prompt": lambda step: step.total(step.call.prompt),
    "previous": _previous,
    "system": _term("S"),
    "history": _term("H"),
    "documents": _term("D"),
    "retrieved": lambda step: step.part(step.call.parts["documents"]),
    "message": _term("M"),
    "question": lambda step: step.part(typed_tokens(step.call)),
    "reserve": lambda step: Figure(step.call.reserve),
    "free": lambda step: step.total(step.call.free),
    "over": lambda step: step.total(step.call.overflow),
    "room": lambda step: step.part(step.call.history_room),
    "asked": lambda step: step.total(step.call.prompt + step.call.entry.taken),
    "left": lambda step: step.part(sum(step.call.leaving.values())),
    "lost": lambda step: step.part(outcome(step.call.profile).losses[step.call.number - 1].tokens),
    "summary": lambda step: step.part(sum(block.tokens for block in step.call.blocks if block.kind == "summary")),
    "largest": _largest_name,
    "largest_size": lambda step: Figure(_largest(step).tokens, estimated=_largest(step).estimated),
    "files": lambda step: _files(step, "kept", "lost", "unknown"),
    "lost_files": lambda step: _files(step, "lost"),
    "loss": _first_loss,
    "call": lambda step: Figure(step.call.number),
    "calls": lambda step: Figure(len(step.call.profile.calls)),
    "too_long": lambda step: step.total(too_long(step.call.profile.calls[: step.call.number])),
    "turns": _turns,
    "sent": _sent,
    "spent": _spent,
    "recorded_sent": lambda step: _sent(_as_recorded(step)),
    "recorded_spent": lambda step: _spent(_as_recorded(step)),
    "length": lambda step: step.at_length(lambda tokens: tokens),
    "pairs": lambda step: step.at_length(attention.pairs_causal),
    "grid": lambda step: step.at_length(attention.pairs_full),
    "text_growth": lambda step: step.at_length(lambda tokens: attention.growth(tokens)[0], "times"),
    "attention_growth": lambda step: step.at_length(lambda tokens: attention.growth(tokens)[1], "times"),
    "kv": lambda step: _kv(step, memory.kv_bytes),
    "kv_per_token": lambda step: _kv(step, memory.kv_bytes_per_token),
    "noise": lambda step: Figure(_noise(step)),
    "weight": lambda step: Figure(dilution.diluted(_noise(step))[0], "weight"),
    "fields": lambda step: Figure(len(_tool(step).fields)),
    "used_fields": lambda step: Figure(len(_tool(step).paths("used"))),
    "density": lambda step: Figure(_tool(step).density, "percent", _tool(step).estimated),
    "waste": lambda step: Figure(_tool(step).waste.sent, estimated=_tool(step).estimated),
    "model": lambda step: naming.model_name(step.call.profile),
    "policy": _policy,
    "event": lambda step: captions.departure(step.call) or captions.trouble(step.call) or "nothing leaves",
}
FUNCTIONS: dict[str, Callable[[StepContext, object], Figure | str]] = {
    "tokens": _text_tokens,
    "compared": _compared_tokens,
    "characters": lambda step, block: Figure(len(step.block(block).text)),
    "size": lambda step, block: Figure(step.block(block).tokens, estimated=step.block(block).estimated),
    "sends": lambda step, block: Figure(sends(step.block(block), step.call.profile)),
    "name": lambda step, block: naming.block_name(step.block(block), step.call.profile),
    "saving": _saving,
    "story": _story,
}
