"""A prompt or a saved chat in Markdown: a label for each message, and perhaps settings in front matter."""

import re
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import Reading
from ctxtui.formats.text.copied import as_written, without_colours
from ctxtui.formats.text.exported import write_chat
from ctxtui.formats.text.headings import follows_rule, headings_in
from ctxtui.formats.text.plain import Label, labels_in, text_message
from ctxtui.formats.wire.common import as_count, as_name, as_object
from ctxtui.transcript import Request

FRONT_MATTER = r"(?s)---[ \t]*\n(.{0,20000}?\n)---[ \t]*\n"


def recognizes(text: str) -> bool:
    settings, body = _front_matter(_as_written(text))
    is_titled = re.match(r"\s*# .*\s+(?:[*_-]|<!--)", body) is not None
    return "model" in settings or bool(headings_in(body)) or ((bool(settings) or is_titled) and bool(labels_in(body)))


def read(text: str, reading: Reading) -> None:
    settings, body = _front_matter(_as_written(text))
    thread = reading.conversation()
    # Prompty nests the name and the settings under `model`, and Dotprompt puts the settings under `config`.
    model = as_object(settings.get("model"))
    options = {**settings, **as_object(settings.get("config")), **as_object(model.get("parameters"))}
    named = model.get("id") or as_object(model.get("configuration")).get("name") or settings.get("model")
    thread.model = as_name(named)
    thread.request = Request(output_cap=as_count(options.get("max_tokens") or options.get("maxOutputTokens")))
    if labels := _labels(body):
        write_chat(thread, body, labels)
    else:
        thread.add(text_message("user", body.strip()))


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The settings in a text's front matter, and the text after them."""
    match = re.match(FRONT_MATTER, text)
    if match is None or "role:" in match[1]:
        return {}, text
    from ctxtui.formats.embedded.yaml_values import documents

    try:
        settings = as_object(next(iter(documents(match[1])), None))
    except InputError:
        return {}, text
    return (settings, text[match.end() :]) if settings else ({}, text)


def _as_written(text: str) -> str:
    def labelled(version: str) -> int:
        return sum(label.end - label.start for label in _labels(_front_matter(version)[1]))

    return as_written(without_colours(text), labelled)


def _labels(text: str) -> list[Label]:
    """Labels on lines of their own, unless more of their kind start lines, as in `**User:** Hello`."""
    headings = headings_in(text)
    is_ruled = all(follows_rule(text, label.start) for label in headings[1:]) and len(headings) > 1
    inline = [] if is_ruled else labels_in(text)
    if {label.start for label in headings} < {
        label.start for label in inline if text[label.start] in "#*"
    } or not headings:
        return [label._replace(name="") for label in inline]
    return headings
