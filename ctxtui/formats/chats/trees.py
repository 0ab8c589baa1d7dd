"""A chat in which edits and regenerated replies branch, written so that the branch on the screen comes last."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.transcript import Message, Usage


class ChatNode(NamedTuple):
    parent: str | None
    messages: Sequence[Message]
    model: str | None = None
    usage: Usage | None = None
    """Of the last call in `messages`, which ends with this node."""
    is_sent_again: bool = True
    """False for what the app shows and leaves out of later prompts."""
    time: float | None = None


def add_chain(nodes: dict[str, ChatNode], name: str, pieces: Sequence[ChatNode]) -> None:
    """Add one message of the chat as several nodes in a row. The first keeps its parent, and the last takes `name`."""
    parent = pieces[0].parent
    for number, piece in enumerate(pieces, 1):
        key = name if number == len(pieces) else f"{name}/{number}"
        nodes[key] = piece._replace(parent=parent)
        parent = key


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
        node, ids = nodes[task], []
        thread.time = node.time or thread.time
        for message in node.messages:
            ids += thread.write(message, replying=replying, model=node.model)
            replying = message.role == "assistant"
        if node.usage and (replying or any(message.role == "assistant" for message in node.messages)):
            thread.report(node.usage)
            replying = False
        if not node.is_sent_again:
            thread.remove(ids, "dropped")
        if task not in live:
            to_do.append(ids)
        to_do += reversed(children[task])
