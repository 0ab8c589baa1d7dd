"""Watch a captioned tour, or one lesson. Every conversation in them is made up.

examples:
  ctxtui demo
  ctxtui demo --list
  ctxtui demo budget --presenter --paused
  ctxtui demo my-talk.toml

The arrow and page keys step, space pauses, enter explores and esc resumes."""

import sys
from argparse import ArgumentParser, Namespace

USAGE = "[SCENE] [options]"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", nargs="?", metavar="SCENE", help="a lesson's name, or a TOML file (default the tour)")
    add("--list", action="store_true", help="list the lessons")
    add("--presenter", action="store_true", help="show only a large bar, the caption and the readout")
    add("--paused", action="store_true", help="wait for a key at each step")
    add("--theme", help="default: the last one used")
    add("--reduced-motion", action="store_true", help="cut between calls, with no animation")
    add("--redact", action="store_true", help="show none of the conversation's text")
    add("--offline", action="store_true", help="use no network")


def run(options: Namespace) -> int:
    from ctxtui.draw.text import plain
    from ctxtui.profiling.scenario import Scenario
    from ctxtui.scenes.scene import load_scene
    from ctxtui.scenes.script import TOUR, scene_list

    if options.list or not (options.scene or sys.stdout.isatty()):
        for name, script in scene_list().items():
            print(f"{name:12}{script.top['about']}")
        print("\nPlay one with: ctxtui demo NAME")
        return 0
    scene = load_scene(options.scene or TOUR, Scenario(offline=options.offline, redact=options.redact))
    if not sys.stdout.isatty():
        print(plain(f"{scene.title} (a made-up conversation)" if scene.made_up else scene.title))
        for number, step in enumerate(scene.steps, 1):
            print(plain(f"{number}. {''.join(phrase.text for phrase in step.caption)}"))
        return 0
    from ctxtui.cli.app import app_for_terminal, run_in_terminal
    from ctxtui.cli.terminal import take_pipe

    if not sys.stdin.isatty():
        take_pipe()
    app = app_for_terminal(options)
    app.play(scene, presenter=options.presenter, paused=options.paused)
    return run_in_terminal(app)
