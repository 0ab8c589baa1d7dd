"""A prompt as a tree, by category, MCP server, tool, block and JSON field. Children are built on first use."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

from ctxtui.analysis.diff import Changes
from ctxtui.analysis.json_sizes import field_sizes, fields_of, parsed
from ctxtui.analysis.labels import ToolCalls, opening, server_of
from ctxtui.ledger.call_window import BAR_ORDER, CallWindow
from ctxtui.ledger.profile import BlockProfile, Category, Profile, cached_on_profile
from ctxtui.ledger.sizes import apportion
from ctxtui.transcript import TOOL_KINDS

Grouping = Literal["source", "tool", "turn", "field"]
GROUPINGS: tuple[Grouping, ...] = ("source", "tool", "turn", "field")

PART_NAMES: dict[Category, str] = {
    "hidden": "not in the log", "system": "system", "tools": "tool definitions", "history": "history",
    "documents": "documents", "tool_results": "tool results", "message": "latest message",
}  # fmt: skip
KIND_GROUPS = {
    "system": "instructions", "user": "user", "assistant": "assistant", "thinking": "thinking", "summary": "summaries",
    "tool_definition": "tool definitions", "tool_call": "tool calls", "tool_result": "tool results",
    "tool_prompt": "tool prompt",
    "document": "documents", "image": "images",
}  # fmt: skip
LABEL_CHARACTERS = 80


class BlockShare(NamedTuple):
    block: BlockProfile
    tokens: int
    """Its size, or in a tree of changes what it added to the prompt."""
    part: Category


class BreakdownNode:
    """A row of the breakdown: a group of blocks, a block or a JSON field. `grow` builds its children."""

    carried: "Carried | None" = None
    """The cached result of `Accounts.of`."""

    def __init__(
        self,
        key: Hashable,
        label: str,
        items: Sequence[BlockShare] = (),
        grow: Callable[[], list["BreakdownNode"]] | None = None,
        *,
        tokens: int | None = None,
        part: Category | None = None,
        estimated: bool = False,
        kind: Literal["root", "group", "block", "field", "hidden", "framing"] = "group",
    ) -> None:
        self.key = key
        """Names the node among its siblings, and is the same from call to call."""
        self.label, self.items, self.kind, self._grow = label, items, kind, grow
        self.tokens = sum(item.tokens for item in items) if tokens is None else tokens
        self.weight = sum(abs(item.tokens) for item in items) if tokens is None else abs(tokens)
        """Its size for drawing, in which gains and losses do not cancel."""
        self.estimated = estimated or any(item.block.estimated for item in items)
        self._part = part

    @property
    def opens(self) -> bool:
        return self._grow is not None

    @cached_property
    def children(self) -> list["BreakdownNode"]:
        return self._grow() if self._grow else []

    @cached_property
    def largest(self) -> BlockShare | None:
        return max(self.items, key=lambda item: abs(item.tokens), default=None)

    @cached_property
    def parts(self) -> dict[Category, int]:
        """Its weight by category, in the bar's order."""
        weights = dict.fromkeys(BAR_ORDER, 0)
        for item in self.items:
            weights[item.part] += abs(item.tokens)
        if self._part:
            weights[self._part] += max(0, self.weight - sum(weights.values()))
        return {part: weight for part, weight in weights.items() if weight}


class Carried(NamedTuple):
    """The tokens sent, and the money paid, for a node's blocks over all the calls that held them."""

    tokens: int
    usd: float | None
    estimated: bool


class Accounts:
    """What each node has cost over the whole conversation."""

    def __init__(self, profile: Profile) -> None:
        from ctxtui.analysis.cost.money import bills, block_costs

        self._costs, billed = block_costs(profile), bills(profile)
        self._sent = [
            block.tokens * sum(stay.last - stay.first + 1 for stay in block.stays) for block in profile.blocks
        ]
        paid = sum(bill.input_usd for bill in billed or () if bill.due)
        self._hidden = Carried(
            sum(call.hidden for call in profile.calls),
            None if self._costs is None else max(0.0, paid - sum(self._costs)),
            any(call.parts_estimated for call in profile.calls),
        )

    @property
    def priced(self) -> bool:
        return self._costs is not None

    def of(self, node: BreakdownNode) -> Carried | None:
        if node.kind == "hidden":
            return self._hidden if node.tokens > 0 else None
        if not node.items:
            return None
        if node.carried is None:
            ids = [item.block.id for item in node.items]
            portion = node.weight / max(1, sum(item.block.tokens for item in node.items)) if node.kind == "field" else 1
            usd = None if self._costs is None else portion * sum(map(self._costs.__getitem__, ids))
            sent, estimated = round(portion * sum(map(self._sent.__getitem__, ids))), node.estimated
            if node.kind == "root":
                usd = None if usd is None else usd + (self._hidden.usd or 0)
                sent, estimated = sent + self._hidden.tokens, self._hidden.estimated
            node.carried = Carried(sent, usd, estimated)
        return node.carried


@cached_on_profile
def accounts(profile: Profile) -> Accounts:
    return Accounts(profile)


def prompt_tree(call: CallWindow, grouping: Grouping) -> BreakdownNode:
    """The root's children sum to the prompt."""
    builder = _TreeBuilder(call.profile)
    items = [BlockShare(block, block.tokens, call.category_of(block.block)) for block in call.blocks]
    children = [*_hidden(call.parts["hidden"], call.parts_estimated), *builder.grouped(items, grouping)]
    if framing := call.entry.framing:
        children.append(BreakdownNode("framing", "the reply's opening", tokens=framing, part="message", kind="framing"))
    if call.parts["hidden"] < 0:
        children[0].label, children[0].weight = "logged, but not billed", 0
    root = BreakdownNode("", "prompt", items, lambda: children, tokens=call.prompt, kind="root")
    root.weight, root.estimated = sum(child.weight for child in children), call.quality == "estimated"
    root.parts = {part: call.parts[part] for part in BAR_ORDER if call.parts[part] > 0}
    return root


def changes_tree(changes: Changes, grouping: Grouping) -> BreakdownNode:
    """The root's children sum to the growth of the prompt."""
    before, after, builder = changes.before, changes.after, _TreeBuilder(changes.after.profile)
    items: dict[str, list[BlockShare]] = {}
    for change in sorted(changes.blocks, key=lambda change: change.block.block.place):
        block = change.block
        verb = "entered"
        if change.before:
            reasons = (stay.reason for stay in change.before.stays if stay.last >= before.number)
            verb = f"{'changed' if change.after else 'left'}: {next(reasons, None) or 'rewritten'}"
        part = (after if change.after else before).category_of(block.block)
        items.setdefault(verb, []).append(BlockShare(block, change.tokens, part))
    children = _hidden(changes.hidden, before.parts_estimated or after.parts_estimated)
    children += [_group(verb, verb, some, partial(builder.grouped, grouping=grouping)) for verb, some in items.items()]
    if changes.recounted:
        children.append(BreakdownNode("framing", "framing", tokens=changes.recounted, part="message", kind="framing"))
    every = [item for some in items.values() for item in some]
    root = BreakdownNode("", f"call {before.number:,} → {after.number:,}", every, lambda: children, kind="root")
    root.tokens, root.weight = changes.tokens, sum(child.weight for child in children)
    root.estimated = "estimated" in (before.quality, after.quality)
    return root


def _hidden(tokens: int, estimated: bool) -> list[BreakdownNode]:
    name = PART_NAMES["hidden"]
    return (
        [BreakdownNode("hidden", name, tokens=tokens, part="hidden", estimated=estimated, kind="hidden")]
        if tokens
        else []
    )


def _groups(items: Sequence[BlockShare], key_of: Callable[[BlockShare], Any]) -> dict[Any, list[BlockShare]]:
    groups: dict[Any, list[BlockShare]] = {}
    for item in items:
        groups.setdefault(key_of(item), []).append(item)
    return groups


Grow = Callable[[Sequence[BlockShare]], list[BreakdownNode]]


class _TreeBuilder:
    def __init__(self, profile: Profile) -> None:
        self._tool_calls, self._tokenizer = ToolCalls(profile.sized.blocks), profile.counter.count.tokenizer

    def grouped(self, items: Sequence[BlockShare], grouping: Grouping) -> list[BreakdownNode]:
        if grouping == "turn":
            turns = _groups(items, lambda item: 0 if item.block.block.standing else item.block.block.turn)
            return [_group(turn, _turn_name(turn, some), some, self._mixed_blocks) for turn, some in turns.items()]
        if grouping == "source":
            parts = _groups(items, lambda item: item.part)
            return [_group(part, PART_NAMES[part], parts[part], self._sources) for part in BAR_ORDER if part in parts]
        if grouping == "tool":
            sides = _groups(items, lambda item: item.block.kind in TOOL_KINDS)
            nodes = self._tools(sides.get(True, ()), self._kinds)
        else:
            sides = _groups(items, lambda item: item.block.kind != "tool_definition" and _has_fields(item.block.text))
            sources = _groups(sides.get(True, ()), self._json_source).items()
            nodes = [_group(name, name, some, self._fields) for name, some in sources]
        if False in sides:
            nodes.append(_group(None, "everything else", sides[False], self._by_kind))
        return nodes

    def _json_source(self, item: BlockShare) -> str:
        block = item.block.block
        if block.kind not in TOOL_KINDS:
            return KIND_GROUPS[block.kind]
        return f"{self._tool_calls.tool(block) or 'tool'} {'arguments' if block.kind == 'tool_call' else 'results'}"

    def _sources(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        """The children of one category's row."""
        if all(item.block.kind in TOOL_KINDS for item in items):
            return self._tools(items, self._blocks)
        return self._blocks(items) if len(set(map(_kind_of, items))) == 1 else self._by_kind(items)

    def _by_kind(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        return [_group(name, name, some, self._sources) for name, some in _groups(items, _kind_of).items()]

    def _kinds(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        """The children of one tool's row."""
        kinds = _groups(items, _kind_of).items()
        return [_group(name, name.removeprefix("tool "), some, self._blocks) for name, some in kinds]

    def _tools(self, items: Sequence[BlockShare], then: Grow) -> list[BreakdownNode]:
        """A row for each tool, with those of an MCP server under one row."""

        def node(name: str, some: list[BlockShare], prefix: str) -> BreakdownNode:
            if then == self._blocks and len(some) == 1 and some[0].block.kind == "tool_definition":
                return self._blocks(some)[0]
            return _group(name, name.removeprefix(prefix) or "unnamed tool", some, then)

        def nodes(tools: dict[str, list[BlockShare]], prefix: str) -> list[BreakdownNode]:
            return [node(name, some, prefix) for name, some in tools.items()]

        servers: dict[str, dict[str, list[BlockShare]]] = {}
        for name, some in _groups(items, lambda item: self._tool_calls.tool(item.block.block)).items():
            servers.setdefault(server_of(name), {})[name] = some
        found = nodes(servers.pop("", {}), "")
        for server, tools in servers.items():
            every = [item for some in tools.values() for item in some]
            found.append(
                BreakdownNode(("mcp", server), f"MCP server {server}", every, partial(nodes, tools, f"mcp__{server}__"))
            )
        return found

    def _blocks(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        return [_BlockNode(item, self._label, self._fields) for item in items]

    def _mixed_blocks(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        return [_BlockNode(item, self._full_label, self._fields) for item in items]

    def _label(self, item: BlockShare) -> str:
        """A block's label, where the row above already names its tool or its kind."""
        block = item.block
        return (block.kind in ("tool_call", "tool_result") and self._tool_calls.target(block.block)) or block.label

    def _full_label(self, item: BlockShare) -> str:
        block = item.block.block
        tool = self._tool_calls.tool(block) if block.kind in ("tool_call", "tool_result") else ""
        return " ".join(filter(None, (block.kind.removeprefix("tool_"), tool, self._label(item))))

    def _fields(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        held = [(item, parsed(item.block.text)) for item in items]
        return self._fields_within(held, sum(item.tokens for item in items))

    def _fields_within(self, held: Sequence[tuple[BlockShare, Any]], tokens: int) -> list[BreakdownNode]:
        """The parent's tokens are shared out, so brackets, spacing and framing go to the fields by their size."""
        fields = fields_of(held)
        sizes = apportion(tokens, field_sizes(fields, self._tokenizer))
        nodes = []
        for (name, values), size in zip(fields.items(), sizes, strict=True):
            items = list({item.block.id: item for item, _ in values}.values())
            deeper = any(isinstance(value, dict | list) for _, value in values) and bool(fields_of(values))
            grow = partial(self._fields_within, values, size) if deeper else None
            label = _with_count(opening(name, LABEL_CHARACTERS), len(values))
            nodes.append(BreakdownNode(name, label, items, grow, tokens=size, estimated=True, kind="field"))
        return nodes


class _BlockNode(BreakdownNode):
    """There can be tens of thousands, so a label is written and the text parsed only for one that is shown."""

    def __init__(self, item: BlockShare, label: Callable[[BlockShare], str], fields: Grow) -> None:
        self.key, self.items, self.kind, self._part = item.block.id, (item,), "block", None
        self._grow = partial(fields, self.items)
        self.tokens, self.weight, self.estimated = item.tokens, abs(item.tokens), item.block.estimated
        self._label = label

    @cached_property
    def label(self) -> str:  # type: ignore[override]
        return self._label(self.items[0])

    @cached_property
    def opens(self) -> bool:
        return self.weight == self.items[0].block.tokens and _has_fields(self.items[0].block.text)


def _has_fields(text: str) -> bool:
    return bool(fields_of([(None, parsed(text))]))


def _group(key: Hashable, label: str, items: Sequence[BlockShare], grow: Grow) -> BreakdownNode:
    return BreakdownNode(key, _with_count(label, len(items)), items, partial(grow, items))


def _with_count(label: str, count: int) -> str:
    return f"{label} ×{count:,}" if count > 1 else label


def _kind_of(item: BlockShare) -> str:
    block = item.block.block
    return f"injected {block.name}".strip() if block.injected else KIND_GROUPS[block.kind]


def _turn_name(turn: int, items: Sequence[BlockShare]) -> str:
    question = next((item.block.text for item in items if item.block.kind == "user"), "")
    return f"turn {turn:,} {opening(question)}".strip() if turn else "before the first turn"
