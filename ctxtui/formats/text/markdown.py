"""A prompt or a saved chat in Markdown: a heading for each role, and perhaps settings in front matter."""

import re
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import Reading
from ctxtui.formats.text.plain import LABELS, Label, labelled_messages, labels_in, outside_fences, text_message
from ctxtui.formats.wire.common import ROLES, as_count, as_name, as_object
from ctxtui.transcript import Request

FRONT_MATTER = r"(?s)---[ \t]*\n(.{0,20000}?\n)---[ \t]*\n"
HEADING = (
    r"(?i)\n(?:#{1,4} +[^\w\n]{0,4}(\w+)(?: prompt| message)?[* ]*(?=\n|$)"
    r"""|\{\{role ["'](\w+)["']\}\}|={8,} (\w+) Message ={8,})"""
)


def recognizes(text: str) -> bool:
    settings, body = _front_matter(text)
    return "model" in settings or bool(_headings(body)) or (bool(settings) and bool(labels_in(body)))


def read(text: str, reading: Reading) -> None:
    settings, body = _front_matter(text)
    thread = reading.conversation()
    # Prompty nests the name and the settings under `model`, and Dotprompt puts the settings under `config`.
    model = as_object(settings.get("model"))
    options = {**settings, **as_object(settings.get("config")), **as_object(model.get("parameters"))}
    named = model.get("id") or as_object(model.get("configuration")).get("name") or settings.get("model")
    thread.model = as_name(named)
    thread.request = Request(output_cap=as_count(options.get("max_tokens") or options.get("maxOutputTokens")))
    if labels := _headings(body) or labels_in(body):
        # A title above the first heading was never sent.
        opening = labels[0].start if re.fullmatch(r"\s*# [^\n]*\s*", body[: labels[0].start]) else 0
        shifted = [label._replace(start=label.start - opening, end=label.end - opening) for label in labels]
        thread.converse(labelled_messages(body[opening:], shifted))
    else:
        thread.add(text_message("user", body.strip()))


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The settings in a text's front matter, and the text after them."""
    match = re.match(FRONT_MATTER, text)
    if match is None or "role:" in match[1]:
        return {}, text
    from ctxtui.formats.embedded.yaml import documents

    try:
        settings = as_object(next(iter(documents(match[1])), None))
    except InputError:
        return {}, text
    return (settings, text[match.end() :]) if settings else ({}, text)


def _headings(text: str) -> list[Label]:
    """The headings that name a role, or none if they make no conversation."""
    padded, labels = f"\n{text}", []
    for match in outside_fences(re.finditer(HEADING, padded), padded):
        name = (match[1] or match[2] or match[3]).lower()
        if role := (LABELS if match[1] else ROLES).get(name):
            labels.append(Label(match.start(), match.end() - 1, role))
    roles = {label.role for label in labels}
    opens = bool(labels) and not text[: labels[0].start].strip()
    return labels if "user" in roles and (opens or not roles.isdisjoint(("system", "assistant"))) else []
