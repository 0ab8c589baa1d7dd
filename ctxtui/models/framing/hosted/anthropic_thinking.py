"""What a request to Claude says of thinking, in any server's spelling, and how much of it a signature holds."""

from base64 import b64decode
from typing import Any

from ctxtui.models.framing.hosted.protobuf import varint
from ctxtui.models.request_fields import as_list, as_mapping, as_string, value_at
from ctxtui.transcript import Request

SIGNATURE_PATHS = (
    ("signature",),
    ("data",),
    ("reasoning_content", "reasoning_text", "signature"),
    ("reasoning_content", "redacted_content"),
)
# A signature is a protobuf message. One field of it is a message, and one field of that the ciphertext.
ENVELOPE_FIELD, CIPHERTEXT_FIELD = 2, 5
AUTHENTICATION_BYTES = 16


def thinking_mode(request: Request) -> str:
    """Anthropic's word for it: "enabled", "adaptive", or any other for no thinking."""
    body = request.body
    if mode := as_string(value_at(_setting(request, "thinking") or _setting(request, "reasoning_config"), "type")):
        return mode
    # Routers turn OpenAI's settings into a budget.
    reasoning = as_mapping(body.get("reasoning"))
    effort = reasoning.get("effort") or body.get("reasoning_effort")
    if effort == "none" or reasoning.get("enabled") is False:
        return "disabled"
    is_variant = as_string(body.get("model")).endswith(":thinking")
    return "enabled" if effort or reasoning.get("enabled") or reasoning.get("max_tokens") or is_variant else ""


def asks_to_interleave(request: Request) -> bool:
    """Whether a request names the beta for thinking between calls, or has a budget that only the beta allows."""
    betas = as_list(_setting(request, "anthropic_beta") or _setting(request, "betas"))
    budget = value_at(_setting(request, "thinking"), "budget_tokens")
    is_over_cap = isinstance(budget, int) and 0 < (request.output_cap or 0) <= budget
    return is_over_cap or any(as_string(beta).startswith("interleaved-thinking") for beta in betas)


def _setting(request: Request, name: str) -> Any:
    return request.body.get(name) or value_at(request.body, "additional_model_request_fields", name)


def sealed_bytes(thought: Any) -> int | None:
    """The length of the text that a thought's signature holds encrypted. None if it has no signature of Claude's."""
    signature = next(filter(None, (as_string(value_at(thought, *path)) for path in SIGNATURE_PATHS)), "")
    try:
        ciphertext = _field(_field(b64decode(signature), ENVELOPE_FIELD), CIPHERTEXT_FIELD)
    except (ValueError, IndexError):
        return None
    return max(0, len(ciphertext) - AUTHENTICATION_BYTES)


def _field(message: bytes, number: int) -> bytes:
    """The bytes in a protobuf message's field. Raises IndexError if it has no such field."""
    at = 0
    while True:
        key, at = varint(message, at)
        size, at = varint(message, at)
        if key % 8:
            if key // 8 == number:
                return message[at : at + size]
            at += size
