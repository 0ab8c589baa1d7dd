"""Reads a failed call's error, and the figures in it if the server found the prompt too long."""

import re
from typing import Any

from ctxtui.formats.wire.common import as_count, as_object, as_text, first_object, parsed, type_of
from ctxtui.transcript import Failure

ERROR_KEYS = (
    "error", "Error", "errors", "errorCode", "error_str", "error_message", "errorMessage", "exception", "__type",
)  # fmt: skip
STATUS_KEYS = ("status", "status_code", "statusCode", "http_status")
FAILURE_KEYS = (*ERROR_KEYS, *STATUS_KEYS)
RESPONSE_KEYS = ("response", "response_body", "responseBody", "res", "body", "body_raw", "result", "output")
DEPTH = 3
LONGEST_ERROR = 20_000

# Servers word it in many ways, but all speak of the context, the prompt or the input, and of a limit that it passes.
TOO_LONG = (
    r"context.?(length|window|size|limit).{0,24}(exceed|overflow)|exceed.{0,40}context|(maximum|max) (context|prompt)"
    r"|(prompt|input|conversation)( \(.{0,20}\))? (is )?(too long|longer than)|(greater|longer) than the.{0,12} context"
    r"|(input|prompt) (token|length).{0,40}exceed|prompt exceeds max|exceeded model token limit|range of input length"
    r"|reduce the length of the messages|`inputs` (tokens \+|must have less)|context (the )?overflows"
    r"|configured context size|too many input tokens"
)
# A quota on tokens a minute can be worded much like a full window.
RATE_LIMIT = r"rate.?limit|per min|\btpm\b|throttl|quota"
# In these, # is a number. The first pattern of each list that matches gives the figure.
WINDOWS = (
    r"n_ctx\W{1,4}#",
    r"context limit: [\d,+ ]+> #",
    r"tokens > # maximum",
    r"with # maximum context",
    r"(?:context|prompt|model|input) (?:length|size|window)(?: is| of only| of|:)? \(?#",
    r"(?:tokens allowed|limit of|token limit:|while limit is|must be <=|must have less than) \(?#",
    r"should be \[1, #",
)
PROMPTS = (
    r"n_prompt_tokens\W{1,4}#",
    r"# (?:input tokens|tokens from the input|in your prompt|`inputs` tokens)",
    r"context limit: # \+",
    r"(?:too long:|resulted in|request contains|prompt contains|prompt has|keep the first|current length is|given:) #",
    r"(?:token count|input length|request|input|prompt)(?: of)? \(?(?:length )?#",
    r"\(requested: #",
)
PROMPT_SHARES = r"# (?:of \w+ input|in the (?:messages|functions|tools))"
REPLIES = (
    r"# (?:in the (?:completion|output)|(?:tokens )?for the completion|output tokens|`max_new_tokens`)",
    r"context limit: [\d,]+ \+ #",
    r"is too large: #",
)
TOTAL = r"you requested (?:about )?# tokens"


def find_failure(value: Any, depth: int = DEPTH) -> Failure | None:
    """`value` is a response, a stream of its pieces, or a record that holds one. None if it shows no failure."""
    value = parsed(value)
    if isinstance(value, str):
        # A stream that fails ends with its error.
        value = parsed(value.rstrip().removesuffix("data: [DONE]").rstrip().rpartition("\n")[2].removeprefix("data:"))
    record = first_object(value[-1:] if isinstance(value, list) else value)
    status = next((code for key in STATUS_KEYS if 400 <= (code := as_count(record.get(key)) or 0) < 600), None)
    errors = [record[key] for key in ERROR_KEYS if record.get(key)]
    says_so = "error" in (type_of(record), type_of(record, "object")) or type_of(record, "status") == "failure"
    if status or errors or says_so:
        said = [record.get(key) for key in (*RESPONSE_KEYS, "message", "Message", "detail", "code")]
        status = status or as_count(as_object(record.get("error")).get("code"))
        return failure_of(as_text([*errors, *said]), status if status and 400 <= status < 600 else None)
    for key in RESPONSE_KEYS if depth else ():
        if record.get(key) and (failure := find_failure(record[key], depth - 1)):
            return failure
    if len(record) == 1 and depth < DEPTH and isinstance(text := record.get("message") or record.get("detail"), str):
        # Bedrock and FastAPI give a sentence, and leave the rest to the status line.
        return failure_of(text)
    return None


def failure_of(error: str, status: int | None = None) -> Failure:
    """The failure that an error's text and its HTTP status describe. The text itself is not kept."""
    # Go writes ">" as an escape, and a log may escape that again.
    text = re.sub(r"\\{1,4}u003e", ">", error[:LONGEST_ERROR].lower())
    if status == 429 or re.search(RATE_LIMIT, text) or not re.search(TOO_LONG, text):
        return Failure(status)
    window, reply = _figure(text, *WINDOWS), _figure(text, *REPLIES)
    # A gateway may quote the error twice.
    shares = {match[0]: _number(match) for match in re.finditer(_pattern(PROMPT_SHARES), text)}
    prompt = sum(shares.values()) or _figure(text, *PROMPTS)
    if not prompt and (total := _figure(text, TOTAL)) and total > (reply or 0):
        prompt = total - (reply or 0)
    # vLLM stops counting at the first token that does not fit.
    is_lower_bound = "contains at least" in text
    return Failure(status, too_long=True, prompt=None if is_lower_bound else prompt, window=window, reserve=reply)


def _figure(text: str, *patterns: str) -> int | None:
    for pattern in patterns:
        if match := re.search(_pattern(pattern), text):
            return _number(match) or None
    return None


def _pattern(pattern: str) -> str:
    return pattern.replace("#", r"(?<![\d.])(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?:\.0)?")


def _number(match: re.Match[str]) -> int:
    return int(match[1].replace(",", ""))
