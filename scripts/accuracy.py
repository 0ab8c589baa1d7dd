"""Print the table in docs/accuracy.md. Needs litellm, and tiktoken's vocabularies in reach.

Each line of CALLS is one billed call: {"row", "url", "request", "prompt_tokens"}. The request names its model.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ctxtui.formats.wire.detect import request_api, wire
from ctxtui.transcript import Message

Call = dict[str, Any]

HEADINGS = (
    "Calls to", "Number", "Exact", "Within 2%", "Within 5%", "Marked `counted`", "Of those, within 2%",
    "litellm, within 5%", "Characters÷4, within 5%",
)  # fmt: skip


def ctxtui_counts(program: str, calls: Sequence[Call]) -> list[dict[str, Any]]:
    """Only the request and its address reach the program."""
    lines = "".join(json.dumps({"url": call["url"], "request": call["request"]}) + "\n" for call in calls)
    command = [program, "count", "--lines", "--json", "--offline"]
    run = subprocess.run(command, input=lines, capture_output=True, text=True)
    return list(map(json.loads, run.stdout.splitlines()))


def api_of(call: Call) -> str:
    return request_api(call["request"]) or "openai-chat"


def messages_of(call: Call) -> Sequence[Message]:
    return wire(api_of(call)).prompt(call["request"]).messages


def text_of(call: Call) -> str:
    return "\n".join(part.text for message in messages_of(call) for part in message.parts)


def characters_over_four(call: Call) -> int:
    return round(len(text_of(call)) / 4)


def chat_messages(call: Call) -> Iterator[dict[str, Any]]:
    """litellm takes the Chat Completions shape."""
    for message in messages_of(call):
        parts = [part for part in message.parts if part.kind != "tool_definition"]
        if parts:
            yield {"role": message.role, "content": "".join(part.text for part in parts)}


def litellm_count(call: Call) -> int:
    request, parts = call["request"], (part for message in messages_of(call) for part in message.parts)
    functions = (part.data for part in parts if part.kind == "tool_definition")
    tools = [{"type": "function", "function": {**data, "parameters": data["parameters"] or {}}} for data in functions]
    is_chat = api_of(call) == "openai-chat"
    messages = request["messages"] if is_chat else list(chat_messages(call))
    choice = request.get("tool_choice") if is_chat else None
    counter = import_module("litellm").token_counter
    return int(counter(model=request["model"], messages=messages, tools=tools or None, tool_choice=choice))


def count_by(method: Callable[[Call], int], call: Call) -> int:
    """A request that a method refuses is a miss."""
    try:
        return method(call)
    except Exception:
        return 0


def share_within(limit: float, calls: Sequence[Call], count: Callable[[Call], int]) -> str:
    hits = sum(abs(count_by(count, call) / call["prompt_tokens"] - 1) <= limit for call in calls)
    return f"{hits / len(calls):.0%}" if calls else ""


def row_of(calls: Sequence[Call]) -> list[str]:
    def ours(call: Call) -> int:
        return call["tokens"] or 0

    counted = [call for call in calls if call["quality"] == "counted"]
    return [
        f"{len(calls):,}",
        *(share_within(limit, calls, ours) for limit in (0, 0.02, 0.05)),
        f"{len(counted) / len(calls):.0%}",
        share_within(0.02, counted, ours),
        *(share_within(0.05, calls, method) for method in (litellm_count, characters_over_four)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", type=Path)
    parser.add_argument("--ctxtui", default="ctxtui", help="the command to score")
    args = parser.parse_args()

    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    # Without this, litellm would fetch some tokenizers. A missing package must stop the run, not score nothing.
    vars(import_module("litellm"))["disable_hf_tokenizer_download"] = True
    calls = [json.loads(line) for line in args.calls.read_bytes().splitlines()]
    rows: dict[str, list[Call]] = {}
    for call, count in zip(calls, ctxtui_counts(args.ctxtui, calls), strict=True):
        rows.setdefault(call["row"], []).append(call | count)

    print("", *HEADINGS, "", sep="|")
    print("|---" + "|--:" * (len(HEADINGS) - 1) + "|")
    for name, its_calls in rows.items():
        print("", name, *row_of(its_calls), "", sep="|")


if __name__ == "__main__":
    main()
