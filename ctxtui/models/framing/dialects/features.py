"""Names the settings of a request that a template or a server may act on."""

from ctxtui.models.framing.chat import ChatPrompt, effort_setting, thinking_setting
from ctxtui.models.request_fields import tool_choice_of, value_at
from ctxtui.transcript import Request

# Any of these may change the prompt in a way that no rule covers.
OTHER_SETTINGS = ("documents", "prediction", "safe_prompt", "prompt_mode", "continue_final_message", "chat_template")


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
    elif value_at(body, "response_format", "type") == "json_object":
        settings.add("json")
    if request.api == "openai-responses":
        settings.add("responses")
    if any(map(body.get, OTHER_SETTINGS)):
        settings.add("other")
    return settings
