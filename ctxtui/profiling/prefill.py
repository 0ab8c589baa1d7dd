"""A request body that ends on an assistant message. A profile shows that as the last reply; a provider bills it."""

from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.ledger.sizes import CONTEXT_BLOCKS, lay_out
from ctxtui.models.token_counter import TokenCounter
from ctxtui.transcript import Call, Thread, in_order

REQUEST_APIS = ("openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "ollama")


def ends_on_prefill(thread: Thread, format: str) -> bool:
    """Whether the last reply is the last message of the request itself, and came from no response or log."""
    # ShareGPT is read by way of a body that the file does not hold.
    if not thread.calls or format == "sharegpt":
        return False
    call = thread.calls[-1]
    if not call.reply or call.usage or call.request.api not in REQUEST_APIS:
        return False
    lists = (call.request.body.get(key) for key in ("messages", "input", "contents"))
    last = thread.blocks[call.reply[-1]].message.raw
    return any(isinstance(messages, list) and messages and messages[-1] is last for messages in lists)


def as_sent(thread: Thread, format: str) -> Thread:
    """The thread with one more call, which holds the prefill, if it ends on one."""
    if not ends_on_prefill(thread, format):
        return thread
    last = thread.calls[-1]
    return thread._replace(calls=(*thread.calls, Call(last.reply, request=last.request, model=last.model, sent=False)))


def prefill_tokens(sized: SizedThread, counter: TokenCounter) -> int:
    """What the last reply adds to the last prompt. Framing looks only so far back, so only the end is laid out."""
    held: set[int] = set()
    for entry in sized.entries:
        held.difference_update(entry.removed)
        held.update(entry.added)
    call, prompt = sized.entries[-1].call, in_order(sized.blocks, held)
    if counter.framing.additive:
        prompt = [block for block in prompt[:-CONTEXT_BLOCKS] if block.standing] + prompt[-CONTEXT_BLOCKS:]
    without, whole = (
        sum(piece.tokens for piece in lay_out(blocks, call.request, counter))
        for blocks in (prompt, [*prompt, *in_order(sized.blocks, call.reply)])
    )
    return whole - without
