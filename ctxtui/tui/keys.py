"""Every key, once: the bindings, the help screen and the command palette are all made from this."""

from string import ascii_letters, digits
from typing import NamedTuple

from textual.binding import Binding
from textual.keys import key_to_character


class Key(NamedTuple):
    keys: str
    """As Textual names them."""
    shown: str
    action: str
    does: str


KEYS: dict[str, tuple[Key, ...]] = {
    "Calls": (
        Key("left", "←", "step(-1)", "Previous call"),
        Key("right", "→", "step(1)", "Next call"),
        Key("home", "home", "end(-1)", "First call"),
        Key("end", "end", "end(1)", "Last call, and follow a live log"),
        Key("g", "g", "go_to", "Go to a call by number"),
        Key("e", "e", "event(1)", "Next eviction, compaction or overflow"),
        Key("E", "E", "event(-1)", "Previous such event"),
        Key("space", "space", "play", "Play or pause"),
        Key("plus,equals_sign", "+", "speed(1)", "Play faster"),
        Key("minus", "-", "speed(-1)", "Play slower"),
    ),
    "Blocks and tokens": (
        Key("up,k", "↑ k", "move(-1)", "Select the row above"),
        Key("down,j", "↓ j", "move(1)", "Select the row below"),
        Key("pageup", "pgup", "move(-10)", "Up ten rows"),
        Key("pagedown", "pgdn", "move(10)", "Down ten rows"),
        Key("h,shift+left", "h", "slide(-1)", "Token cursor or slider left"),
        Key("l,shift+right", "l", "slide(1)", "Token cursor or slider right"),
        Key("tab", "tab", "leap(1)", "Next block of tokens"),
        Key("shift+tab", "⇧tab", "leap(-1)", "Previous block of tokens"),
        Key("enter", "enter", "enter", "Open a block's full text"),
        Key("escape", "esc", "back", "Deselect, or go back"),
        Key("slash", "/", "find", "Find a phrase, and when it left"),
        Key("n", "n", "match(1)", "Next match"),
        Key("N", "N", "match(-1)", "Previous match"),
        Key("a", "a", "subagent", "Step into a subagent"),
        Key("c", "c", "compare", "Compare with another tokenizer"),
    ),
    "What if": (
        Key("w", "w", "what_if", "Change model, window, reserve and policy"),
        Key("m", "m", "choose_model", "Choose a model"),
        Key("left_square_bracket", "[", "resize('window', -1)", "Smaller window"),
        Key("right_square_bracket", "]", "resize('window', 1)", "Larger window"),
        Key("left_curly_bracket", "{", "resize('reserve', -1)", "Smaller reserve"),
        Key("right_curly_bracket", "}", "resize('reserve', 1)", "Larger reserve"),
        Key("p", "p", "cycle_policy", "Next way to overflow"),
        Key("P", "P", "mark('pin')", "Pin the block, so that no step removes it"),
        Key("d", "d", "mark('off')", "Switch the block off or on"),
        Key("C", "C", "edit", "Change a copy of the block"),
        Key("greater_than_sign", ">", "type_message", "Type a next message"),
        Key("y", "y", "copy_command", "Copy the command line"),
        Key("r", "r", "flip", "Flip between recorded and what-if"),
    ),
    "Screen": (
        Key("1", "1", "view(0)", "Window view"),
        Key("2", "2", "view(1)", "Tokens view"),
        Key("3", "3", "view(2)", "Breakdown view"),
        Key("4", "4", "view(3)", "Cost view"),
        Key("5", "5", "view(4)", "Findings view"),
        Key("6", "6", "view(5)", "Compare policies and models"),
        Key("s", "s", "zoom", "Scale the bar to the prompt or the window"),
        Key("z", "z", "tall_bar", "Enlarge the bar"),
        Key("t", "t", "app.next_theme", "Next theme"),
        Key("T", "T", "app.choose_theme", "Choose a theme"),
        Key("x", "x", "redact", "Hide or show all text and names"),
        Key("S", "S", "save_screen", "Save the screen as an SVG"),
        Key("ctrl+p", "ctrl+p", "commands", "The command palette"),
        Key("i", "i", "notes", "Assumptions and skipped lines"),
        Key("o", "o", "open", "Open another conversation"),
        Key("question_mark,f1", "?", "help", "Help"),
        Key("q", "q", "app.quit", "Quit"),
    ),
}

ACTIONS = {name: key.action for keys in KEYS.values() for key in keys for name in key.keys.split(",")}
# Priority bindings run as each key arrives, so a burst of keys acts in order. The letters are for the views' own keys.
BINDINGS = [
    Binding(name, f"press({name!r})", show=False, priority=True)
    for name in dict.fromkeys([*ACTIONS, *ascii_letters, *digits])
]


def key_label(name: str) -> str:
    return key_to_character(name) or name
