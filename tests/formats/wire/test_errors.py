"""The errors have the servers' wordings, with made-up figures."""

import json

import pytest

from ctxtui.formats.wire.errors import failure_of, find_failure
from ctxtui.transcript import Failure

LIMIT = "This model's maximum context length is 8192 tokens."
TOO_LONG = {
    "openai": (f"{LIMIT} However, your messages resulted in 9000 tokens.", 9000, 8192, None),
    "openai with tools": (
        f"{LIMIT} However, you requested 9500 tokens (8000 in the messages, 1000 in the functions, and 500 in the "
        "completion).",
        9000, 8192, 500,
    ),
    "openai input cap": (
        "Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens.",
        9000, 8192, None,
    ),
    "openai responses": ("Your input exceeds the context window of this model.", None, None, None),
    "anthropic": ("prompt is too long: 9000 tokens > 8192 maximum", 9000, 8192, None),
    "anthropic with a cap": ("input length and `max_tokens` exceed context limit: 8000 + 500 > 8192", 8000, 8192, 500),
    "gemini": ("The input token count (9000) exceeds the maximum number of tokens allowed (8192).", 9000, 8192, None),
    "gemini, limit only": ("The input token count exceeds the maximum number of tokens allowed 8192", None, 8192, None),
    "bedrock": ("Input is too long for requested model.", None, None, None),
    "vllm": (f"{LIMIT} However, your request has 9000 input tokens.", 9000, 8192, None),
    "vllm with a cap": (
        "'max_tokens' or 'max_completion_tokens' is too large: 500. This model's maximum context length is 8192 tokens "
        "and your request has 8000 input tokens (500 > 8192 - 8000).",
        8000, 8192, 500,
    ),
    "vllm, at least": (
        f"{LIMIT} However, you requested 500 output tokens and your prompt contains at least 7693 input tokens",
        None, 8192, 500,
    ),
    "vllm core": ("The prompt (length 9000) is longer than the maximum model length of 8192.", 9000, 8192, None),
    "sglang": (
        "Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of "
        "8500 tokens: 8000 tokens from the input messages and 500 tokens for the completion.",
        8000, 8192, 500,
    ),
    "llama-server": ("request (9000 tokens) exceeds the available context size (8192 tokens)", 9000, 8192, None),
    "openrouter": (
        "This endpoint's maximum context length is 8192 tokens. However, you requested about 9500 tokens (8000 of text "
        "input, 1000 of tool input, 500 in the output).",
        9000, 8192, 500,
    ),
    "tgi": (
        "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 8000 `inputs` tokens and 500 `max_new_tokens`",
        8000, 8192, 500,
    ),
    "lm studio": (
        "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context "
        "length of only 8192 tokens",
        9000, 8192, None,
    ),
    "xai": ("This model's maximum prompt length is 8192 but the request contains 9000 tokens", 9000, 8192, None),
    "mistral": ("Prompt contains 9000 tokens, too large for model with 8192 maximum context length", 9000, 8192, None),
    "together": ("input (9,000 tokens) is longer than the model's context length (8,192 tokens).", 9000, 8192, None),
    "copilot": ("prompt token count of 9000 exceeds the limit of 8192", 9000, 8192, None),
    "kimi": ("Your request exceeded model token limit: 8192 (requested: 9000)", 9000, 8192, None),
    "dashscope": ("Range of input length should be [1, 8192]", None, 8192, None),
    "groq": ("Please reduce the length of the messages or completion.", None, None, None),
    "ollama": ("prompt too long; exceeded max context length by 808 tokens", None, None, None),
}  # fmt: skip


@pytest.mark.parametrize(("message", "prompt", "window", "reserve"), TOO_LONG.values(), ids=TOO_LONG)
def test_a_too_long_error_gives_the_servers_figures(message, prompt, window, reserve):
    assert find_failure({"error": {"message": message}}) == Failure(None, True, prompt, window, reserve)


@pytest.mark.parametrize(
    "message",
    [
        "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 40000. The input or output "
        "tokens must be reduced.",
        "This request would exceed the rate limit for your organization of 30,000 input tokens per minute. Reduce the "
        "prompt length or the maximum tokens requested.",
        "Too many tokens, please wait before trying again.",
        "max_tokens is too large: 90000. This model supports at most 16384 completion tokens.",
        "Invalid 'tools': array too long. Expected an array with maximum length 128.",
        "context deadline exceeded",
        "Overloaded",
    ],
)
def test_other_errors_are_no_overflow(message):
    assert failure_of(message, 400) == Failure(400)


ERROR = {"type": "error", "error": {"message": "prompt is too long: 9000 tokens > 8192 maximum"}}


@pytest.mark.parametrize(
    "logged",
    [
        {"response": ERROR},
        {"response": [ERROR]},
        {"response": {"status_code": 400, "body": json.dumps(ERROR).replace(">", "\\u003e")}},
        {"response": f"event: ping\ndata: {{}}\n\nevent: error\ndata: {json.dumps(ERROR)}\n\n"},
        {"response": {"message": ERROR["error"]["message"]}},
        {"response": {"object": "error", "message": ERROR["error"]["message"], "code": 400}},
        {"response": {"type": "response.failed", "response": {"status": "failed", **ERROR}}},
        {"response": None, "error": f"BadRequestError: Error code: 400 - {ERROR}"},
        {"status": 400, "response": ERROR["error"]["message"]},
    ],
)
def test_an_error_is_found_however_it_was_logged(logged):
    assert find_failure(logged)[1:] == (True, 9000, 8192, None)


@pytest.mark.parametrize(
    "logged",
    [{"response": {"error": None, "status": "completed"}}, {"status": 200, "response": "The prompt is too long."}],
)
def test_a_reply_is_no_error(logged):
    assert find_failure(logged) is None
