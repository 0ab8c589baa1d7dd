"""Framing by a model's own chat template."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ctxtui.errors import CtxtuiError
from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing import attribution
from ctxtui.models.framing.chat import IMAGE_TOKENS, Chat, Turn, chat_of, chat_tool, thinks
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.models.framing.repairs import REPAIRS, Conversation, Message
from ctxtui.models.framing.sandbox import Refusal, render
from ctxtui.models.framing.spans import Span, Weigher
from ctxtui.models.model import ChatTemplate
from ctxtui.models.request_fields import arguments_of
from ctxtui.models.tokenizers.protocol import markers_of
from ctxtui.transcript import Block, Request, whole_characters

Owners = list[tuple[Any, int]]
"""Values that a template may write as JSON, each with its block's id."""
Quote = Callable[[str, int], str]
"""Gives what stands in the messages for a text, from the text and its block's id."""


class TemplateFraming:
    additive = False

    def __init__(self, name: str, template: ChatTemplate, system: str = "") -> None:
        self._name, self._template, self._system = name, template, system
        self._weigh = Weigher()
        self._markers: re.Pattern[str] | None = None

    def reads_as_it_stands(self, block: Block) -> bool:
        return False

    def lay_out(self, blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece]:
        if not blocks:
            return []
        chat = chat_of(blocks, request)
        try:
            prompt, repairs = self._accepted(chat, request)
        except CtxtuiError as error:
            fix = "Use --bare to count the text alone."
            raise CtxtuiError(f"{self._name}: {str(error).rstrip('.')}. {fix}") from None
        stretches = None
        # Some templates cut the end off their JSON, and a bracket with it.
        for brackets in ("text and json", "text"):
            with suppress(CtxtuiError):
                stretches = attribution.stretches_in(self._render(chat, request, repairs, brackets), prompt)
            if stretches is not None:
                break
        if stretches is None:
            stretches = attribution.stretches_found(blocks, prompt)
        spans = attribution.spans_of(prompt, stretches, self._marker_pattern(count), blocks)
        spans = _stripped(spans, getattr(count.tokenizer, "strips", {}))
        bos = self._template.tokens.get("bos_token")
        if bos and self._template.adds_bos and not prompt.startswith(bos):
            spans.insert(0, Span(TAIL, bos, "marker"))
        pieces = self._weigh(spans, count)
        guessed = {block.id for block in blocks if repairs or block.part.opaque}
        pieces = [piece._replace(exact=False) if piece.block in guessed else piece for piece in pieces]
        return self._with_unrendered(pieces, blocks)

    def _accepted(self, chat: Chat, request: Request) -> tuple[str, int]:
        """The prompt, and how many repairs the messages needed before the template took them."""
        for repairs in range(len(REPAIRS) + 1):
            try:
                return self._render(chat, request, repairs), repairs
            except Refusal as refusal:
                cause = str(refusal)
            except RecursionError:
                raise CtxtuiError("a tool or a call is nested too deeply to render") from None
        raise CtxtuiError(f"its chat template refuses these messages: {cause}")

    def _render(self, chat: Chat, request: Request, repairs: int, brackets: str = "") -> str:
        quote: Quote = attribution.bracketed if brackets else lambda text, _: text
        owners: Owners = []
        messages = [_message(turn, quote, owners) for turn in chat.turns]
        tools = [_tool(block, quote, owners) for block in chat.tools]
        if self._system and not (messages and messages[0]["role"] == "system"):
            messages.insert(0, {"role": "system", "content": self._system})
        repaired = Conversation(messages, tools)
        for repair in REPAIRS[:repairs]:
            repair(repaired)
        options = request.body.get("chat_template_kwargs")
        context = {
            **self._template.tokens,
            **({} if (thinking := thinks(request)) is None else {"enable_thinking": thinking}),
            **({"reasoning_effort": effort} if (effort := request.body.get("reasoning_effort")) else {}),
            **(options if isinstance(options, dict) else {}),
            "messages": repaired.messages,
            "tools": repaired.tools or None,
            "documents": None,
            "add_generation_prompt": True,
        }

        wrapped = [(value, *attribution.brackets(id)) for value, id in owners] if "json" in brackets else []
        source = (repaired.tools and self._template.for_tools) or self._template.source
        return render(source, context, len(messages) + len(tools), wrapped)

    def _marker_pattern(self, count: CountCache) -> re.Pattern[str]:
        if self._markers is None:
            # Some vocabularies have thousands, of which a template can only use those that it spells or builds.
            known = markers_of(count.tokenizer).keys() | set(self._template.tokens.values())
            text = self._template.source + (self._template.for_tools or "")
            usable = [each for each in known if each in text or not re.search(r"\d", each)]
            longest_first = sorted(filter(None, usable), key=len, reverse=True)
            self._markers = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        return self._markers

    def _with_unrendered(self, pieces: list[Piece], blocks: Sequence[Block]) -> list[Piece]:
        """Adds the images, and an empty piece for thinking that this template never reads."""
        reads_thinking = re.search(r"reasoning|\.thinking|[\"']thinking", self._template.source)
        before: dict[int, list[Piece]] = {}
        shown, waiting = {piece.block for piece in pieces}, []
        for block in blocks:
            if block.kind == "image":
                waiting.append(Piece(block.id, IMAGE_TOKENS, "an image", "unseen", False))
            elif block.id in shown:
                before[block.id], waiting = waiting, []
            elif block.kind == "thinking" and not reads_thinking:
                waiting.append(Piece(block.id, 0, ""))
        ordered = []
        for piece in pieces:
            ordered += [*(before.pop(piece.block, ()) if piece.form == "content" else ()), piece]
        end = next((index for index in range(len(ordered), 0, -1) if ordered[index - 1].block != TAIL), 0)
        return [*ordered[:end], *(piece for rest in before.values() for piece in rest), *waiting, *ordered[end:]]


def keeps_thinking(template: ChatTemplate) -> bool:
    """Whether a thought from an earlier turn comes through the template."""
    thought = "A thought to look for."
    messages = [
        {"role": "user", "content": "One"},
        {"role": "assistant", "content": "Two", "reasoning_content": thought, "thinking": thought},
        {"role": "user", "content": "Three"},
    ]
    context = {**template.tokens, "messages": messages, "tools": None, "add_generation_prompt": True}
    try:
        return thought in render(template.source, context, len(messages))
    except CtxtuiError:
        return False


def _message(turn: Turn, quote: Quote, owners: Owners) -> Message:
    def joined(blocks: Sequence[Block]) -> str:
        return "\n".join(quote(block.text, block.id) for block in blocks if block.kind != "image")

    message: Message = {"role": turn.role, "content": joined(turn.texts)}
    first = turn.owners[0]
    if turn.role == "tool":
        message |= {"tool_call_id": whole_characters(first.part.call_id), "name": first.name}
    elif first.message.name:
        message["name"] = whole_characters(first.message.name)
    if thought := joined(turn.thinking):
        message |= {"reasoning_content": thought, "thinking": thought}
    if turn.calls:
        message["tool_calls"] = [_call(block, quote, owners) for block in turn.calls]
    return message


def _call(block: Block, quote: Quote, owners: Owners) -> Message:
    arguments = _whole(arguments_of(block))
    arguments = {key: quote(value, block.id) if isinstance(value, str) else value for key, value in arguments.items()}
    function = {"name": quote(block.name, block.id), "arguments": arguments}
    owners += [(arguments, block.id), (function, block.id)]
    return {"id": whole_characters(block.part.call_id), "type": "function", "function": function}


def _tool(block: Block, quote: Quote, owners: Owners) -> Message:
    tool: Message = _whole(chat_tool(block))
    function = tool["function"]
    function |= {
        key: quote(function[key], block.id) for key in ("name", "description") if type(function.get(key)) is str
    }
    for value in (tool, function, function.get("parameters")):
        if isinstance(value, dict):
            owners.append((value, block.id))
    return tool


def _whole(value: Any) -> Any:
    """A copy with no half characters, which a template could not be given."""
    if isinstance(value, dict):
        return {_whole(key): _whole(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_whole(inner) for inner in value]
    return whole_characters(value) if isinstance(value, str) else value


def _stripped(spans: list[Span], strips: Mapping[str, tuple[bool, bool]]) -> list[Span]:
    """Takes out the white space that a marker swallows."""
    for index, span in enumerate(spans if strips else ()):
        left, right = strips.get(span.text, (False, False)) if span.form == "marker" else (False, False)
        for wanted, step, strip in ((left, -1, str.rstrip), (right, 1, str.lstrip)):
            near = index + step
            while wanted and 0 <= near < len(spans) and spans[near].form != "marker":
                spans[near] = spans[near]._replace(text=strip(spans[near].text))
                wanted, near = not spans[near].text, near + step
    return spans
