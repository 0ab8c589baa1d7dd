"""Made-up conversations, in OpenAI's chat format."""

import json
import random

import ctxtui

SYLLABLES = ["ba", "co", "di", "fe", "gu", "ha", "ki", "lo", "ma", "me", "ne", "po", "ra", "si", "tu", "ve"]


def prose(seed, words=300):
    """Lines of nonsense. No two seeds share a phrase."""
    pick = random.Random(seed)
    made = ["".join(pick.choices(SYLLABLES, k=pick.randint(2, 3))) for _ in range(words)]
    return "\n".join(" ".join(made[at : at + 10]) + "." for at in range(0, words, 10))


def numbered(text, first=1):
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.split("\n"), first))


def system(text):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def assistant(text="Done."):
    return {"role": "assistant", "content": text}


def tool_use(number, result, name="read", **arguments):
    """A call and its result."""
    function = {"name": name, "arguments": json.dumps(arguments or {"path": f"file{number}.txt"})}
    call = {"id": f"call{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"call{number}", "content": result},
    ]


def reading(*results):
    return [user("Look."), *(message for at, result in enumerate(results) for message in tool_use(at, result))]


def chat(turns, words=300):
    return [
        message for at in range(turns) for message in (user(prose(f"q{at}", words)), assistant(prose(f"a{at}", 20)))
    ]


def tool(name, words=60):
    parameters = {"type": "object", "properties": {"path": {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "description": prose(name, words), "parameters": parameters}}


def body(messages, **settings):
    return {"model": "gpt-4o", "messages": messages, **settings}


def profile_of(messages, tools=None, **options):
    return ctxtui.load(body(messages, **({"tools": tools} if tools else {})), **options)


def written(path, *values):
    """One JSON value a line."""
    path.write_text("".join(json.dumps(value) + "\n" for value in values), "utf-8")
    return path
