"""Times the app, from a key to the first bytes of its answer, or to the finished picture where that comes later."""

import statistics
import sys

from benchmarks.bench import CTXTUI, LARGE, SIZES, Bench, Command, milliseconds, print_head, print_row
from benchmarks.terminal import ENTER, HOME, LEFT, RIGHT, UP, Terminal, Wait, percentile_95, terminal
from ctxtui.policies.plan import policy_choices

EMPTY_APP = """
from textual.app import App
from textual.widgets import Label
class Empty(App):
    def compose(self): yield Label("quit")
Empty().run()
"""
STARTS = 3
KEYS = [LEFT, LEFT, RIGHT, RIGHT] * 3 + [UP] * 3 + [UP, "j"] * 5 + ["w", "]", "[", "w"] * 2
"""They step through calls and blocks, and move the window's size."""
WITH_PARAMETERS = {"replace": "replace:pattern=self:text=it", "off": "off:kind=tool_result"}
"""The steps that need one."""
LIGHTEST_POLICY = "none"


def keys_and_frames(bench: Bench) -> None:
    """The window is half the conversation, so it opens under `drop-oldest`."""
    first = ("First frame", "Against an empty Textual app", "Loaded")
    print_head("Tokens", *first, "Key, median", "Key, 95%", "Cost view", "Redact", "Frames a second")
    for size in SIZES:
        command = _in_half_the_room(bench, size)
        starts = [_first_frames(bench, command, [sys.executable, "-c", EMPTY_APP]) for _ in range(STARTS)]
        ours, empty = map(statistics.median, zip(*starts, strict=True))
        with terminal(command, bench.folder) as screen:
            loaded = screen.wait_for("Blocks").seconds
            screen.settle()
            keys = [screen.press(key).seconds for key in KEYS]
            screen.settle()
            cost, _, redact, _ = (screen.press(key).seconds for key in "41xx")
            screen.press(HOME)
            screen.press(" ")
            rate = screen.frames_a_second(1.5)
        waits = map(milliseconds, (statistics.median(keys), percentile_95(keys), cost, redact))
        print_row(f"{size:,}", f"{ours:.2f} s", f"{ours / empty:.2f}×", f"{loaded:.2f} s", *waits, f"{rate:.0f}")


def new_policies(bench: Bench) -> None:
    """Each is chosen from the list, for the first time. The floor is to close the list and apply no policy.

    The app replays the policy under the cursor ahead of the key, but not in a followed file, which so shows it all.
    """
    command = _in_half_the_room(bench, LARGE)
    ahead, followed = _policy_waits(bench, command), _policy_waits(bench, [*command, "--follow"])
    print_head(f"A new policy at {LARGE:,} tokens", "After a pause on it", "With no head start", "Processor time")
    for name, wait in ahead.items():
        times = map(milliseconds, (wait.seconds, *followed[name]))
        print_row("Floor" if name == LIGHTEST_POLICY else f"`{name}`", *times)


def _policy_waits(bench: Bench, command: Command) -> dict[str, Wait]:
    with terminal(command, bench.folder) as screen:
        screen.wait_for("Blocks")
        screen.press("wjj")
        names = [LIGHTEST_POLICY, *policy_choices()]
        return {name: _choose_policy(screen, WITH_PARAMETERS.get(name, name)) for name in names}


def _in_half_the_room(bench: Bench, tokens: int) -> Command:
    return [CTXTUI, bench.chat(tokens), "--window", str(tokens // 2)]


def _first_frames(bench: Bench, *commands: Command) -> list[float]:
    seconds = []
    for command in commands:
        with terminal(command, bench.folder) as screen:
            seconds.append(screen.wait_for("quit").seconds)
    return seconds


def _choose_policy(screen: Terminal, policy: str) -> Wait:
    screen.press(ENTER)
    screen.press(policy)
    screen.settle()
    # The command line shows it at once. Only with the new profile is it a span of its own, after an escape code.
    return screen.press(ENTER, until=f"m{policy}\x1b")
