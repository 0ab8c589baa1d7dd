"""A reply with too little room."""

from collections.abc import Iterator

from ctxtui.analysis.findings.finding import Evidence, Finding
from ctxtui.units import amount

# Room for a paragraph: what a call needs when nothing says how long its reply will be.
SHORT_REPLY = 128
# A cap below this is set to get a label or to test the connection, and is meant to be reached.
SMALLEST_CAP = 64


def reply_room(evidence: Evidence) -> Iterator[Finding]:
    call, profile = evidence.call, evidence.call.profile
    cap, usage = call.request.output_cap, call.usage
    if cap and usage and (usage.output or 0) >= cap >= SMALLEST_CAP:
        message = f"The reply ran into its cap of {cap:,} tokens, so it was probably cut short."
        yield Finding("reply-room", 0, list(call.reply_blocks), message, "Raise the cap, or ask for less at a time.")
    if call.window is None:
        return
    room, estimated = call.window - call.prompt, call.quality == "estimated"
    longest = max(earlier.entry.reply for earlier in evidence.calls_so_far)
    if call.overflow:
        needed = call.reserve
        why = f", and {needed:,} are set aside for the reply" if needed else ""
    elif profile.policy or (call.reserve and call.free):
        # The room is what the user or the policy chose to leave.
        return
    else:
        needed = min(longest or min(SHORT_REPLY, call.window // 16), cap or call.window)
        why = f", and the longest reply so far took {longest:,}" if longest else f", and a short reply takes {needed:,}"
    if room >= needed:
        return
    largest = max(evidence.own_blocks, key=lambda block: block.tokens, default=None)
    short = amount(needed - room, estimated)
    yield Finding(
        "reply-room",
        needed - room,
        [largest.id] if largest else [],
        f"The prompt is {amount(-room, estimated)} tokens over the window, with no room for a reply."
        if room < 0
        else f"The reply has room for {amount(room, estimated)} tokens, {short} too few.",
        f"Take {short} tokens off the prompt, or use a larger window.",
        policy="drop-oldest" if call.overflow and not profile.policy else None,
        estimated=estimated,
        evidence=[f"The prompt takes {amount(call.prompt, estimated)} of {call.window:,}{why}."],
    )
