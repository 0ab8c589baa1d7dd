"""Tools that are never called, and results that are too large."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from ctxtui.analysis.findings.finding import FLOOR_TOKENS, Conversation, Effect, Fault, entered, ids, share, size, total
from ctxtui.ledger.profile import BlockProfile, CallProfile, Profile
from ctxtui.policies.policy import make_step
from ctxtui.priority import giving_way
from ctxtui.subjects.tools import server_of
from ctxtui.units import amount

# With fewer replies than this and no tool called yet, the conversation has had no chance to use its tools.
REPLIES_TO_JUDGE = 3
NAMED = 4
WRITTEN_CALL = r'(?:<function=|<invoke name="|"name": ?"|Action: )([\w-]+)'
# One short task says little of which tools the next will need, unless they are too many for any task.
CALLS_TO_JUDGE, TOO_MANY_TOOLS = 10, 15

CLIP_TOKENS = 2_000
OVERSIZED_TOKENS = 4_000
# A coding agent has to read an ordinary source file whole.
AGENTS_OVERSIZED_TOKENS = 6_000
OVERSIZED_SHARE = 0.1
ALWAYS_OVERSIZED = 15_000
# A plan or a specification is of use only whole, and a range of lines as long as this is still long.
PROSE, LONG_LINE_TOKENS = (".md", ".mdx"), 100
READ_WHOLE = r"(?i)\bread\b[^.\n]{0,40}\b(?:entire|whole|fully|in full|completely)\b"
REVIEW, DIFFS = r"(?i)\breview", ("git diff", "git show", "gh pr diff")
# An agent that writes this much of a file anew has to see all of it.
REWRITTEN_SHARE = 0.5
# How an agent can keep a result short, by what the tool did.
SHORTER = {
    "read": "read long files in ranges",
    "search": "narrow searches, and ask for fewer matches",
    "run": "filter output with grep or tail",
    "poll": "filter output with grep or tail",
    "delegate": "ask subagents for short reports",
    "fetch": "save web pages to a file with curl, and search that",
}
OTHERWISE = "ask for fewer items or fields"


def shows_its_needs(profile: Profile) -> bool:
    """Whether an app's conversation is long enough to show which tools it can do without."""
    return profile.calls[-1].turn >= REPLIES_TO_JUDGE or len(profile.calls) >= CALLS_TO_JUDGE


def unused_tools(conversation: Conversation) -> Iterator[Fault]:
    profile = conversation.profile
    # A response schema is a definition too, but nothing calls it.
    defined = [each for each in conversation.of_kind["tool_definition"] if "schema" not in (each.block.part.data or ())]
    if not defined:
        return
    threads = [profile.thread, *profile.thread.children]
    called = {block.name for thread in threads for block in thread.blocks if block.kind == "tool_call"}
    if not called and sum(call.sent for call in profile.calls) < REPLIES_TO_JUDGE:
        return
    if not called:
        # An app may have the model write its calls as text, such as <function=name>.
        replies = "\n".join(block.text for block in profile.thread.blocks if block.kind == "assistant")
        called = set(re.findall(WRITTEN_CALL, replies))
    unused = sorted((block for block in defined if block.block.name not in called), key=lambda block: -block.tokens)
    in_use = {"", *map(server_of, called)}
    servers = [name for name in dict.fromkeys(server_of(block.block.name) for block in unused) if name not in in_use]
    if conversation.controls.agent:
        # Its built-in tools are not its user's to choose, and a server is on or off as a whole.
        unused = [block for block in unused if server_of(block.block.name) in servers]
    tools = list({block.block.name: block for block in reversed(unused)}.values())[::-1]
    if total(tools) < FLOOR_TOKENS[0]:
        return
    # With the last tool goes the prompt that introduces them.
    introduction = [block for block in profile.blocks if block.kind == "tool_prompt" and len(unused) == len(defined)]
    largest = ", ".join(f"{block.block.name} {amount(block.tokens, block.estimated)}" for block in tools[:NAMED])
    details = [f"No tool of these MCP servers is called: {', '.join(servers)}."] if servers else []
    title = f"{len(tools)} of {len({block.block.name for block in defined})} tools are never called"
    message = f"{len(tools)} tools that are never called take {size(tools)} in every call. Largest: {largest}."
    if len(tools) == 1:
        title = f"{tools[0].block.name} is never called"
        message = f"The tool {title}, and takes {size(tools)} in every call."
    if conversation.controls.agent:
        subject = f"MCP server {servers[0]} is" if len(servers) == 1 else f"{len(servers)} MCP servers are"
        title = f"{subject} never used"
    is_plain = total(tools) >= FLOOR_TOKENS[1] and (bool(servers) or len(tools) >= TOO_MANY_TOOLS)
    yield Fault(
        title=title,
        message=message,
        fix=conversation.controls.fix(
            app="Leave out of the request the tools that this task does not need.",
            agent=conversation.controls.turn_off(servers),
        ),
        blocks=ids(unused),
        calls=entered(unused),
        effect=Effect(dict.fromkeys(ids([*unused, *introduction]), 0)),
        steps=[conversation.step_on("off", unused)],
        is_minor=not (shows_its_needs(profile) or is_plain),
        evidence=details,
    )


def oversized_result(conversation: Conversation) -> Iterator[Fault]:
    yield from _long_results(conversation)
    if conversation.controls.agent:
        yield from _long_attachments(conversation)


def _long_attachments(conversation: Conversation) -> Iterator[Fault]:
    sources = conversation.profile.sources
    large = (block for block in conversation.own_blocks if block.tokens >= ALWAYS_OVERSIZED)
    long = [block for block in large if sources.action(block.id) == "attach" and not block.label.endswith(PROSE)]
    if not long:
        return
    worst = max(long, key=lambda block: block.tokens)
    others = f", the largest of {len(long):,} such files" if len(long) > 1 else ""
    yield Fault(
        title="A long file was attached",
        message=f"{conversation.name(worst)} was attached with {size([worst])}{others}.",
        fix="Give its path without attaching it, so that the agent reads only what it needs.",
        blocks=ids(long),
        calls=entered(long),
        effect=Effect(dict.fromkeys(ids(long), CLIP_TOKENS), estimated=True),
        evidence=[f"The saving assumes that the agent then reads {CLIP_TOKENS:,} tokens of it."],
    )


def _long_results(conversation: Conversation) -> Iterator[Fault]:
    # A provider's encrypted result has to go back as it came.
    results = (block for block in conversation.of_kind["tool_result"] if block.tokens > CLIP_TOKENS)
    long = sorted((block for block in results if not block.block.part.opaque), key=lambda block: -block.tokens)
    calls = conversation.profile.calls
    least = AGENTS_OVERSIZED_TOKENS if conversation.controls.agent else OVERSIZED_TOKENS
    chosen = list(_avoidable(conversation, long)) if conversation.controls.agent and long else long
    # The price is for clipping them all, so the largest has to be one that the fix would shorten.
    if ids(chosen[:1]) != ids(long[:1]):
        return
    if not any(block.tokens >= _oversized_from(calls[block.stays[0].first - 1], least) for block in chosen):
        return
    worst = long[0]
    name, call = conversation.name(worst), calls[worst.stays[0].first - 1]
    others = f", the largest of {len(long):,} results over {CLIP_TOKENS:,}" if len(long) > 1 else ""
    yield Fault(
        title=f"{len(long):,} long tool results" if others else "A long tool result",
        message=f"{name} returned {size([worst])}{others}.",
        fix=conversation.controls.fix(
            app=f"Have tools return at most {CLIP_TOKENS:,} tokens: filter, page or clip their output.",
            memory=f"Keep tool results under {CLIP_TOKENS:,} tokens: {_way_to_shorten(conversation, chosen)}.",
        ),
        blocks=ids(long),
        calls=entered(long),
        effect=Effect({block.id: conversation.clipped_size(block, CLIP_TOKENS) for block in long}, estimated=True),
        steps=[make_step("clip", kind="tool_result", tokens=CLIP_TOKENS)],
        evidence=[
            f"It came at call {call.number}, and was {share(worst.tokens, call)} of that prompt.",
            *([f"The {len(long):,} results take {size(long)} in all."] if others else []),
            "The saving assumes that the model can do without what is cut.",
        ],
    )


def _oversized_from(call: CallProfile, least: int) -> float:
    return min(ALWAYS_OVERSIZED, max(least, OVERSIZED_SHARE * call.prompt))


def _avoidable(conversation: Conversation, results: Sequence[BlockProfile]) -> Iterator[BlockProfile]:
    """Those that an agent could have kept short, and still have done what it was asked."""
    said: dict[int, str] = defaultdict(str)
    for block in conversation.of_kind["user"]:
        said[block.block.turn] += block.text
    sources = conversation.profile.sources
    written: Counter[str] = Counter()
    for block in giving_way(conversation.of_kind["tool_call"]):
        if sources.action(block.id) in ("edit", "write"):
            written.update(dict.fromkeys(sources.files(block.id), block.tokens))
    whole, reviews = ({turn for turn in said if re.search(words, said[turn])} for words in (READ_WHOLE, REVIEW))
    for block in giving_way(results):
        turn, files = block.block.turn, sources.files(block.id)
        if files and (turn in whole or block.tokens > LONG_LINE_TOKENS * (block.text.count("\n") + 1)):
            continue
        is_wanted = any(file.endswith(PROSE) or PurePosixPath(file).name in said[turn] for file in files)
        is_rewritten = any(written[file] >= REWRITTEN_SHARE * block.tokens for file in files)
        if not (is_wanted or is_rewritten) and not (turn in reviews and sources.of(block.id).name in DIFFS):
            yield block


def _way_to_shorten(conversation: Conversation, long: Sequence[BlockProfile]) -> str:
    """The one that would take off most, and the files, commands or tools that need it most."""
    sources = conversation.profile.sources
    excess: dict[str, Counter[str]] = defaultdict(Counter)
    for block in long:
        kind, name = sources.of(block.id)
        way = SHORTER.get("delegate" if kind == "subagent" else sources.action(block.id), OTHERWISE)
        # A file outside the project or in a hidden folder, such as a log in /tmp, will not be there for the next task.
        is_lasting = kind in ("command", "tool", "mcp") or (kind == "file" and not name.startswith(("/", "~", ".")))
        excess[way][PurePosixPath(name).name if is_lasting else ""] += block.tokens - CLIP_TOKENS
    way = max(excess, key=lambda way: excess[way].total())
    names = [f"`{name}`" for name, _ in excess[way].most_common(2) if name]
    return f"{way}, above all for {' and '.join(names)}" if names else way
