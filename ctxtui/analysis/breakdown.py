"""A prompt as a tree, by source, folder, category, tool, turn, block and JSON field. Children are built lazily."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from os.path import commonprefix
from typing import Any, Literal, NamedTuple

from ctxtui.analysis.diff import Changes
from ctxtui.analysis.json_sizes import field_sizes, fields_of, parsed
from ctxtui.analysis.sources import detail, hidden_totals, tokens_sent
from ctxtui.ledger.call_window import BAR_ORDER, CallWindow
from ctxtui.ledger.profile import BlockProfile, Category, Profile, cached_on_profile
from ctxtui.ledger.sizes import apportion
from ctxtui.priority import giving_way
from ctxtui.subjects.subject import Subject
from ctxtui.subjects.words import opening
from ctxtui.transcript import TOOL_KINDS
from ctxtui.units import counted

Grouping = Literal["source", "category", "tool", "turn", "field"]
GROUPINGS: tuple[Grouping, ...] = ("source", "category", "tool", "turn", "field")

PART_NAMES: dict[Category, str] = {
    "hidden": "not in the log", "system": "system", "tools": "tool definitions", "history": "history",
    "documents": "documents", "tool_results": "tool results", "message": "latest message",
}  # fmt: skip
TOOL_SIDES = {"tool_definition": "definitions", "tool_call": "calls", "tool_result": "results"}
LABEL_CHARACTERS = 80


class BlockShare(NamedTuple):
    block: BlockProfile
    tokens: int
    """Its size, or in a tree of changes what it added to the prompt."""
    part: Category


class Folder(NamedTuple):
    """The key of a folder's row."""

    path: str


class BreakdownNode:
    """A row of the breakdown: a group of blocks, a block or a JSON field. `grow` builds its children."""

    carried: "Carried | None" = None
    """The cached result of `Accounts.of`."""
    detail = ""
    """Of a source: what was done with it."""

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
        kind: Literal["root", "group", "block", "file", "field", "hidden", "framing"] = "group",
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
        self._sent, self.number = tokens_sent(profile), profile.sized.number
        self.is_files = profile.source.is_files
        """Files are sent once, so what they sent is their size."""
        paid = sum(bill.input_usd for bill in billed or () if bill.due)
        self._in_no_block = Carried(
            sum(call.hidden for call in profile.calls),
            None if self._costs is None else max(0.0, paid - sum(self._costs)),
            any(call.parts_estimated for call in profile.calls),
        )

    @property
    def priced(self) -> bool:
        return self._costs is not None

    def of(self, node: BreakdownNode) -> Carried | None:
        if node.carried is None and node.items:
            ids = [item.block.id for item in node.items]
            portion = node.weight / max(1, sum(item.block.tokens for item in node.items)) if node.kind == "field" else 1
            usd = None if self._costs is None else portion * sum(map(self._costs.__getitem__, ids))
            sent, estimated = round(portion * sum(map(self._sent.__getitem__, ids))), node.estimated
            if node.kind == "root":
                usd = None if usd is None else usd + (self._in_no_block.usd or 0)
                sent, estimated = sent + self._in_no_block.tokens, self._in_no_block.estimated
            node.carried = Carried(sent, usd, estimated)
        return node.carried


@cached_on_profile
def accounts(profile: Profile) -> Accounts:
    return Accounts(profile)


def groupings_of(profile: Profile) -> Sequence[Grouping]:
    """Files have no tools, and are turns only to a policy."""
    return ("source", "category", "field") if profile.source.is_files else GROUPINGS


def prompt_tree(call: CallWindow, grouping: Grouping) -> BreakdownNode:
    """The root's children sum to the prompt."""
    builder = _TreeBuilder(call.profile)
    items = [BlockShare(block, block.tokens, call.category_of(block.block)) for block in call.blocks]
    children = [*_not_in_the_log(call), *builder.grouped(items, grouping)]
    if framing := call.entry.framing:
        children.append(BreakdownNode("framing", "the reply's opening", tokens=framing, part="message", kind="framing"))
    root = BreakdownNode("", "prompt", items, lambda: children, tokens=call.prompt, kind="root")
    if call.profile.source.is_files and len(children) == 1 and isinstance(children[0].key, Folder):
        root.label, children = children[0].label, children[0].children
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
    estimated = before.parts_estimated or after.parts_estimated
    children = [_hidden(PART_NAMES["hidden"], changes.hidden, estimated)] if changes.hidden else []
    children += [_group(verb, verb, some, partial(builder.grouped, grouping=grouping)) for verb, some in items.items()]
    if changes.recounted:
        children.append(BreakdownNode("framing", "framing", tokens=changes.recounted, part="message", kind="framing"))
    every = [item for some in items.values() for item in some]
    root = BreakdownNode("", f"call {before.number:,} → {after.number:,}", every, lambda: children, kind="root")
    root.tokens, root.weight = changes.tokens, sum(child.weight for child in children)
    root.estimated = "estimated" in (before.quality, after.quality)
    return root


def _not_in_the_log(call: CallWindow) -> list[BreakdownNode]:
    if call.parts["hidden"] < 0:
        unbilled = _hidden("logged, but not billed", call.parts["hidden"], call.parts_estimated)
        unbilled.weight = 0
        return [unbilled]
    nodes = []
    for total in hidden_totals(call.profile, call.number):
        node = _hidden(total.name, total.tokens, call.parts_estimated)
        node.carried, node.detail = Carried(total.sent, total.usd, total.estimated), total.detail
        nodes.append(node)
    return nodes


def _hidden(name: str, tokens: int, estimated: bool) -> BreakdownNode:
    return BreakdownNode(name, name, tokens=tokens, part="hidden", estimated=estimated, kind="hidden")


def _groups(items: Sequence[BlockShare], key_of: Callable[[BlockShare], Any]) -> dict[Any, list[BlockShare]]:
    groups: dict[Any, list[BlockShare]] = {}
    for item in giving_way(items):
        groups.setdefault(key_of(item), []).append(item)
    return groups


Grow = Callable[[Sequence[BlockShare]], list[BreakdownNode]]


class _TreeBuilder:
    def __init__(self, profile: Profile) -> None:
        self._sources, self._tokenizer = profile.sources, profile.counter.count.tokenizer
        self._is_files = profile.source.is_files

    def grouped(self, items: Sequence[BlockShare], grouping: Grouping) -> list[BreakdownNode]:
        if grouping == "source":
            return self._by_source(items)
        if grouping == "turn":
            turns = _groups(items, lambda item: 0 if item.block.block.standing else item.block.block.turn)
            return [_group(turn, _turn_name(turn, some), some, self._blocks) for turn, some in turns.items()]
        if grouping == "category":
            parts = _groups(items, lambda item: item.part)
            return [_group(part, PART_NAMES[part], parts[part], self._within) for part in BAR_ORDER if part in parts]
        if grouping == "tool":
            sides = _groups(items, lambda item: item.block.kind in TOOL_KINDS)
            nodes = self._tools(sides.get(True, ()))
        else:
            sides = _groups(items, lambda item: item.block.kind != "tool_definition" and _has_fields(item.block.text))
            holders = _groups(sides.get(True, ()), self._json_holder).items()
            nodes = [_group(name, name, some, self._fields) for name, some in holders]
        if False in sides:
            nodes.append(_group(None, "everything else", sides[False], self._by_source))
        return nodes

    def _json_holder(self, item: BlockShare) -> str:
        block = item.block
        if block.kind not in TOOL_KINDS:
            return self._sources.of(block.id).heading
        return f"{block.tool or 'tool'} {'arguments' if block.kind == 'tool_call' else 'results'}"

    def _by_source(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        nodes = []
        if self._is_files:
            sides = _groups(items, lambda item: self._sources.of(item.block.id).kind == "file")
            nodes, items = self._in_folder("", sides.get(True, ())), sides.get(False, ())
        for subject, some in _groups(items, lambda item: self._sources.of(item.block.id)).items():
            node = BreakdownNode(subject, subject.heading, some, partial(self._blocks, some))
            node.detail = "" if self._is_files else detail(self._sources, (item.block for item in some))
            nodes.append(node)
        return nodes

    def _in_folder(self, folder: str, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        """The files and folders in `folder`, which is empty or ends in a slash. A lone child shares its row."""

        def path_of(item: BlockShare) -> str:
            return self._sources.of(item.block.id).name

        nodes: list[BreakdownNode] = []
        for some in _groups(items, lambda item: path_of(item)[len(folder) :].partition("/")[:2]).values():
            paths = list(set(map(path_of, some)))
            if len(paths) > 1:
                shared = commonprefix(paths).rpartition("/")[0] + "/"  # noqa: RUF071
                node = BreakdownNode(
                    Folder(shared), shared[len(folder) :], some, partial(self._in_folder, shared, some)
                )
                node.detail = counted(len(paths), "file")
            elif len(some) > 1:
                node = _group(paths[0], paths[0][len(folder) :], some, self._blocks)
                node.kind = "file"
            else:
                node = _BlockNode(some[0], self._fields)
                node.label, node.kind = paths[0][len(folder) :], "file"
            nodes.append(node)
        return nodes

    def _within(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        """The children of one category's row."""
        sources = self._by_source(items)
        return sources if len(sources) > 1 or items[0].block.kind == "tool_result" else self._blocks(items)

    def _tools(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        """A row for each tool, with those of an MCP server under one row."""

        def server(item: BlockShare) -> Subject | None:
            subject = self._sources.of(item.block.id)
            return subject if subject.kind == "mcp" else None

        servers = _groups(items, server)
        nodes = self._by_tool(servers.pop(None, ()))
        return nodes + [_group(each, each.heading, some, self._by_tool) for each, some in servers.items()]

    def _by_tool(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        tools = _groups(items, lambda item: item.block.tool or "unnamed tool").items()
        return [_group(name, name.split("__", 2)[-1], some, self._by_side) for name, some in tools]

    def _by_side(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        sides = _groups(items, lambda item: item.block.kind).items()
        return [_group(kind, TOOL_SIDES[kind], some, self._blocks) for kind, some in sides]

    def _blocks(self, items: Sequence[BlockShare]) -> list[BreakdownNode]:
        return [_BlockNode(item, self._fields) for item in items]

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

    def __init__(self, item: BlockShare, fields: Grow) -> None:
        self.key, self.items, self.kind, self._part = item.block.id, (item,), "block", None
        self._grow = partial(fields, self.items)
        self.tokens, self.weight, self.estimated = item.tokens, abs(item.tokens), item.block.estimated

    @cached_property
    def label(self) -> str:  # type: ignore[override]
        return self.items[0].block.label

    @cached_property
    def opens(self) -> bool:
        return self.weight == self.items[0].block.tokens and _has_fields(self.items[0].block.text)


def _has_fields(text: str) -> bool:
    return bool(fields_of([(None, parsed(text))]))


def _group(key: Hashable, label: str, items: Sequence[BlockShare], grow: Grow) -> BreakdownNode:
    return BreakdownNode(key, _with_count(label, len(items)), items, partial(grow, items))


def _with_count(label: str, count: int) -> str:
    return f"{label} ×{count:,}" if count > 1 else label


def _turn_name(turn: int, items: Sequence[BlockShare]) -> str:
    question = next((item.block.label for item in items if item.block.kind == "user"), "")
    return f"turn {turn:,} {opening(question)}".strip() if turn else "before the first turn"
