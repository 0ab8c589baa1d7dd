"""What each source takes: its tokens, how many it sent over all calls, and what sending them cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxtui.analysis.cost.bill import Amounts, Bill
from ctxtui.analysis.cost.money import bills, block_costs, due_amounts
from ctxtui.ledger.profile import BlockProfile, Profile, cached_on_profile
from ctxtui.priority import giving_way
from ctxtui.subjects.sources import Sources
from ctxtui.subjects.subject import Subject

FROM_THE_START = Subject("hidden", "not in the log, from the start")
CAME_LATER = Subject("hidden", "not in the log, added later")
NOUNS_OF_ACTIONS = {
    "read": "read", "edit": "edit", "write": "write", "run": "run", "search": "search", "fetch": "fetch",
    "delegate": "run", "attach": "attachment", "": "call",
}  # fmt: skip
PLURALS = {"search": "searches", "fetch": "fetches"}
NOUNS_OF_KINDS = {"tool_definition": "tool", "document": "passage"}


class SourceTotal(NamedTuple):
    kind: str
    name: str
    blocks: Sequence[int]
    tokens: int
    """The sum of its blocks. What is not in the log has no blocks, and gives the most that it came to."""
    sent: int
    """Its tokens times the calls that held them."""
    usd: float | None
    """What sending them cost, cache included. What the model was paid to write them is not in it."""
    estimated: bool
    detail: str
    """As in "9 reads, 7 edits" or "21 runs, 8 timed out". It can be empty."""

    @property
    def heading(self) -> str:
        """The name to show: "MCP server github" where `name` is "github"."""
        return Subject(self.kind, self.name).heading


@cached_on_profile
def source_totals(profile: Profile, call: int | None = None) -> list[SourceTotal]:
    """Largest first: of all that any call held, or of what one holds. `sent` and `usd` cover every call either way."""
    sources, costs, sent = profile.sources, block_costs(profile), tokens_sent(profile)
    tokens, estimated = profile.sized.tokens, profile.sized.estimated
    held = [block for block in profile.blocks if block.stays] if call is None else profile.window(call)
    groups: defaultdict[Subject, list[BlockProfile]] = defaultdict(list)
    for block in giving_way(held):
        groups[sources.about(block.id).subject].append(block)
    totals = hidden_totals(profile, call)
    has_copies = call is None and any(block.origin is not None for block in profile.sized.blocks)
    for subject, blocks in giving_way(groups.items()):
        once = _without_copies(sources, blocks) if has_copies else blocks
        ids, ids_once = [block.id for block in blocks], [block.id for block in once]
        total = SourceTotal(
            *subject,
            blocks=ids_once,
            tokens=sum(map(tokens.__getitem__, ids_once)),
            sent=sum(map(sent.__getitem__, ids)),
            usd=None if costs is None else sum(map(costs.__getitem__, ids)),
            estimated=any(map(estimated.__getitem__, ids_once)),
            detail="" if profile.source.is_files else detail(sources, once),
        )
        totals.append(total)
    return sorted((total for total in totals if total.tokens), key=lambda total: -total.tokens)


@cached_on_profile
def tokens_sent(profile: Profile) -> Sequence[int]:
    """By block id: its tokens times the calls that held it."""
    sent = [0] * len(profile.blocks)
    for block in giving_way(profile.blocks):
        for first, last, _ in block.stays:
            sent[block.id] += block.tokens * (last - first + 1)
    return sent


def hidden_totals(profile: Profile, call: int | None = None) -> list[SourceTotal]:
    """What is not in the log: as much as the first reported call had, and what came on top of that."""
    totals = _hidden_totals(profile)
    if call is not None:
        hidden = profile.calls[call - 1].hidden
        first = min(hidden, totals[0].tokens)
        totals = [totals[0]._replace(tokens=first), totals[1]._replace(tokens=hidden - first)]
    return [total for total in totals if total.tokens]


def detail(sources: Sources, blocks: Iterable[BlockProfile]) -> str:
    """What was done with a source, and how much of that went wrong."""
    nouns: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    seen = set()
    for block in giving_way(blocks):
        kind, (_, action, tool, _, _) = block.block.kind, sources.about(block.id)
        if kind == "tool_definition" or not (action or tool):
            if kind in NOUNS_OF_KINDS:
                nouns[NOUNS_OF_KINDS[kind]] += 1
        elif (call := sources.call_of(block.id)) is None or call not in seen:
            seen.add(call)
            outcomes[sources.outcome(block.id)] += 1
            if action in NOUNS_OF_ACTIONS:
                nouns[NOUNS_OF_ACTIONS[action]] += 1
    failures = [f"{count:,} {outcome}" for outcome, count in outcomes.most_common() if outcome]
    # That a command was run once, or a tool called once, goes without saying.
    if nouns.total() == 1 and not failures and nouns.keys().isdisjoint(("read", "edit", "write", "attachment")):
        return ""
    done = [f"{count:,} {noun if count == 1 else PLURALS.get(noun, f'{noun}s')}" for noun, count in nouns.most_common()]
    return ", ".join([*done, *failures])


def _without_copies(sources: Sources, blocks: Sequence[BlockProfile]) -> list[BlockProfile]:
    """Of a block and its clipped or cleared copies, the one that came first."""
    first: dict[int, BlockProfile] = {}
    for block in blocks:
        first.setdefault(block.id if block.block.origin is None else sources.original(block.id), block)
    return list(first.values())


@cached_on_profile
def _hidden_totals(profile: Profile) -> list[SourceTotal]:
    calls, billed = profile.calls, bills(profile)
    start = next((call.hidden for call in calls if call.usage), 0)
    whole = [call.hidden for call in calls]
    first = [min(start, tokens) for tokens in whole]
    later = [tokens - some for tokens, some in zip(whole, first, strict=True)]
    first_usd = later_usd = None
    if billed is not None:
        first_usd = sum(map(_opening_usd, billed, due_amounts(profile), first))
        later_usd = sum(map(_opening_usd, billed, due_amounts(profile), whole)) - first_usd
    estimated = any(call.parts_estimated for call in calls)
    # A capture has every request whole, so what it lacks the server has added.
    hint = "" if profile.source.format == "capture" else "see ctxtui run"
    return [
        SourceTotal(*FROM_THE_START, (), start, sum(first), first_usd, estimated, hint),
        SourceTotal(*CAME_LATER, (), max(later), sum(later), later_usd, estimated, hint),
    ]


def _opening_usd(bill: Bill, amounts: Amounts, tokens: int) -> float:
    """What a prompt's first tokens cost. They are the ones that a cache serves."""
    if not tokens or not bill.due:
        return 0.0
    read_usd, write_usd, plain_usd, _, _ = amounts
    cached = min(tokens, bill.cache_read)
    uncached_price = (write_usd + plain_usd) / max(1, bill.prompt - bill.cache_read)
    return cached * read_usd / max(1, bill.cache_read) + (tokens - cached) * uncached_price
