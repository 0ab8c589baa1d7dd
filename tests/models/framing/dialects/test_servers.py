"""What each family and server makes of some made-up requests. The figures show what a change to a rule moves; only
bills show that it is right."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import ctxtui
from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.families import family_model
from ctxtui.models.catalogue.lookup import known_names
from ctxtui.models.framing.dialects.images import image_tokens
from ctxtui.models.framing.dialects.rules import BASE, DATA, family_of, fits, rules_for

FAMILIES = tomllib.loads((DATA / "families.toml").read_text("utf-8"))
SERVER_RULES = tomllib.loads((DATA / "servers.toml").read_text("utf-8"))["rule"]
RULE = {"role": "system", "content": "Answer as a harbour pilot."}
ASK = {"role": "user", "content": "When is high tide at Brest?"}
REPLY = {"role": "assistant", "content": "At noon."}
PORT = {"type": "string", "title": "Port", "description": "The port's name."}
SCHEMA = {"type": "object", "properties": {"port": PORT}, "required": ["port"], "additionalProperties": False}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": "Looks it up.", "parameters": SCHEMA}}
    for name in ("tides", "winds")
]
CALL = {"id": "call_7Hq2", "type": "function", "function": {"name": "tides", "arguments": '{"port":"Brest"}'}}
CALLING = {"role": "assistant", "reasoning_content": "Use the table.", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": CALL["id"], "content": "12:04"}
PICTURE = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://example.com/chart.png"}}]}
REQUESTS = {
    "ask": {"messages": [ASK]},
    "chat": {"messages": [RULE, ASK, REPLY, ASK]},
    "twice": {"messages": [ASK, ASK]},
    "tools": {"messages": [ASK], "tools": TOOLS},
    "result": {"messages": [RULE, ASK, CALLING, RESULT], "tools": TOOLS},
    "named": {"messages": [ASK], "tools": TOOLS, "tool_choice": {"type": "function", "function": {"name": "tides"}}},
    "none": {"messages": [ASK], "tools": TOOLS, "tool_choice": "none"},
    "json": {"messages": [ASK], "response_format": {"type": "json_object"}},
    "schema": {"messages": [ASK], "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}},
    "high": {"messages": [ASK], "reasoning_effort": "high"},
    "off": {"messages": [ASK], "reasoning_effort": "none"},
    "image": {"messages": [PICTURE]},
}
HEADER, *ROWS = (line.split() for line in Path(__file__).with_name("sizes.txt").read_text().splitlines()[1:])
SIZES = {(server.strip("-"), name): dict(zip(HEADER[2:], sizes, strict=True)) for server, name, *sizes in ROWS}


def size_of(laid_out, server, name, request):
    """With ~ before an estimate."""
    ours = laid_out(family_model(name)._replace(server=server), **request)
    return ("" if ours.counter.exact and all(piece.exact for piece in ours.pieces) else "~") + str(ours.total)


def last_call(url, model, **body):
    return ctxtui.load({"url": url, "request": {"model": model, **body}}).calls[-1]


@pytest.mark.parametrize(("server", "name"), SIZES)
def test_each_request_has_its_pinned_size(laid_out, server, name):
    sizes = {label: size_of(laid_out, server, name, request) for label, request in REQUESTS.items()}
    assert sizes == SIZES[server, name]


def test_every_family_and_rule_is_pinned():
    pinned = [(family_of(names.key(name)), names.key(name), server) for server, name in SIZES]
    assert {family for family, _, _ in pinned} == set(FAMILIES)
    assert [rule for rule in SERVER_RULES if not any(fits(rule, *model) for model in pinned)] == []


def test_reading_a_few_tables_gives_what_the_whole_files_do():
    for key in {names.key(name) for name in (*known_names(), *(name for _, name in SIZES))}:
        matching = [name for name, family in FAMILIES.items() if re.search(family["match"], key)]
        assert family_of(key) == (matching[-1] if matching else None)
    for server, name in SIZES:
        key = names.key(name)
        changes = {}
        for rule in SERVER_RULES:
            changes |= rule if fits(rule, family_of(key), key, server) else {}
        assert changes.items() <= rules_for(family_of(key), key, server).items()


def test_the_data_sets_only_keys_that_are_explained():
    for table in (*FAMILIES.values(), *SERVER_RULES):
        for changes in (table, *table.get("when", {}).values()):
            assert set(changes) <= {*FAMILIES[BASE], "like", "when", "server", "except", "family"}
        assert set(table.get("family", ())) <= set(FAMILIES)


@pytest.mark.parametrize(
    ("url", "model", "quality"),
    [
        ("https://api.groq.com/openai/v1/chat/completions", "llama-3.3-70b-versatile", "counted"),
        ("https://api.mistral.ai/v1/chat/completions", "mistral-large-2512", "counted"),
        ("https://api.mistral.ai/v1/chat/completions", "mistral-large-latest", "estimated"),
        ("https://openrouter.ai/api/v1/chat/completions", "meta-llama/llama-3.3-70b-instruct", "estimated"),
        ("http://localhost:8000/v1/chat/completions", "qwen3-8b", "estimated"),
        ("http://localhost:11434/v1/chat/completions", "qwen3:8b", "estimated"),
    ],
)
def test_only_a_checked_model_on_a_checked_server_is_counted(url, model, quality):
    assert last_call(url, model, messages=[RULE, ASK]).quality == quality


@pytest.mark.parametrize(
    "messages",
    [
        [ASK, ASK],
        [ASK, RULE, ASK],
        [{**RULE, "role": "developer"}, ASK],
        [{**ASK, "name": "anne"}],
        [{"role": "user", "content": [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]}],
        [ASK, {"role": "assistant", "content": "<think>Hm.</think>Noon."}, ASK],
    ],
)
def test_turns_that_no_bill_has_shown_are_estimates(messages):
    url = "https://api.groq.com/openai/v1/chat/completions"
    assert last_call(url, "llama-3.3-70b-versatile", messages=messages).quality == "estimated"


def test_a_model_s_own_template_is_an_estimate_on_a_server(model_folder):
    folder = str(model_folder("{% for m in messages %}<|open|>{{ m.content }}<|end|>{% endfor %}"))
    qualities = [ctxtui.load([ASK], folder, server=server).calls[-1].quality for server in (None, "groq")]
    assert qualities == ["counted", "estimated"]


def test_an_unknown_name_is_an_open_model_only_on_a_server_of_open_models():
    request = {"model": "harbour-pilot", "messages": [ASK]}
    assert [ctxtui.load(request, server=server).model.framing for server in ("groq", "azure")] == [BASE, "openai"]


def test_a_hidden_prompt_is_a_block_of_its_own_that_azure_lacks():
    def hidden(server):
        report = ctxtui.load([ASK], "grok-4-fast-reasoning", server=server)
        return [block.tokens for block in report.window(1) if block.block.name == "the server's system prompt"]

    assert (hidden("xai"), hidden("azure")) == ([148], [])


def test_tools_that_a_later_call_hides_keep_their_size_in_the_first(tmp_path):
    url, file = "https://openrouter.ai/api/v1/chat/completions", tmp_path / "calls.jsonl"
    first = {"model": "qwen/qwen3-32b", **REQUESTS["tools"]}
    second = first | {"messages": [ASK, CALLING, RESULT]}
    lines = [{"url": url, "request": body} for body in (first, second | {"tool_choice": "none"})]
    file.write_text("\n".join(map(json.dumps, lines)))
    on_ollama = {"model": "llama3.2:3b"}
    for alone, thread in ((lines[0], file), (first | on_ollama, second | on_ollama)):
        shown, hidden = ctxtui.load(thread).calls
        assert (shown.parts, hidden.parts["tools"]) == (ctxtui.load(alone).calls[0].parts, 0)


@pytest.mark.parametrize(
    ("server", "model", "is_shown"),
    [
        (None, "qwen3-8b", True),
        ("other", "qwen3-8b", False),
        ("ollama", "qwen3:8b", True),
        ("other", "gpt-oss-20b", True),
    ],
)
def test_most_servers_hide_tools_that_may_not_be_called(server, model, is_shown):
    call = ctxtui.load({"model": model, **REQUESTS["none"]}, server=server).calls[-1]
    assert bool(call.parts["tools"]) == is_shown


def test_ollama_s_mistral_loses_the_system_prompt_and_tools_after_a_result():
    asking, answering = ctxtui.load(
        {"model": "mistral:7b", "messages": [RULE, ASK, CALLING, RESULT], "tools": TOOLS}
    ).calls
    assert asking.parts["system"] and asking.parts["tools"]
    assert (answering.parts["system"], answering.parts["tools"]) == (0, 0)


@pytest.mark.parametrize(
    ("server", "model", "is_read"),
    [
        ("ollama", "qwen3:8b", False),
        ("ollama", "llama3.2", False),
        ("ollama", "qwen3.5:9b", True),
        ("groq", "llama-3.3-70b-versatile", False),
        ("together", "llama-3.3-70b", True),
    ],
)
def test_some_servers_drop_a_developer_s_message(server, model, is_read):
    def prompt(*messages):
        return ctxtui.load({"model": model, "messages": list(messages)}, server=server).calls[-1].prompt

    assert prompt({**RULE, "role": "developer"}, ASK) == (prompt(RULE, ASK) if is_read else prompt(ASK))


@pytest.mark.parametrize(("server", "model"), [("ollama", "gemma3:4b"), ("ollama", "qwen3:8b")])
def test_a_call_whose_every_message_is_dropped_is_still_an_estimate(server, model):
    report = ctxtui.load({"model": model, "messages": [{**RULE, "role": "developer"}]}, server=server)
    assert report.calls[-1].quality == "estimated"


def test_llama_4_runs_a_message_s_parts_together():
    parts = [{"type": "text", "text": "When is high tide"}, {"type": "text", "text": " at Brest?"}]
    url, model = "https://api.together.xyz/v1/chat/completions", "llama-4-scout"
    cut, whole = (last_call(url, model, messages=[ask]) for ask in ({**ASK, "content": parts}, ASK))
    assert cut.prompt == whole.prompt


def test_an_effort_turns_thinking_on_at_bedrock():
    def prompt(**body):
        url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/qwen.qwen3-32b-v1:0/converse"
        messages = [{"role": "user", "content": [{"text": ASK["content"]}]}]
        return last_call(url, "qwen.qwen3-32b-v1:0", messages=messages, **body).prompt

    assert prompt() - prompt(additionalModelRequestFields={"reasoning_config": "high"}) == 4


def test_venice_s_prompt_can_be_turned_off():
    def prompt(**body):
        return last_call("https://api.venice.ai/api/v1/chat/completions", "qwen3.5-9b", messages=[ASK], **body).prompt

    assert prompt() - prompt(venice_parameters={"include_venice_system_prompt": False}) == 1570


def test_json_is_asked_for_in_either_api_s_spelling():
    as_json = {"type": "json_object"}
    chat = last_call("https://api.x.ai/v1/chat/completions", "grok-4.3", messages=[ASK], response_format=as_json)
    responses = last_call("https://api.x.ai/v1/responses", "grok-4.3", input=[ASK], text={"format": as_json})
    assert responses.prompt == chat.prompt


def test_thinking_that_a_router_carries_in_its_details_is_read():
    url = "https://openrouter.ai/api/v1/chat/completions"
    details = [{"type": "reasoning.text", "text": CALLING["reasoning_content"]}]
    routed = {"role": "assistant", "reasoning_details": details, "tool_calls": [CALL]}
    plain, carried = (last_call(url, "z-ai/glm-4.7", messages=[ASK, reply, RESULT]) for reply in (CALLING, routed))
    assert carried.prompt == plain.prompt


def test_grok_reads_its_encrypted_thinking_in_later_turns():
    def prompt(*between):
        return last_call("https://api.x.ai/v1/responses", "grok-4.3", input=[ASK, *between, REPLY, ASK]).prompt

    assert prompt({"type": "reasoning", "summary": [], "encrypted_content": "A" * 590}) - prompt() == 100


@pytest.mark.parametrize(
    ("model", "body", "is_kept"),
    [
        ("glm-4.7", {}, False),
        ("glm-4.7", {"thinking": {"type": "enabled", "clear_thinking": False}}, True),
        ("deepseek-v4-pro", {}, False),
        ("deepseek-v4-pro", {"tools": TOOLS}, True),
    ],
)
def test_earlier_thinking_stays_where_the_request_keeps_it(model, body, is_kept):
    messages = [ASK, {**REPLY, "reasoning_content": "Herons wade."}, ASK]
    report = ctxtui.load({"model": model, "messages": messages, **body})
    assert any(block.kind == "thinking" and block.tokens for block in report.window(len(report.calls))) == is_kept


def test_ollama_shows_only_the_keys_of_a_tool_that_it_reads(laid_out):
    def definition(name):
        ours = laid_out(family_model(name)._replace(server="ollama"), [ASK], tools=TOOLS[:1])
        return ours.of(0, "content")

    port = {"port": {"type": "string", "description": "The port's name."}}
    schema = json.loads(definition("llama3.2:3b"))["function"]["parameters"]
    assert schema == {"type": "object", "required": ["port"], "properties": port}
    compact = json.dumps(port, separators=(",", ":"))
    assert definition("qwen3:8b") == f"{{tides Looks it up. {{object <nil> <nil> [port] {compact}}}}}"


@pytest.mark.parametrize(
    ("family", "pixels", "tokens"),
    [
        ("qwen3", (330, 291), 10 * 9 + 2),
        ("qwen3", (8, 8), 8 * 8 + 2),
        ("qwen2.5", (8400, 8400), 128 * 128 + 2),
        ("mistral", (600, 560), (22 + 1) * 20),
        ("mistral-nemo", (2048, 1024), (64 + 1) * 32),
        ("llama4", (300, 300), 145 + 2),
        ("llama4", (600, 560), (4 + 1) * 145 + 2),
        ("llama4", (3000, 2000), (5 * 3 + 1) * 145 + 2),
        ("nova", (540, 360), (3 * 2 + 1) * 260),
        ("gemma4", (330, 291), 17 * 15 + 2),
    ],
)
def test_an_image_costs_by_its_size(family, pixels, tokens):
    assert image_tokens(pixels, rules_for(family, "", "")["image"]) == tokens
