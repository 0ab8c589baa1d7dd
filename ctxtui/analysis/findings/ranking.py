"""Which faults are worth a finding, and in what order."""

from collections import Counter
from collections.abc import Iterable

from ctxtui.analysis.cost.money import bills, main_thread_usd
from ctxtui.analysis.findings.finding import Effect, Fault, Finding, floor_of
from ctxtui.analysis.findings.pricing import tokens_saved, usd_saved
from ctxtui.ledger.profile import Profile, cached_on_profile
from ctxtui.policies.policy import parse_policy, policy_of
from ctxtui.subjects.words import opening
from ctxtui.units import dollars

TITLE_CHARACTERS = 44
# A fix that saves less than this share of the bill, or with no price of the tokens sent, is a trifle.
TRIFLE = 0.01
# What happened once in an agent's long work is no habit to change, unless it cost this share.
TRIFLE_ONCE = 0.02
# A token written to a cache costs up to this many that are read. So a very small fix needs no price to be a trifle.
DEAREST_TOKEN = 20
# A fix says nothing new where a larger one frees this share of its tokens.
ECHO_SHARE = 0.6
# A longer conversation takes too long to replay for a finding.
REPLAYED_BLOCKS = 5_000


class WeighedFault:
    """A fault and what its fix saves. A profile caches these, so they do not refer to it."""

    def __init__(self, rule: str, fault: Fault, profile: Profile) -> None:
        self.rule, self.fault, self.effect = rule, fault, fault.effect or Effect()
        self.saved = tokens_saved(profile, self.effect)
        """For each call, the tokens that the fix takes off it."""
        skipped = sum(profile.calls[number - 1].prompt - self.saved[number - 1] for number in self.effect.skipped)
        self.sent = sum(self.saved) + skipped
        self._priced: list[float | None] = []

    def usd(self, profile: Profile) -> float | None:
        """Worked out when first needed, since it takes a pass over the calls."""
        if not self._priced:
            usd = self._price(profile)
            self._priced.append(None if usd is None else round(usd, 8) + 0.0)
        return self._priced[0]

    def _price(self, profile: Profile) -> float | None:
        # No effect says what a step does when it chooses its own blocks, or when others run after it.
        is_stated = self.fault.effect is not None and not self.effect.trimmed
        # Nor does it say how a summary changes a rewind, or a cut that only the bill shows.
        meets_cut = self.effect.summary and any(
            entry.is_cut_inferred or "rewound" in entry.losses for entry in profile.sized.entries
        )
        needs_replay = profile.policy or not is_stated or meets_cut
        if needs_replay and (policy := _policy(profile, self.fault)) and bills(profile):
            if profile.under_policy and profile.sized.block_count <= REPLAYED_BLOCKS:
                return main_thread_usd(profile) - _replayed_bill(profile, policy)
            if not is_stated:
                return None
        return usd_saved(profile, self.effect)


def reported(profile: Profile, faults: Iterable[WeighedFault], number: int | None = None) -> list[WeighedFault]:
    """The faults that are findings of the conversation, or of one call."""
    if number is None:
        kept = [each for each in faults if not each.fault.is_minor and _is_worthwhile(profile, each)]
        kept = _without_echoes(profile, kept)
    else:
        kept = [each for each in faults if _bears_on(profile, each, number)]
    # What costs more than it saves is offered only against a harm.
    return [each for each in kept if each.fault.harm or (each.usd(profile) or 0) >= 0]


def ranked(
    profile: Profile, faults: Iterable[WeighedFault], number: int | None = None, most: int | None = None
) -> list[Finding]:
    """Their findings, or the first `most`: the worst harm first, then the largest saving."""
    kept = reported(profile, faults, number)
    # A price may take a replay, so those that their harm alone rules out are not priced.
    harms = sorted((each.fault.harm for each in kept), reverse=True)[:most]
    kept = [each for each in kept if each.fault.harm in harms]
    kept.sort(key=lambda each: (-each.fault.harm, -(each.usd(profile) or 0), -each.sent))
    return [_finding(profile, each, number) for each in kept[:most]]


def _without_echoes(profile: Profile, faults: list[WeighedFault]) -> list[WeighedFault]:
    """Two rules can see one waste, as when a repeated passage is also repeated lines."""
    freed: Counter[int] = Counter()
    echoes = []
    for each in sorted((each for each in faults if each.fault.is_needless_text), key=lambda each: -each.sent):
        own = Counter({id: profile.blocks[id].tokens - size for id, size in each.effect.sizes.items()})
        if (own & freed).total() >= ECHO_SHARE * own.total():
            echoes.append(each)
        else:
            freed |= own
    return [each for each in faults if each not in echoes]


def _is_worthwhile(profile: Profile, weighed: WeighedFault) -> bool:
    if weighed.fault.harm or weighed.fault.is_major:
        return True
    effect = weighed.effect
    share_of_sent = (weighed.sent + sum(effect.cached.values())) / max(1, _tokens_sent(profile))
    if share_of_sent * DEAREST_TOKEN < TRIFLE and not effect.unwritten:
        return False
    # What the first call holds comes back in every conversation.
    is_slip = profile.agent and len(weighed.fault.calls) == 1 and weighed.fault.calls[0] > 1 and not effect.summary
    least = TRIFLE_ONCE if is_slip else TRIFLE
    if (usd := weighed.usd(profile)) is not None and main_thread_usd(profile):
        return usd >= least * main_thread_usd(profile)
    return share_of_sent >= least


def _bears_on(profile: Profile, weighed: WeighedFault, number: int) -> bool:
    fault = weighed.fault
    if weighed.saved[number - 1] >= floor_of(profile.calls[number - 1]) or number in fault.lasts:
        return True
    return number in fault.calls and (bool(fault.harm) or not weighed.effect.sizes)


@cached_on_profile
def _replayed_bill(profile: Profile, policy: str) -> float:
    assert profile.under_policy
    return main_thread_usd(profile.under_policy(policy))


@cached_on_profile
def _tokens_sent(profile: Profile) -> int:
    return sum(call.prompt for call in profile.calls)


def _policy(profile: Profile, fault: Fault) -> str | None:
    """The fault's steps, then those already in force. None if it has no other step to offer."""
    in_force = parse_policy(profile.policy).steps if profile.policy else ()
    is_new = not {step.text for step in fault.steps} <= {step.text for step in in_force}
    return policy_of([*fault.steps, *in_force]).text if is_new else None


def _finding(profile: Profile, weighed: WeighedFault, number: int | None) -> Finding:
    fault, saved, usd = weighed.fault, weighed.saved, weighed.usd(profile)
    call = number or fault.call or (saved.index(max(saved)) + 1 if max(saved) > 0 else fault.calls[0])
    blocks = fault.blocks
    if number and saved[number - 1]:
        blocks = [id for id in blocks if profile.blocks[id].held_by(number)]
    return Finding(
        rule=weighed.rule,
        saves=max(0, saved[call - 1]),
        blocks=list(blocks),
        message=fault.message,
        fix=f"{fault.fix} That adds {dollars(-usd, True)} to the bill." if usd and usd < 0 else fault.fix,
        policy=_policy(profile, fault),
        estimated=weighed.effect.estimated or any(profile.sized.estimated[id] for id in weighed.effect.sizes),
        evidence=fault.evidence,
        title=opening(fault.title, TITLE_CHARACTERS),
        calls=list(fault.calls),
        call=call,
        saves_usd=usd,
        saves_sent=weighed.sent,
    )
