"""The Breakdown view's table: a tree whose bars line up under their parents'."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ctxtui.analysis.breakdown import Accounts, BreakdownNode, Folder
from ctxtui.analysis.outline import OutlineRow
from ctxtui.analysis.sources import CAME_LATER
from ctxtui.draw import captions
from ctxtui.draw.cost.format import column_dollars
from ctxtui.draw.format import share, short
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import wordings
from ctxtui.draw.spans import Line, Span, fit, joined, width_of
from ctxtui.draw.stack import RIGHTWARD, Fill, edges, fill_of, stacked
from ctxtui.draw.text import plain
from ctxtui.subjects.words import shortened
from ctxtui.units import amount, counted

SHARE_CELLS = 7
CARRIED_CELLS = 9


class Table(NamedTuple):
    trail: Sequence[BreakdownNode]
    """From the root to the node that fills the table."""
    rows: Sequence[OutlineRow]
    accounts: Accounts
    signed: bool
    """It shows changes, not sizes."""


class ColumnWidths(NamedTuple):
    """Widths in cells. 0 leaves a column out."""

    label: int
    tokens: int
    share: int
    sent: int
    cost: int
    bar: int


def signed(tokens: int, estimated: bool = False) -> str:
    sign = "+" if tokens > 0 else "−"
    return sign + amount(abs(tokens), estimated) if tokens else "0"


def columns(table: Table, width: int) -> ColumnWidths:
    tokens = max(8, len(amount(table.trail[0].weight)) + (4 if table.signed else 3))
    shares = sent = cost = 0
    if not table.signed:
        shares = SHARE_CELLS
        cost = CARRIED_CELLS if table.accounts.priced else 0
        sent = CARRIED_CELLS if (width >= 96 or not cost) and not table.accounts.is_files else 0
    room = width - tokens - shares - sent - cost - 2
    label = min(96, max(room * 3 // 4, min(room - 6, 24)))
    return ColumnWidths(label=label, tokens=tokens, share=shares, sent=sent, cost=cost, bar=room - label)


def heading(table: Table, cells: ColumnWidths, order: str, palette: Palette) -> Line:
    def title(words: str, width: int, sorts: str = "") -> Span:
        text, colour = (f"▼{words}", palette.text) if order == sorts else (words, palette.muted)
        return Span(text.rjust(width) if width else "", colour, action="next_order")

    by = {"name": "▲name", "position": "in window order"}.get(order, "")
    return [
        Span(by.ljust(cells.label)[: cells.label], palette.text, action="next_order"),
        title("change" if table.signed else "tokens", cells.tokens, "size"),
        title("share", cells.share),
        title("sent", cells.sent, "" if cells.cost else "cost"),
        title("cost", cells.cost, "cost"),
    ]


def table_row(table: Table, row: OutlineRow, cells: ColumnWidths, palette: Palette) -> Line:
    """A row's label and figures. `row_bar` draws the rest."""
    node, root = row.node, table.trail[0]
    foreground = palette.muted if row.is_rest else palette.text
    guides = "".join("  " if last else "│ " for last in row.last[:-1])
    label = []
    if row.last:
        category = max(node.parts, key=node.parts.__getitem__, default=None)
        label.append(Span(guides + ("└ " if row.last[-1] else "├ "), palette.border))
        label.append(Span(f"{_bullet(row)} ", palette.colour(category) if category else palette.muted))
    if node.kind == "block":
        block = node.items[0].block
        label.append(Span(f"#{table.accounts.number(block.id)} {block.kind.removeprefix('tool_')} ", palette.muted))
    words, detail = _name_and_detail(node, cells.label - width_of(label))
    label += [Span(words, foreground, effect="" if row.last else "bold"), Span(detail, palette.muted)]
    carried = None if table.signed else table.accounts.of(node)
    sent = short(carried.tokens, carried.estimated) if carried else ""
    cost = column_dollars(carried.usd) if carried and carried.usd is not None else ""
    return [
        *fit(label, cells.label),
        Span((signed if table.signed else amount)(node.tokens, node.estimated).rjust(cells.tokens), foreground),
        *(
            Span(words.rjust(width), palette.muted)
            for words, width in ((share(node.tokens, root.tokens), cells.share), (sent, cells.sent), (cost, cells.cost))
            if width
        ),
        Span(" "),
    ]


def _name_and_detail(node: BreakdownNode, room: int) -> tuple[str, str]:
    """A path gives up its folders for the detail, and then the detail its last clauses."""
    name, clauses = plain(node.label), node.detail.split(", ") if node.detail else []
    spare = room - len("…/" + name.rpartition("/")[2] if "/" in name else name)
    details = ("  " + ", ".join(clauses[:kept]) for kept in range(len(clauses), 0, -1))
    detail = next((each for each in details if len(each) <= spare), "")
    return shortened(name, room - len(detail)), detail


def _bullet(row: OutlineRow) -> str:
    if row.is_rest:
        return "…"
    if row.unfolded:
        return "▾"
    return "▸" if row.node.opens else "·"


def row_bar(table: Table, row: OutlineRow, width: int, palette: Palette) -> Line:
    """A parent's bar is its children's, end to end, unless they are too many to tell apart."""
    whole, track = max(1, table.trail[-1].weight), Fill(Span("·", palette.border), palette.background)
    nodes = row.unfolded if 0 < len(row.unfolded) <= width else [row.node]
    slices = [
        ("gone" if table.signed and node.tokens < 0 else category, node.weight * weight / sum(node.parts.values()))
        for node in nodes
        for category, weight in node.parts.items()
    ]
    slices = [(category, sum(weight for _, weight in run)) for category, run in groupby(slices, lambda each: each[0])]
    # A bar starts on a whole cell, since a cell cannot be filled from the right.
    lead = max(0, min(round(row.start * width / whole), width - max(1, round(row.node.weight * width / whole))))
    heaviest = max(slices, key=lambda each: each[1], default=None)
    sizes = [(each[1] * width * 8 / whole, each is heaviest) for each in slices]
    gone = Fill(Span("▚", palette.muted), palette.muted)
    fills = [gone if category == "gone" else fill_of(category, palette) for category, _ in slices]
    ends = edges(sizes, (width - lead) * 8, palette.textured)
    return [Span(" "), *joined([*[track.cell] * lead, *stacked(fills, ends, track, width - lead, RIGHTWARD)])]


def trail_titles(table: Table, palette: Palette) -> list[Line]:
    """Where the table is in the tree, fullest wording first."""
    name = Span("Changes" if table.signed else "Breakdown", palette.text, effect="bold")
    steps = [plain(node.label).rpartition(" ×")[0] or plain(node.label) for node in table.trail[1:]]
    trails = [steps, *(["…", *steps[-kept:]] for kept in range(len(steps) - 1, 0, -1))]
    return [
        *([name, Span("".join(f" › {step}" for step in trail), palette.muted, action="leave_row")] for trail in trails),
        [name],
    ]


def about(table: Table, row: OutlineRow, palette: Palette) -> list[Line]:
    """One line on the selected row, fullest wording first."""
    node = row.node
    if node.kind == "file":
        return wordings(plain(node.items[0].block.source), palette.muted)
    if isinstance(node.key, Folder):
        return wordings(f"{plain(node.key.path)} · {node.detail}", palette.muted)
    if node.kind == "hidden" and not table.signed:
        facts = [_why_hidden(node)]
    elif node.kind == "block":
        block = node.items[0].block
        facts = [f"{captions.kind_name(block)}, {captions.life_story(block)}"]
    else:
        facts = [counted(len(node.items), "block")] if node.items else []
        facts = [f"in {facts[0]}"] if node.kind == "field" else [node.detail] if node.detail else facts
    if not (table.signed or table.accounts.is_files) and (carried := table.accounts.of(node)) and node.kind != "hidden":
        price = "" if carried.usd is None else f", {column_dollars(carried.usd)}"
        facts.append(f"as input so far, these came to {amount(carried.tokens, carried.estimated)} tokens{price}")
    return wordings([" · ".join(facts[:kept]) for kept in (2, 1)], palette.muted)


def _why_hidden(node: BreakdownNode) -> str:
    if node.tokens <= 0:
        return "The logged text counts more than the provider reported."
    is_later = node.label == CAME_LATER.name
    what = "reminders and tools that came later" if is_later else "the system prompt, tools and earlier history"
    return f"Mostly {what}{': ctxtui run shows them' if node.detail else ''}."
