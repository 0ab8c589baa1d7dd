"""The sections that time whole commands."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import made_up, made_up_logs
from benchmarks.bench import CTXTUI, HUGE, LARGE, SIZES, SMALL, Bench, Command, floor, report
from ctxtui.models.catalogue.lookup import logged_model

OPEN_MODELS = ("gemini-2.5-pro", "gemma-3-27b", "mistral-7b")
TURNS = (300, 1_200)
SEARCHING_POLICIES = ("retrieve", "edges", "brello", "recall")
REWINDS = (300, 3_000, 9_000)
LONG_LOG_BYTES, SERIES_TOKENS, ONE_OF_MANY_BYTES = 20_000_000, 100_000, 1_000_000
JSON_RESULTS, CASSETTE_TOKENS = 1_000, 40_000
STORY = Path(__file__).parents[2] / "samples" / "ferry.jsonl"
FROM_PYTHON = "import sys, ctxtui; ctxtui.load(sys.argv[1]).summary"
CLAUDE = logged_model("claude-sonnet-4-5").tokenizer


def beside_tokenprof(bench: Bench) -> None:
    peer = bench.tokenprof or bench.installed("tokenprof", "tokenprof==0.1.0", "tiktoken")
    tokenizes = "import tiktoken; tiktoken.get_encoding('o200k_base')"
    if subprocess.run([Path(peer).with_name("python"), "-c", tokenizes], capture_output=True).returncode:
        sys.exit("tokenprof cannot load its vocabulary here, and would only divide by four. See --help.")
    for size in SIZES:
        chat = bench.chat(size)
        cases = {"`ctxtui report`": report(chat), "`tokenprof analyze`": [peer, "analyze", str(chat)]}
        cases["`ctxtui count`"] = [CTXTUI, "count", chat]
        cases["The summary from Python"] = [sys.executable, "-P", "-c", FROM_PYTHON, chat]
        # These are the headline figures, so they are given longer.
        longer = bench._replace(seconds=3 * bench.seconds)
        longer.compare(f"{size:,} tokens", cases, {"`ctxtui report`": floor(chat)})


def small_requests(bench: Bench) -> None:
    chat, claude = bench.chat(SMALL), bench.text("claude.json", made_up.claude_request, SMALL)
    cases = {
        "gpt-4o": report(chat),
        "Under `drop-oldest`, in half the room": report(chat, "--window", str(SMALL // 2), "--policy", "drop-oldest"),
        "A Claude request": report(claude),
    }
    floors = {"gpt-4o": floor(chat), "A Claude request": floor(claude, CLAUDE)}
    bench.compare(f"`report` on {SMALL:,} tokens", cases, floors)


def other_models(bench: Bench) -> None:
    vocabularies = {name: logged_model(name).tokenizer for name in ("gpt-4o", *OPEN_MODELS)}
    # This also downloads the model's files, before anything is timed.
    tried = subprocess.run(report(bench.chat(SMALL), "--model", bench.hub_model), capture_output=True, text=True)
    if tried.returncode:
        print(f"\nThe hub's model is left out. {tried.stderr.strip()}")
    else:
        vocabularies[bench.hub_model] = bench.hub_model
    for size in (LARGE, HUGE):
        chat = bench.chat(size)
        cases = {name: report(chat, "--model", name, "--offline") for name in vocabularies}
        # The file names this one, and its vocabulary loads sooner where no option does.
        cases["gpt-4o"] = report(chat)
        floors = {name: floor(chat, vocabulary) for name, vocabulary in vocabularies.items() if size == LARGE}
        bench.compare(f"`report` on {size:,} tokens", cases, floors)


def searching_policies(bench: Bench) -> None:
    for turns in TURNS:
        chat = bench.text("documents.json", made_up.with_documents, turns)
        cases = {"No policy": report(chat)} | {
            f"`{name}`": report(chat, "--policy", name) for name in SEARCHING_POLICIES
        }
        bench.compare(f"`report` on {turns:,} turns with documents", cases, {"No policy": floor(chat)})


def rewinds(bench: Bench) -> None:
    logs = {f"{count:,}": bench.text("rewinds.jsonl", made_up_logs.with_rewinds, count) for count in REWINDS}
    cases = {name: report(log) for name, log in logs.items()}
    bench.compare("`report` on so many rewinds", cases, {name: floor(log, CLAUDE) for name, log in logs.items()})
    for options in (("--model", "llama-3.3-70b"), ("--window", "20k", "--policy", "drop-oldest")):
        bench.compare(f"With `{' '.join(options)}`", {name: report(log, *options) for name, log in logs.items()})


def fields(bench: Bench) -> None:
    chat = bench.text("results.json", made_up.with_json_results, JSON_RESULTS)
    cases = {
        "`count`": [CTXTUI, "count", str(chat)],
        "`report`": report(chat),
        "`fields`": [CTXTUI, "fields", str(chat)],
    }
    bench.compare(f"{JSON_RESULTS:,} results in JSON", cases, {"`count`": floor(chat)})


def recordings(bench: Bench) -> None:
    chat = bench.chat(LARGE)
    cases = {"`report`": report(chat)}
    for kind in ("svg", "png"):
        cases[f"`record -o still.{kind}`"] = [CTXTUI, "record", chat, "-o", bench.folder / f"still.{kind}"]
    bench.compare(f"{LARGE:,} tokens", cases, {"`report`": floor(chat)})
    story: Command = [CTXTUI, "record", STORY, "--presenter", "-o", bench.folder / "story.gif"]
    bench.compare(f"`samples/{STORY.name}`", {"`report`": report(STORY), "Its story, as a GIF": story})


def long_logs(bench: Bench) -> None:
    logs = {
        "Claude Code": (bench.text("claude.jsonl", made_up_logs.claude_code_log, LONG_LOG_BYTES), CLAUDE),
        "Codex": (bench.text("codex.jsonl", made_up_logs.codex_log, LONG_LOG_BYTES), "o200k_base"),
        "A series of requests": (bench.text("series.jsonl", made_up.series, SERIES_TOKENS), "o200k_base"),
    }
    named = {f"{name}, {log.stat().st_size / 1e6:.0f} MB": (log, tokens) for name, (log, tokens) in logs.items()}
    cases = {name: report(log) for name, (log, _) in named.items()}
    cassette = bench.text("cassette.yaml", made_up.cassette, CASSETTE_TOKENS)
    cases[f"A cassette in YAML, {cassette.stat().st_size / 1e6:.0f} MB"] = report(cassette)
    bench.compare("`report` on a long log", cases, {name: floor(*each) for name, each in named.items()})


def many_logs(bench: Bench) -> None:
    folder = bench.made(f"{bench.logs}-logs", partial(made_up_logs.write_logs, bench.logs, ONE_OF_MANY_BYTES))
    cases = {
        "Floor, with o200k_base on every core": floor(folder),
        "Floor, with Claude's vocabulary on one core": floor(folder, CLAUDE),
        "`report`": report(folder),
    }
    bench.compare(f"{bench.logs:,} logs of 1 MB", cases)
