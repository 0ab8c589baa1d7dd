"""An input is read whole, or refused. Every conversation here is made up."""

import json

import pytest

import ctxtui
from ctxtui.errors import InputError
from ctxtui.formats.overrides import Overrides
from ctxtui.formats.parser import Parser
from ctxtui.formats.wire.detect import as_body
from ctxtui.formats.wire.tools import tool_definitions
from tests.formats.loading import assistant, lines, only, read, request, said, system, user, windows

LONG = "The ferry leaves at nine, unless the wind is from the west. " * 40
OTHER = "Bicycles travel free on weekdays, and dogs on any day. " * 40
ASKED = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "look", "input": {}}]}
UNREAD_RESULT = user([{"type": "tool_result", "tool_use_id": "t", "outcome": {"body": LONG}}])
LOOKALIKE = {"messages": [user("When is it?"), ASKED, UNREAD_RESULT, assistant("At nine.")]}


def logged(number, message, **fields):
    """A record in Claude Code's envelope."""
    ids = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None, "sessionId": "s"}
    return {"type": message["role"], **ids, "message": {"id": f"m{number}", **message}, **fields}


def log(*messages):
    return [logged(number, message) for number, message in enumerate(messages)]


def billed(message, prompt):
    return {**message, "usage": {"input_tokens": prompt}}


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (json.dumps(LOOKALIKE), "messages.content.outcome.body"),
        (json.dumps([{"role": "user", "text": "Hi"}, {"role": "assistant", "text": "Hello"}]), "text"),
        (json.dumps(request(user("When is it?"), documents=[{"snippet": LONG}])), "documents.snippet"),
        (lines(*log(user("When?"), billed(ASKED, 900), UNREAD_RESULT)), "message.content.outcome.body"),
        (lines(*log(user("When?"), {**assistant("Nine."), "tokens": {"promptTokenCount": 900}})), "message.tokens"),
        (json.dumps([user("When?"), {**assistant("Nine."), "cost": {"inputTokens": 900}}]), "cost"),
    ],
)
def test_much_unread_text_or_usage_is_refused_with_the_field_and_the_way_out(text, field):
    with pytest.raises(InputError, match=f"under '{field}', is in no .* does not read.* add --format"):
        read(text)


def test_text_that_is_lost_only_late_in_a_long_log_is_found():
    early = [message for number in range(1000) for message in (user(f"Ask {number}"), assistant(f"Say {number}"))]
    late = [{"role": "user", "words": f"{number} {LONG}"} for number in range(500)]
    with pytest.raises(InputError, match="under 'words'"):
        read(lines(*early, *late))


def test_a_log_whose_tool_results_all_look_abandoned_is_refused():
    records = [logged(0, user("When?"))]
    for number in (1, 3):
        call = {"type": "tool_use", "id": f"t{number}", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": LONG}
        records += [logged(number, assistant([call]), parentUuid="u0"), logged(number + 1, user([result]))]
    with pytest.raises(InputError, match="most of its tool results are in no call"):
        read(lines(*records, logged(5, assistant("At nine."), parentUuid="u0")))


def test_a_named_format_is_read_all_the_same_with_a_warning():
    transcript = read(json.dumps(LOOKALIKE), format="anthropic")
    assert said(transcript.conversations[0])[0] == ("user", "When is it?")
    assert "of its text" in transcript.warnings[0].text


def test_a_smaller_loss_is_a_warning():
    transcript = read(json.dumps(request(user(LONG), preamble=OTHER[:500])))
    assert "about 17% of its text, as under 'preamble'" in transcript.warnings[0].text


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(request({**user(LONG), "html": f"<p>{LONG}</p>"})),
        json.dumps(request(user("Hi"), metadata={"note": LONG}, prediction={"content": OTHER})),
        json.dumps([{**user("Hi"), "timestamp": f"1 May 2026 at 10:{minute}"} for minute in range(10, 60)]),
        json.dumps({"messages": [user("Hi"), assistant("Yes")], "total": {"input_tokens": 900}}),
        json.dumps(request(user("Hi"), choices=[{"message": assistant(text)} for text in ("Yes?", LONG, OTHER)])),
        lines(logged(0, user("Hi"), toolUseResult={"text": LONG}), {"type": "progress", "data": user(OTHER)}),
        lines(logged(0, {**user("Hi"), "signature": "QUJD" * 900, "cookie": "QUJD" * 900})),
    ],
)
def test_copies_metadata_totals_and_other_choices_are_no_loss(text):
    assert not read(text).warnings


def test_a_new_kind_of_record_or_a_programs_own_lines_do_not_stop_a_log_from_opening():
    assert said(only(lines(*log(user("Hi")), {"type": "novel", "text": LONG}))) == [("user", "Hi")]
    chatter = [{"level": "info", "message": LONG}, {"model": "text-embedding-3-small", "input": OTHER}]
    assert said(only(lines(request(user("Hi")), *chatter))) == [("user", "Hi")]


def test_a_tool_that_the_command_line_replaces_is_no_loss():
    overrides = Overrides([tool_definitions([{"name": "look", "description": "Looks."}])])
    body = request(user("Hi"), tools=[{"name": "look", "description": LONG}])
    assert not read(json.dumps(body), overrides=overrides).warnings


def test_a_followed_log_is_judged_once_it_has_two_calls():
    records = log(user("When?"), billed(ASKED, 900), UNREAD_RESULT, billed(assistant("Nine."), 1500))
    parser = Parser("log", None, Overrides())
    parser.feed(lines(*records[:3]).encode())
    parser.flush()
    parser.feed(lines(records[3]).encode())
    with pytest.raises(InputError, match="log: it looks like claude-code"):
        parser.flush()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"messages": [{"sender": "Ann", "text": "Hi"}, {"sender": "Bot", "text": "Hello"}]}),
        lines({"step": 1, "said": "Hi"}, {"step": 2, "said": "Hello"}) + "{cut",
        "\n-----\n".join([json.dumps({"asked": "Hi"}, indent=1)] * 2),
    ],
)
def test_sound_json_of_another_design_is_not_called_broken(text):
    with pytest.raises(InputError, match="no conversation in a known format"):
        read(text)


def test_an_unknown_role_may_be_another_format_unless_it_is_in_a_request():
    messages = [user("Hi"), {"role": "oracle", "content": "Hello"}]
    with pytest.raises(InputError, match=r"'oracle' is unknown.* does not read"):
        only(messages)
    with pytest.raises(InputError, match=r"'oracle' is unknown.* or tool\.$"):
        only(request(*messages))


@pytest.mark.parametrize("format", ["anthropic", "openai-chat", "openai-responses", "vercel-ai", "bedrock", "gemini"])
def test_a_part_of_an_unknown_type_is_an_estimate_from_its_text(format):
    key = "parts" if format == "gemini" else "content"
    message = {"role": "user", key: [{"type": "postcard", "words": LONG}]}
    (block,) = only(as_body(format, [message]), format=format).blocks
    assert (block.kind, LONG in block.text, block.part.opaque) == ("user", True, True)


def test_a_part_of_an_unknown_type_in_pis_log_is_an_estimate_too():
    entry = {"type": "message", "id": "a", "message": user([{"type": "postcard", "words": "Sunny"}])}
    assert said(only(lines({"type": "session", "id": "s", "cwd": "/"}, entry))) == [("user", "Sunny")]


def test_a_part_of_an_unknown_type_that_names_media_is_media():
    content = [{"type": "image_file", "image_file": {"file_id": "f"}}, {"type": "audio_ref", "id": "a"}]
    assert said(only(request(user(content)))) == [("image", ""), ("document", "")]


@pytest.mark.parametrize("instructions", ["Be brief.", system("Be brief."), [system("Be brief.")]])
def test_the_ai_sdks_instructions_are_its_system_prompt(instructions):
    thread = only({"instructions": instructions, "messages": [user("Hi")]}, format="vercel-ai")
    assert said(thread) == [("system", "Be brief."), ("user", "Hi")]


def test_a_request_that_ends_on_a_reminder_sends_it():
    reminder = "<system-reminder>Be brief.</system-reminder>"
    assert windows(only(request(user("Hi"), assistant("Yes?"), user(reminder))))[-1] == ["Hi", "Yes?", reminder]


STRUCTURED = [
    "<chat><user>When is it?</user><bot>At nine.</bot></chat>",
    '<?xml version="1.0"?>\n<log><m role="user">When?</m><m role="assistant">Nine.</m></log>',
    "<chat><m><role>human</role><t>When?</t></m><m><role>ai</role><t>Nine.</t></m></chat>",
    f'<html><style>{LONG}</style><div class="msg user">When?</div><div class="msg assistant">Nine.</div></html>',
    "<!doctype html><p><b>You:</b> When?</p><p><b>ChatGPT:</b> Nine.</p>",
    '[[messages]]\nrole = "user"\ncontent = "When?"\n\n[[messages]]\nrole = "assistant"\ncontent = "Nine."\n',
    "turns:\n  - speaker: user\n    says: When?\n  - speaker: bot\n    says: Nine.\n",
    "chat:\n  - question: When is it?\n    answer: At nine.\n",
    "2026-05-01 10:00:01 INFO User: When is it?\n2026-05-01 10:00:02 INFO Bot: At nine.\n",
    json.dumps(json.dumps([user("When?"), assistant("Nine.")])),
    'Saved on Monday\n[{"from": "user", "says": "When?"}, {"from": "bot", "says": "Nine."}]\n',
]


@pytest.mark.parametrize("text", STRUCTURED)
def test_structured_text_that_holds_a_conversation_is_one_message_only_on_request(text):
    with pytest.raises(InputError, match=r"holds a conversation .* add --format text"):
        read(text)
    assert said(only(text, format="text")) == [("user", text)]


@pytest.mark.parametrize(
    "text",
    [
        "<rules>Be brief.</rules><example><user>When is it?</user><assistant>At nine.</assistant></example>",
        f"<rules>{LONG}</rules><user>When is it?</user><assistant>At nine.</assistant><rules>{OTHER}</rules>",
        "<config><user>ann</user><model>small</model></config>",
        "database:\n  user: ann\n  model: small\n",
        '[database]\nuser = "ann"\nmodel = "small"\n',
        "10:00:01 user: ann response: 200\n10:00:02 query: ferry\n10:00:03 response: 404\n",
        '<html><script>add("user"); show(`<p class="user">`, `<p class="bot">`)</script></html>',
    ],
)
def test_structured_text_that_only_mentions_roles_is_text(text):
    assert only(text).bare


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-pro", "qwen3-1.7b"])
def test_keys_of_a_schema_that_are_not_text_count_as_json_writes_them(model, tmp_path):
    def body(key):
        properties = {key: {"type": "string"}, "no": {"type": "string"}}
        tool = {"name": "look", "parameters": {"type": "object", "properties": properties}}
        return request(user("Hi"), model=model, tools=[{"type": "function", "function": tool}])

    file = tmp_path / "request.yaml"
    tools = json.dumps(body("200")["tools"]).replace('"200"', "200").replace('"no"', "no")
    file.write_text(f"model: {model}\nmessages:\n  - role: user\n    content: Hi\ntools: {tools}\n")
    assert len({ctxtui.load(source).calls[-1].prompt for source in (body("200"), body(200), file)}) == 1
