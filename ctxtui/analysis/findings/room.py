"""A reply with too little room."""

from collections.abc import Iterator

from ctxtui.analysis.findings.finding import Evidence, Finding, figure

# Room for a paragraph: what a call needs when nothing says how long its reply will be.
SHORT_REPLY = 128
# A cap below this is set to get a label or to test the connection, and is meant to be reached.
SMALLEST_CAP = 64


def reply_room(subject: Evidence) -> Iterator[Finding]:
    call, profile = subject.call, subject.profile
    cap, usage = call.request.output_cap, call.usage
    if cap and usage and (usage.output or 0) >= cap >= SMALLEST_CAP:
        message = f"The reply ran into its cap of {cap:,} tokens, so it was probably cut short."
        yield Finding("reply-room", 0, list(call.reply_blocks), message, "Raise the cap, or ask for less at a time.")
    if call.window is None:
        return
    room, estimated = call.window - call.prompt, call.quality == "estimated"
    longest = max(earlier.entry.reply for earlier in profile.calls[: subject.number])
    if call.overflow:
        needed, why = call.reserve, f", and {call.reserve:,} are set aside for the reply" * bool(call.reserve)
    elif profile.policy or (call.reserve and call.free):
        # The room is what the user or the policy chose to leave.
        return
    else:
        needed = min(longest or min(SHORT_REPLY, call.window // 16), cap or call.window)
        why = f", and the longest reply so far took {longest:,}" if longest else f", and a short reply takes {needed:,}"
    if room >= needed:
        return
    largest = max(subject.window, key=lambda block: block.tokens, default=None)
    short = figure(needed - room, estimated)
    yield Finding(
        "reply-room",
        needed - room,
        [largest.id] if largest else [],
        f"The prompt is {figure(-room, estimated)} tokens over the window, with no room for a reply."
        if room < 0
        else f"The reply has room for {figure(room, estimated)} tokens, {short} too few.",
        f"Take {short} tokens off the prompt, or use a larger window.",
        "drop-oldest" if call.overflow and not profile.policy else None,
        estimated,
        [f"The prompt takes {figure(call.prompt, estimated)} of {call.window:,}{why}."],
    )
