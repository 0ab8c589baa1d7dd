"""Times the app on a followed log, from a line's being written until the screen shows its call."""

import os
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from benchmarks import made_up_logs
from benchmarks.bench import CTXTUI, Bench, milliseconds, print_head, print_row
from benchmarks.made_up_logs import last_reply, line, sentence
from benchmarks.terminal import Terminal, Wait, median_of, terminal

LOG_BYTES, SUBAGENTS = 55_000_000, 500
IDLE_SECONDS = 1
POLICIES = ("drop-oldest", "claude-code", "minify", "keep-fields", "retrieve")


class GrowingLog:
    """Adds a question and its answer at a time to a Claude Code log."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self._file, self._chance = file, random.Random(0)
        self._last, self._prompt = last_reply(path)
        # A reply of several parts has a line for each, with one id.
        self._calls = len(set(re.findall(rb'"id": "([^"]+)", "model"', path.read_bytes())))

    def add_call(self, screen: Terminal) -> Wait:
        self._calls, self._prompt = self._calls + 1, self._prompt + 60
        question, answer = f"new-question{self._calls}", f"new-answer{self._calls}"
        added = line(question, self._last, sentence(self._chance))
        added += line(answer, question, sentence(self._chance), self._prompt)
        self._last = answer
        # So that lines come at every moment between two looks at the file.
        time.sleep(self._chance.random() / 20)
        return screen.wait_for(f"of {self._calls:,}", partial(self._file.write, added))


@contextmanager
def _growing(path: Path) -> Iterator[GrowingLog]:
    size = path.stat().st_size
    try:
        with path.open("a", buffering=1) as file:
            yield GrowingLog(path, file)
    finally:
        os.truncate(path, size)


def added_calls(bench: Bench) -> None:
    alone = bench.text("claude.jsonl", made_up_logs.claude_code_log, LOG_BYTES)
    with_subagents = bench.made("subagents.jsonl", partial(made_up_logs.write_with_subagents, alone, SUBAGENTS))
    cases = {
        "A log of 100 KB, as the floor": (bench.text("claude.jsonl", made_up_logs.claude_code_log, 100_000), ""),
        "55 MB": (alone, ""),
        **{f"55 MB under `{name}`": (alone, f"--window 100k --policy {name}") for name in POLICIES},
        f"55 MB with {SUBAGENTS} subagents": (with_subagents, ""),
    }
    print_head("A call added to", "Median", "Worst", "Processor time", "Times the floor", "Idle, share of a core")
    floor = 0.0
    for case, (path, options) in cases.items():
        with _growing(path) as log, terminal([CTXTUI, path, "--follow", *options.split()], bench.folder) as screen:
            screen.wait_for("peak")
            screen.settle()
            idle = _share_of_a_core(screen)
            # Each call but the first comes while the app still analyses the one before, as in a working agent's log.
            waits = []
            for _ in range(bench.runs):
                waits.append(log.add_call(screen))
                screen.rest()
        median = median_of(waits)
        floor = floor or median.seconds
        times = map(milliseconds, (median.seconds, max(waits).seconds, median.processor_seconds))
        print_row(case, *times, f"{median.seconds / floor:.1f}×", f"{idle:.1%}")


def _share_of_a_core(screen: Terminal) -> float:
    before = screen.processor_seconds()
    time.sleep(IDLE_SECONDS)
    return (screen.processor_seconds() - before) / IDLE_SECONDS
