"""A chat in which edits and regenerated replies branch, written so that the branch on the screen comes last."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.transcript import Message


class ChatNode(NamedTuple):
    parent: str | None
    messages: Sequence[Message]
    model: str | None = None


def write_tree(thread: ThreadBuilder, nodes: dict[str, ChatNode], current: str | None) -> None:
    """`nodes` are in the order that they were written. `current` ends the live branch; by default the last does."""
    live: set[str] = set()
    step = current if current in nodes else next(reversed(nodes), None)
    while step is not None and step in nodes and step not in live:
        live.add(step)
        step = nodes[step].parent
    children: defaultdict[str | None, list[str]] = defaultdict(list)
    for name in sorted(nodes, key=live.__contains__):
        children[nodes[name].parent if nodes[name].parent in nodes else None].append(name)

    # A depth-first walk. A name is a node to enter, and a list holds the blocks to remove on leaving one.
    to_do: list[str | list[int]] = list(reversed(children[None]))
    replying = False
    while to_do:
        task = to_do.pop()
        if isinstance(task, list):
            thread.remove(task, "rewound")
            replying = False
            continue
        ids = []
        for message in nodes[task].messages:
            ids += thread.write(message, replying=replying, model=nodes[task].model)
            replying = message.role == "assistant"
        if task not in live:
            to_do.append(ids)
        to_do += reversed(children[task])
