"""Fields of tools' results that the conversation never used."""

import re
from collections.abc import Iterator, Sequence

from ctxtui.analysis.findings.finding import FLOOR_TOKENS, Conversation, Effect, Fault, any_estimated, entered, total
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.policies.policy import make_step
from ctxtui.priority import giving_way
from ctxtui.units import amount, counted

JSON_START = re.compile(r'(?:\A\s*"?|\n|: )[\[{]\s*[\[{"\\]')
# Only the whole conversation can show that a field never came back, and a report must not wait for that in vain. So
# a longer one is read only if a sample promises a saving: 1% of it for each of these lengths, and at most 10%.
SHORT_TOKENS, MOST_PERCENT = 100_000, 10
SAMPLE_TOKENS = 6_000
BLOCKS_BEFORE, BLOCKS_AFTER = 3, 40
# Below this share of its results, a tool's unused fields are not worth a change to it.
LEAST_SHARE = 0.1
NAMED_CHARACTERS = 65
NAMED_TOOLS = 3


def unused_fields(conversation: Conversation) -> Iterator[Fault]:
    profile = conversation.profile
    results = [
        block for block in giving_way(conversation.of_kind["tool_result"]) if JSON_START.search(block.text, 0, 220)
    ]
    results = [block for block in giving_way(results) if _may_have_schema(profile, block.id)]
    if total(results) < conversation.floor or not _is_worth_learning(profile, results):
        return
    from ctxtui.analysis.density import compact_sizes, schemas
    from ctxtui.fields.paths import path_text

    learned = schemas(profile)
    sizes = compact_sizes(profile, learned)
    wasted = {tool: sum(profile.blocks[id].tokens - size for id, size in own.items()) for tool, own in sizes.items()}
    tools = [schema for schema in learned.values() if wasted[schema.tool] > 0 and schema.unused_share >= LEAST_SHARE]
    if not tools:
        return
    tools.sort(key=lambda schema: -wasted[schema.tool])
    worst = tools[0]
    blocks = [profile.blocks[id] for schema in tools for id in sizes[schema.tool]]
    estimated = any_estimated(blocks)
    unused, kept = len(worst.fields) - len(worst.kept), ", ".join(map(path_text, worst.kept))
    if len(kept) > NAMED_CHARACTERS:
        kept = f"the other {len(worst.kept):,}"
    evidence = [
        f"{schema.tool}: {len(schema.fields) - len(schema.kept):,} of {len(schema.fields):,} fields unused in "
        f"{counted(len(schema.results), 'result')}. It wastes {amount(wasted[schema.tool], estimated)} tokens."
        for schema in tools[:NAMED_TOOLS]
    ]
    source, app = profile.sources.of(blocks[0].id), f"Return only {kept}. ctxtui fields exports the list."
    agent = f"If the server {source.name} is yours: {app}" if source.kind == "mcp" else ""
    memory = f"Pipe `{worst.tool}` through jq, for only the fields that you need." if source.kind == "command" else ""
    yield Fault(
        title=f"{counted(unused, 'unused field')} in {worst.tool.rpartition('__')[2]}",
        message=f"Of the {len(worst.fields):,} fields that {worst.tool} returns, {unused:,} never came back.",
        fix=conversation.controls.fix(app=app, agent=agent, memory=memory),
        blocks=[block.id for block in blocks],
        calls=entered(blocks),
        effect=Effect({id: size for own in sizes.values() for id, size in own.items()}, estimated=estimated),
        steps=[make_step("keep-fields")],
        # So little of one conversation does not show what other tasks need.
        is_minor=sum(wasted.values()) < FLOOR_TOKENS[1],
        is_needless_text=True,
        evidence=[*evidence, "Use is inferred: a model can rely on a field without repeating it."],
    )


def _may_have_schema(profile: Profile, id: int) -> bool:
    """A quick test, so that files and most commands' output load no learner."""
    if profile.sources.action(id) != "run":
        return profile.sources.action(id) != "read"
    from ctxtui.fields.commands import PROGRAMS

    return profile.sources.of(id).name.partition(" ")[0] in PROGRAMS


def _is_worth_learning(profile: Profile, results: Sequence[BlockProfile]) -> bool:
    length = sum(profile.sized.tokens[: len(profile.thread.blocks)])
    if length <= SHORT_TOKENS:
        return True
    needed = length * min(length / SHORT_TOKENS, MOST_PERCENT) / 100
    if total(results) < needed:
        return False
    by_tool: dict[str, list[BlockProfile]] = {}
    for block in results:
        by_tool.setdefault(profile.sources.tool(block.id), []).append(block)
    largest = sorted(by_tool.values(), key=total, reverse=True)[:NAMED_TOOLS]
    saving, unsampled = 0.0, sum(map(total, largest))
    for own in largest:
        if saving >= needed or saving + unsampled < needed:
            break
        saving += total(own) * _unused_share(profile, own)
        unsampled -= total(own)
    return saving >= needed


def _unused_share(profile: Profile, results: Sequence[BlockProfile]) -> float:
    """Of the first results' text, judged by the blocks just around each."""
    from ctxtui.fields.learning import learn

    blocks, tokens = profile.thread.blocks, profile.sized.tokens
    sample: set[int] = set()
    for id in (profile.recorded_id(block.id) for block in results):
        around = blocks[max(0, id - BLOCKS_BEFORE) : id + BLOCKS_AFTER]
        sample |= {id, *(block.id for block in around if block.kind not in ("tool_result", "document"))}
        if sum(tokens[each] for each in sample) >= SAMPLE_TOKENS:
            break
    opening = [block if block.id in sample else block._replace(text="") for block in blocks[: max(sample) + 1]]
    return max((schema.unused_share for schema in learn([opening]).values()), default=0)
