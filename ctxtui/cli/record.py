"""Play a conversation or a scene into a file, with no terminal. The same input gives the same bytes.

examples:
  ctxtui record chat.json -w 2000 -p drop-oldest -o overflow.gif
  ctxtui record agent.jsonl --redact --calls 30-60 --duration 10 -o agent.cast
  ctxtui record agent.jsonl --call 44 --view breakdown -o call.svg
  ctxtui record --scene budget --presenter -o budget.gif"""

import re
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ctxtui.api import pick_call
from ctxtui.cli.options import add_conversation_options, overrides_of, path_of, scenario_of
from ctxtui.draw.layout import SMALLEST
from ctxtui.draw.palette import Palette
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.formats.loader import Input
from ctxtui.policies.policy import NO_POLICY
from ctxtui.profiling.engine import ProfileRequest
from ctxtui.record.cells import Grid, Shot
from ctxtui.record.saving import check_destination, write_whole
from ctxtui.scenes.script import PAGES, VIEWS

if TYPE_CHECKING:
    from ctxtui.tui.filming import Camera
    from ctxtui.tui.stage import Stage

USAGE = "[FILE] -o OUT.cast|.gif|.svg [options]"
KINDS = (".cast", ".gif", ".svg")
LARGEST = (400, 150)
LONGEST_SECONDS = 600
SET_BY_A_SCENE = (
    "file", "model", "tokenizer", "window", "reserve", "policy", "bare", "system", "tools", "request", "doc", "message",
    "split", "conversation", "call", "format", "calls", "view", "page", "zoom",
)  # fmt: skip


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("recording").add_argument
    add("-o", "--output", type=Path, metavar="OUT", help="a .cast or .gif that plays, or an .svg of one call")
    add("--size", type=_size, default=(120, 36), metavar="COLUMNSxROWS", help="default 120x36")
    add("--theme", default="dark", help="default dark")
    add("--font-size", type=_between(8, 48), default=16, metavar="PIXELS", help="of a GIF (default 16)")
    add("--view", choices=VIEWS, metavar="VIEW", help=", ".join(VIEWS))
    add("--page", choices=PAGES, metavar="PAGE", help=f"of the Cost view: {', '.join(PAGES)}")
    add("--zoom", action="store_true", help="scale the bar to the prompt, not the window")
    add("--calls", type=_calls, metavar="FIRST-LAST", help="such as 5-20, 5- or 7 (default all)")
    add("--speed", type=_between(0.1, 100), metavar="X", help="2 is twice as fast")
    add("--duration", type=_between(0.5, LONGEST_SECONDS), metavar="SECONDS", help="default: at most 20")
    add("--reduced-motion", action="store_true", help="cut between calls, with no animation")
    add("--scene", help="record a lesson of ctxtui demo, or a scene's TOML file")
    add("--step", type=int, metavar="N", help="record only this step of the scene")
    add("--presenter", action="store_true", help="record the scene in presenter mode")
    add_conversation_options(parser)


def run(options: Namespace) -> int:
    from ctxtui.tui.themes import palette_named

    kind = _checked(options)
    palette = palette_named(options.theme)._replace(textured=options.ascii)
    encode = _encoder(kind, palette, round(options.font_size))
    # As an exception, it lets an unfinished file be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with _progress_bar() as progress:
        shots = (_scene_shots if options.scene else _file_shots)(options, palette, kind == ".svg", progress)
        data = encode(Shot(_in_ascii(grid), seconds) for grid, seconds in shots) if options.ascii else encode(shots)
    write_whole(options.output, data)
    if sys.stdout.isatty():
        print(plain(f"Wrote {'the recording' if options.redact else options.output}, {len(data) / 1000:,.0f} kB."))
    return 0


def _checked(options: Namespace) -> str:
    """The kind of file to make."""
    kind: str = options.output.suffix.lower() if options.output else ""
    if kind not in KINDS:
        raise CtxtuiError("name the output with -o, ending in .cast, .gif or .svg.")
    for first, second in (("speed", "duration"), ("call", "calls")):
        if getattr(options, first) is not None and getattr(options, second) is not None:
            raise CtxtuiError(f"give --{first} or --{second}, not both.")
    if options.page and options.view not in (None, "cost"):
        raise CtxtuiError("--page is for the Cost view.")
    if options.scene is None and (options.presenter or options.step is not None):
        raise CtxtuiError("--presenter and --step need a --scene.")
    if options.scene is not None and (given := [name for name in SET_BY_A_SCENE if getattr(options, name)]):
        raise CtxtuiError(f"a scene sets its own {given[0]}. Leave it out, or change a copy of the scene.")
    named = (options.file, options.system, options.tools, options.request, options.tokenizer, options.model)
    inputs = (*named, *options.doc, *(step.text for step in (options.policy or NO_POLICY).steps), options.scene)
    check_destination(options.output, [0, *filter(None, inputs)])
    return kind


def _encoder(kind: str, palette: Palette, font_size: int) -> Callable[[Iterator[Shot]], bytes]:
    if kind == ".svg":
        from ctxtui.record.svg import svg

        return lambda shots: svg(next(shots).grid, palette)
    if kind == ".cast":
        from ctxtui.record.cast import cast

        return cast
    try:
        import fontpkg_jetbrains_mono  # type: ignore[import-untyped]  # noqa: F401

        from ctxtui.record.gif import gif
    except ImportError:
        raise CtxtuiError(
            "a GIF needs the extra gif. Install ctxtui[gif], or add to this installation with: "
            "pip install pillow fontpkg-jetbrains-mono. A .cast or .svg needs nothing more."
        ) from None
    return lambda shots: gif(shots, palette, font_size)


def _file_shots(
    options: Namespace, palette: Palette, still: bool, progress: Callable[[int, int], object]
) -> Iterator[Shot]:
    from ctxtui.tui.stage import Stage
    from ctxtui.tui.viewer import Start

    path, piped = path_of(options), sys.stdin is not None and (options.file == "-" or not sys.stdin.isatty())
    if not (path or piped or overrides_of(options).files or options.message is not None):
        raise CtxtuiError("no input. Name a file, pipe one in, or give --scene.")
    source = Input(path, 0 if piped and not path else None, False, options.format, overrides_of(options))
    request = ProfileRequest(scenario_of(options), 1 if options.conversation is None else options.conversation)
    stage = Stage(source, Start(request, animated=not options.reduced_motion), lambda: palette, lambda: 0)
    with _filming(stage, options, progress) as camera:
        first, last = options.calls or (1, options.call)
        first, last = (pick_call(stage.state.profile, number).call for number in (first, last))
        stage.turn_to(options.view or ("cost" if options.page else "window"), options.page or PAGES[0])
        stage.state.zoomed = options.zoom
        stage.director.go(last, animate=False)
        yield from (
            [Shot(camera.still(), 0)] if still else camera.calls(first, last, options.speed or 1, options.duration)
        )


def _scene_shots(
    options: Namespace, palette: Palette, still: bool, progress: Callable[[int, int], object]
) -> Iterator[Shot]:
    from ctxtui.scenes.scene import load_scene
    from ctxtui.tui.player import Player

    scene = load_scene(options.scene, scenario_of(options))
    check_destination(options.output, [step.source.name for step in scene.steps])
    if options.step is not None and not 1 <= options.step <= len(scene.steps):
        raise CtxtuiError(f"there is no step {options.step}. Choose from 1 to {len(scene.steps)}.")
    player = Player(scene, lambda: palette, lambda: 0, animated=not options.reduced_motion, presenter=options.presenter)
    with _filming(player, options, progress) as camera:
        if still:
            player.rolling = False
            player.enter((options.step or len(scene.steps)) - 1, animate=False)
            player.director.halt()
            yield Shot(camera.still(), 0)
            return
        if options.step:
            player.enter(options.step - 1)
        usual = player.step.seconds if options.step else scene.seconds
        seconds = options.duration or usual / (options.speed or 1)
        yield from camera.roll(seconds, usual / seconds)


@contextmanager
def _filming(stage: "Stage", options: Namespace, progress: Callable[[int, int], object]) -> Iterator["Camera"]:
    from ctxtui.tui.filming import Camera

    try:
        stage.begin_offstage()
        yield Camera(stage, options.size[0], options.size[1], progress)
    finally:
        stage.link.stop()


def _in_ascii(grid: Grid) -> Grid:
    from ctxtui.draw.ascii import asciified

    return tuple(
        tuple(
            cell._replace(text=each, width=1)
            for cell in row
            for each in asciified(cell.text)[: cell.width].ljust(cell.width)
        )
        for row in grid
    )


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], object]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Recording", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _size(typed: str) -> tuple[int, int]:
    match = re.fullmatch("([0-9]{1,4})[x×]([0-9]{1,4})", typed.lower())
    size = (int(match[1]), int(match[2])) if match else (0, 0)
    if not all(low <= value <= high for low, value, high in zip(SMALLEST, size, LARGEST, strict=True)):
        raise ArgumentTypeError("write columns and rows, from {}x{} to {}x{}".format(*SMALLEST, *LARGEST))
    return size


def _calls(typed: str) -> tuple[int, int | None]:
    match = re.fullmatch("([0-9]{0,9})(-?)([0-9]{0,9})", typed)
    if match and (match[1] or match[3]) and (match[2] or not match[3]):
        first = int(match[1] or 1)
        last = int(match[3]) if match[3] else None if match[2] else first
        if last is None or first <= last:
            return first, last
    raise ArgumentTypeError("write the calls like 5-20, 5- or 7")


def _between(low: float, high: float) -> Callable[[str], float]:
    def number(typed: str) -> float:
        if not low <= float(typed) <= high:
            raise ArgumentTypeError(f"choose from {low} to {high}")
        return float(typed)

    return number
