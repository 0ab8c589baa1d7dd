"""A profile with its sizes and shapes, and none of its words. What shows it then has nothing to leak."""

import re
from copy import copy

from ctxtui.ledger.profile import Profile
from ctxtui.models.catalogue.lookup import catalogue, logged_model
from ctxtui.models.tokenizers.builtin import NAMES
from ctxtui.policies.policy import Policy, PolicyStep, parse_policy
from ctxtui.transcript import Block, Note, Subagent

NAME = "transcript"
MASK = bytes(byte if byte in b" \n" else ord("x") for byte in range(256))
TOOL_KINDS = ("tool_definition", "tool_call", "tool_result")


def blanked(text: str) -> str:
    return text.encode("ascii", "replace").translate(MASK).decode()


def redacted(profile: Profile) -> Profile:
    tools: dict[str, str] = {}

    def hide(block: Block) -> Block:
        name = ""
        if block.kind in TOOL_KINDS and block.name:
            name = tools.setdefault(block.name, f"tool{len(tools) + 1}")
        return block._replace(text=blanked(block.text), name=name)

    shown, thread = copy(profile), profile.thread
    vars(shown).pop("blocks", None)
    blocks = [hide(block) for block in profile.sized.blocks]
    subagents = [Subagent(f"subagent {number}", *agent[1:]) for number, agent in enumerate(thread.subagents, 1)]
    names = {name: _public(name) for name in {thread.model, *(call.model for call in thread.calls)} if name}
    calls = [call._replace(model=names.get(call.model or "")) for call in thread.calls]
    shown.thread = thread._replace(
        blocks=blocks[: len(thread.blocks)],
        calls=calls,
        model=names.get(thread.model or ""),
        title="",
        subagents=subagents,
    )
    entries = [
        entry._replace(call=entry.call._replace(model=call.model))
        for entry, call in zip(profile.sized.entries, calls, strict=True)
    ]
    shown.sized = profile.sized._replace(blocks=blocks, entries=entries)
    shown.calls = [call._replace(entry=entry) for call, entry in zip(profile.calls, entries, strict=True)]
    shown.source = profile.source._replace(name=NAME)
    shown.model = profile.model._replace(name=_public(profile.model.name), notes=())
    if profile.tokenizer not in NAMES and not profile.counter.hosted:
        shown.tokenizer = "its own"
    shown.policy = profile.policy and public_policy(parse_policy(profile.policy))
    shown.remarks = [_public_note(note) for note in profile.remarks if note.kind != "assumption"]
    shown.cache = {}
    return shown


def public_policy(policy: Policy) -> str:
    """Its steps and figures, without its texts, patterns and file names."""
    return ",".join(map(_public_step, policy.steps))


def _public_step(step: PolicyStep) -> str:
    if step.is_file:
        return "policy file"
    has_words = step.name == "replace" or re.search("text|pattern|matching", step.text)
    only_figures = re.fullmatch(r"[\w.-]+(:(\w+=)?[\d+%k]+)*", step.text)
    return step.text if only_figures and not has_words else step.name


def _public_note(note: Note) -> Note:
    if note.kind == "limits":
        return note
    skipped = re.match(r"line \d+ skipped", note.text)
    return note._replace(text=skipped[0] if skipped else "a warning")


def _public(name: str) -> str:
    """A fine-tune's id or a model's path can say as much as any text."""
    known = logged_model(name).name
    return known if known in catalogue() else "a model"
