"""Names what a template or a server may act on in a request. A rule's `when` and `checked` use these names."""

from collections.abc import Sequence

from ctxtui.models.framing.chat import ChatPrompt, Turn, effort_setting, thinking_setting
from ctxtui.models.request_fields import tool_choice_of, value_at
from ctxtui.transcript import Request

# Any of these may change the prompt in a way that no rule covers.
OTHER_SETTINGS = ("documents", "prediction", "safe_prompt", "prompt_mode", "continue_final_message", "chat_template")
END_OF_THOUGHT = "</think>"


def settings_of(chat: ChatPrompt, request: Request) -> set[str]:
    """What the request asks for beyond a plain chat. A count needs each one to have been checked."""
    body, settings = request.body, set()
    if (thinking := thinking_setting(request)) is not None:
        settings.add("thinking" if thinking else "no thinking")
    if effort := effort_setting(request):
        settings.add(f"effort {effort}")
    if chat.tools and (choice := tool_choice_of(request).mode) != "auto":
        settings.add(f"choice {choice}")
    if chat.schemas:
        settings.add("schema")
    elif "json_object" in (value_at(body, "response_format", "type"), value_at(body, "text", "format", "type")):
        settings.add("json")
    if value_at(body, "venice_parameters", "include_venice_system_prompt") is False:
        settings.add("no server prompt")
    if request.api == "openai-responses":
        settings.add("responses")
    if any(map(body.get, OTHER_SETTINGS)):
        settings.add("other")
    return settings


def features_of(chat: ChatPrompt, *, has_system: bool) -> set[str]:
    """What the prompt holds, each with "no" before it if it does not."""
    roles = [turn.role for turn in chat.turns]
    holds = {
        "system": has_system or roles[:1] == ["system"],
        "tools": bool(chat.tools),
        "calls": "tool" in roles,
        "final result": roles[-1:] == ["tool"],
    }
    return {name if is_held else f"no {name}" for name, is_held in holds.items()}


def unusual_blocks(turns: Sequence[Turn]) -> set[int]:
    """The blocks of turns that each server treats in its own way."""
    unusual: set[int] = set()
    for index, turn in enumerate(turns):
        message = turn.owners[0].message
        is_out_of_order = index > 0 and turn.role != "tool" and turn.role in ("system", turns[index - 1].role)
        is_renamed = message.role == "developer" or (turn.role != "tool" and bool(message.name))
        spells_thinking = turn.role == "assistant" and any(END_OF_THOUGHT in block.text for block in turn.texts)
        is_one_text = len(turn.texts) == 1 and bool(turn.texts[0].text)
        if is_out_of_order or is_renamed or spells_thinking or not (is_one_text or turn.calls):
            unusual.update(block.id for block in turn.owners)
    return unusual
