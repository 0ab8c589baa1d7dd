"""Findings as rows: the list, and one finding in full."""

from collections.abc import Sequence

from ctxtui.analysis.findings import Finding, rules_for
from ctxtui.draw import captions
from ctxtui.draw.controls import pointer
from ctxtui.draw.format import runs, short
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import bold
from ctxtui.draw.scale import Scale
from ctxtui.draw.spans import Line, Span, joined, pad, spread
from ctxtui.draw.stack import fill_of
from ctxtui.draw.text import plain
from ctxtui.draw.wrap import wrapped
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import Profile
from ctxtui.units import amount, dollars

HEADING_CELLS = 8
SMALLEST_COST_USD = 0.005


def worth(finding: Finding, palette: Palette, *, brief: bool = False) -> Span:
    """What a fix saves or costs over the whole conversation or, with neither, where the harm was done."""
    figure = saving(finding.saves_usd, finding.saves_sent, finding.estimated, palette, brief=brief)
    return figure or Span(f"call {finding.call:,}", palette.documents)


def saving(usd: float | None, sent: int, estimated: bool, palette: Palette, *, brief: bool = False) -> Span | None:
    saves = "" if brief else "saves "
    if usd and usd > 0:
        return Span(saves + dollars(usd, estimated=True), palette.reply)
    if usd and usd <= -SMALLEST_COST_USD:
        return Span(f"costs {dollars(-usd, estimated=True)}", palette.documents)
    if usd is None and sent > 0:
        return Span(f"{saves}{short(sent, estimated)} tokens", palette.reply)
    return None


def where(finding: Finding) -> str:
    return f"{'calls' if len(finding.calls) > 1 else 'call'} {runs(list(finding.calls))}"


def all_clear(profile: Profile) -> str:
    *others, last = (rule.looks_for for rule in rules_for(profile).values())
    return f"No findings. Checked: {', '.join(others)} and {last}."


def finding_row(finding: Finding, chosen: bool, width: int, palette: Palette) -> Line:
    figure = worth(finding, palette)
    title = [Span(pointer(chosen, palette), palette.text), Span(plain(finding.title))]
    at = Span(f"  {where(finding)}" if figure.text != where(finding) else "", palette.muted)
    return spread([*title, at], [figure], width)


def warning_row(warning: str, chosen: bool, width: int, palette: Palette) -> Line:
    return spread([Span(pointer(chosen, palette)), Span(plain(warning))], [Span("not read", palette.overflow)], width)


def labelled(heading: str, text: str, width: int, colour: str, palette: Palette, action: str = "") -> list[Line]:
    rows = wrapped(plain(text), width - HEADING_CELLS)
    return [
        [Span(pad("" if index else heading, HEADING_CELLS), palette.muted), Span(row, colour, action=action)]
        for index, row in enumerate(rows)
    ]


def explanation(finding: Finding, width: int, height: int, palette: Palette) -> list[Line]:
    """A finding in full. If there are too few rows, the evidence is cut before the message or the fix."""
    message = [[bold(row, palette.text)] for row in wrapped(plain(finding.message), width)]
    evidence = [
        row
        for index, words in enumerate(finding.evidence)
        for row in labelled("" if index else "Why", words, width, palette.text, palette)
    ]
    if finding.saves:
        off = f"{amount(finding.saves, finding.estimated)} tokens from call {finding.call:,}"
        if finding.saves_sent > finding.saves:
            off += f", and {amount(finding.saves_sent, finding.estimated)} from all calls together"
        evidence += labelled("Cuts", off, width, palette.text, palette)
    fix = labelled("Fix", finding.fix, width, palette.reply, palette)
    preview = []
    if finding.policy and palette.interactive:
        key = Span("f", palette.text, effect="bold", action="preview_fix")
        words = Span(f" previews -p {plain(finding.policy)}", palette.muted, action="preview_fix")
        preview = [[Span(" " * HEADING_CELLS), key, words]]
    return [*message, *evidence[: max(0, height - len(message) - len(fix) - len(preview))], *fix, *preview][:height]


def block_row(call: CallWindow, id: int, width: int, palette: Palette) -> Line:
    block, sized = call.profile.blocks[id], call.profile.sized
    category, held = call.category_of(block.block), id in call.held
    colour = palette.colour(category) if held else palette.muted
    when = "not held"
    if held:
        when = f"since call {block.entered}"
    elif block.left:
        when = f"left at call {block.left}"
    left = [
        Span(fill_of(category, palette).cell.text if held else "✕", colour),
        Span(f" {sized.number(id):>{len(str(sized.block_count))}} ", palette.muted),
        Span(pad(captions.kind_name(block), 12), colour),
    ]
    right = [Span(amount(block.tokens, block.estimated)), Span(f"  {when:17}" if width >= 70 else "", palette.muted)]
    return spread([*left, Span(captions.label_of(block))], right, width)


def marks(call: CallWindow, ids: Sequence[int], scale: Scale, palette: Palette) -> Line:
    """Underlines these blocks on the bar."""
    cells = [Span(" ")] * scale.width
    mark = Span("▔", palette.text)
    for id in ids:
        if extent := call.extent(id):
            first = min(int(scale.cells(extent.start)), scale.width - 1)
            last = min(max(first + 1, round(scale.cells(extent.end))), scale.width)
            cells[first:last] = [mark] * (last - first)
    return joined(cells)
