"""Print the table in docs/accuracy.md. Needs litellm, and tiktoken's vocabularies in reach.

Each line of CALLS is one billed call: {"api", "model", "request", "prompt_tokens"}.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import tiktoken

from ctxtui.formats.wire import anthropic, gemini, openai_chat, openai_responses
from ctxtui.transcript import Message

Call = dict[str, Any]

ROWS = {
    "openai-chat": "OpenAI Chat Completions",
    "openai-responses": "OpenAI Responses",
    "anthropic": "Anthropic",
    "gemini": "Gemini API",
    "gemini-vertex": "Gemini on Vertex AI",
}
OTHER_ROW = "Mistral, DeepSeek, Groq, Ollama"
READERS = {
    "openai-responses": openai_responses.prompt,
    "anthropic": anthropic.prompt,
    "gemini": gemini.prompt,
    "gemini-vertex": gemini.prompt,
}


def ctxtui_counts(program: str, calls: Sequence[Call]) -> list[int]:
    bodies = "".join(json.dumps({**call["request"], "model": call["model"]}) + "\n" for call in calls)
    run = subprocess.run([program, "count", "--lines", "--offline"], input=bodies, capture_output=True, text=True)
    return [int(count) if count.isdigit() else 0 for count in run.stdout.split()]


def messages_of(call: Call) -> Sequence[Message]:
    return READERS.get(call["api"], openai_chat.prompt)(call["request"]).messages


def text_of(call: Call) -> str:
    return "\n".join(part.text for message in messages_of(call) for part in message.parts)


def characters_over_four(call: Call) -> int:
    return round(len(text_of(call)) / 4)


def tiktoken_count(call: Call) -> int:
    try:
        encoding = tiktoken.encoding_for_model(call["model"])
    except KeyError:
        encoding = tiktoken.get_encoding("o200k_base")
    return len(encoding.encode_ordinary(text_of(call)))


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
    messages = list(chat_messages(call)) if call["api"] in READERS else request["messages"]
    choice = None if call["api"] in READERS else request.get("tool_choice")
    counter = import_module("litellm").token_counter
    return int(counter(model=call["model"], messages=messages, tools=tools or None, tool_choice=choice))


def counts_by(method: Callable[[Call], int], calls: Sequence[Call]) -> Iterator[int]:
    """A request that a method refuses is a miss."""
    for call in calls:
        try:
            yield method(call)
        except Exception:
            yield 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", type=Path)
    parser.add_argument("--ctxtui", default="ctxtui", help="the command to score")
    args = parser.parse_args()

    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    # Without this, litellm would fetch some tokenizers. A missing package must stop the run, not score nothing.
    vars(import_module("litellm"))["disable_hf_tokenizer_download"] = True
    calls = [json.loads(line) for line in args.calls.read_bytes().splitlines()]
    ours = ctxtui_counts(args.ctxtui, calls)
    others = [list(counts_by(method, calls)) for method in (litellm_count, tiktoken_count, characters_over_four)]
    columns = [(ours, 0), (ours, 0.02), (ours, 0.05), *((counts, 0.05) for counts in others)]

    print(
        "|API|Calls|ctxtui, exact|within 2%|within 5%|litellm, within 5%|tiktoken, within 5%|characters÷4, within 5%|"
    )
    print("|---" + "|--:" * 7 + "|")
    for row in (*ROWS.values(), OTHER_ROW):
        billed = {n: call["prompt_tokens"] for n, call in enumerate(calls) if ROWS.get(call["api"], OTHER_ROW) == row}
        if billed:
            hits = (sum(abs(counts[n] / size - 1) <= limit for n, size in billed.items()) for counts, limit in columns)
            print(f"|{row}|{len(billed)}|" + "".join(f"{hit / len(billed):.0%}|" for hit in hits))


if __name__ == "__main__":
    main()
