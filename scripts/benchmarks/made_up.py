"""Made-up requests and a made-up repository. Their text is random stretches of Python's standard library."""

import json
import random
import sysconfig
from functools import cache
from pathlib import Path

import yaml

CHARACTERS_PER_TOKEN = 4.2
FILES, REPOSITORY_TOKENS, FILES_PER_FOLDER = 10_000, 20_000_000, 12
IGNORED = "__pycache__/\n*.py[cod]\n*.log\n!keep.log\n/build/\n/dist/\nnode_modules/\n.env\ndocs/**/_build\n"


@cache
def library() -> dict[str, str]:
    """The longer modules' text, by their files' names."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return {path.name: path.read_text("utf-8", "replace") for path in paths if path.stat().st_size > 20_000}


@cache
def _whole_library() -> str:
    return "".join(library().values())


def stretch(chance: random.Random, characters: int, module: str = "") -> str:
    source = library()[module] if module else _whole_library()
    start = chance.randrange(len(source) - characters)
    return source[start : start + characters]


def agents_messages(tokens: int, seed: int) -> list[dict[str, object]]:
    """Each turn is a question, a tool call, its result and an answer. The last has no answer yet."""
    chance, left = random.Random(seed), tokens * CHARACTERS_PER_TOKEN
    messages: list[dict[str, object]] = []
    while left > 0:
        sizes = [chance.randint(longest // 10, longest) for longest in (500, 8000, 1500)]
        question, result, answer = (stretch(chance, size) for size in sizes)
        function = {"name": "read", "arguments": json.dumps({"path": f"notes/{len(messages)}.txt"})}
        call = {"id": f"c{len(messages)}", "type": "function", "function": function}
        messages.append({"role": "user", "content": question})
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        messages.append({"role": "assistant", "content": answer})
        left -= sum(sizes)
    return messages[:-1]


def chat(tokens: int, seed: int) -> str:
    return json.dumps({"model": "gpt-4o", "messages": agents_messages(tokens, seed)})


def claude_request(tokens: int, seed: int) -> str:
    """The same conversation as `chat`, in the shape of Anthropic's API."""
    messages = []
    for message in json.loads(chat(tokens, seed))["messages"]:
        content = message["content"]
        if message["role"] == "tool":
            content = [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}]
        for call in message.get("tool_calls", ()):
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            content = [{"type": "tool_use", "id": call["id"], "name": name, "input": arguments}]
        messages.append({"role": "assistant" if message["role"] == "assistant" else "user", "content": content})
    return json.dumps({"model": "claude-sonnet-4-5", "max_tokens": 1024, "messages": messages})


def series(tokens: int, seed: int) -> str:
    """A request on each line, as a gateway logs them. Each repeats the history."""
    messages = agents_messages(tokens, seed)
    requests = ({"model": "gpt-4o", "messages": messages[:end]} for end in range(1, len(messages) + 1, 2))
    return "".join(json.dumps(request) + "\n" for request in requests)


def cassette(tokens: int, seed: int) -> str:
    """The requests of `series`, as VCR.py records them."""
    url = "https://api.openai.com/v1/chat/completions"
    requests = ({"method": "POST", "uri": url, "body": body} for body in series(tokens, seed).splitlines())
    return yaml.safe_dump({"interactions": [{"request": request} for request in requests], "version": 1})


def with_documents(turns: int, seed: int) -> str:
    """A chat with four documents retrieved into each question."""
    chance, messages = random.Random(seed), []
    for _ in range(turns):
        found = "".join(f"<document>{stretch(chance, 900)}</document>\n" for _ in range(4))
        messages.append({"role": "user", "content": found + stretch(chance, 80)})
        messages.append({"role": "assistant", "content": stretch(chance, 300)})
    return json.dumps({"model": "gpt-4o", "messages": messages[:-1]})


def with_json_results(count: int, seed: int) -> str:
    """An assistant that looks up orders, and quotes two of each result's many fields."""
    chance, messages = random.Random(seed), list[dict[str, object]]()
    for number in range(count):
        items = [
            {"sku": chance.randbytes(6).hex(), "name": stretch(chance, 30), "weight_grams": chance.randrange(9000)}
            for _ in range(8)
        ]
        total, carrier = round(chance.uniform(5, 900), 2), chance.choice(("Heron Post", "Otter Freight"))
        shipping = {"carrier": carrier, "tracking": chance.randbytes(8).hex(), "remarks": stretch(chance, 300)}
        order = {"id": 70_000 + number, "total": total, "items": items, "shipping": shipping}
        function = {"name": "get_order", "arguments": json.dumps({"id": order["id"]})}
        call = {"id": f"c{number}", "type": "function", "function": function}
        messages.append({"role": "user", "content": f"What did order {order['id']} cost, and who brings it?"})
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(order)})
        messages.append({"role": "assistant", "content": f"It cost ${total}, and comes with {carrier}."})
    return json.dumps({"model": "gpt-4o", "messages": messages})


def write_repository(root: Path, seed: int) -> None:
    """As in a real one, a few files are far larger than most."""
    chance, folders = random.Random(seed), [root]
    weights = [chance.lognormvariate(0, 1.2) for _ in range(FILES)]
    scale = REPOSITORY_TOKENS * CHARACTERS_PER_TOKEN / sum(weights)
    root.mkdir()
    (root / ".gitignore").write_text(IGNORED)
    for number, weight in enumerate(weights):
        if number % FILES_PER_FOLDER == 0:
            name = chance.choice(list(library())).removesuffix(".py")
            folders.append(chance.choice(folders[: 1 + len(folders) // 4]) / f"{name}{number}")
            folders[-1].mkdir()
        size = min(len(_whole_library()) - 1, 1 + round(weight * scale))
        (folders[-1] / f"module{number}.py").write_text(stretch(chance, size), "utf-8")
