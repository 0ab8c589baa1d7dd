"""Each of OpenAI's counting rules, pinned by a made-up request.

The numbers are what the rules give, and not bills. A row holds a count for each of its test's requests, in order, and
"~" marks an estimate. The models are those on either side of each change in data/openai.toml.
"""

import pytest

from ctxtui.formats.wire import openai_chat, openai_responses
from ctxtui.formats.wire.common import Prompt
from ctxtui.transcript import Message, Part, Request

PORT = {"type": "object", "properties": {"port": {"type": "string"}}}
TIDE = {"name": "tide", "description": "Finds the next tide.", "parameters": PORT}
MOON = TIDE | {"name": "moon"}
QUESTION = {"role": "user", "content": "When?"}
# It ends in a letter, so that a newline after it is a token of its own.
SYSTEM = {"role": "system", "content": "Be brief"}
REPLY = {"role": "assistant", "content": "Noon."}
ARGUMENTS = '{"port": "Cork"}'


def chat(*messages, functions=(), **settings):
    tools = [{"type": "function", "function": each} for each in functions]
    return openai_chat.prompt({"messages": list(messages or [QUESTION]), "tools": tools, **settings})


def responses(*items, functions=(), **settings):
    tools = [{"type": "function", **each} for each in functions]
    return openai_responses.prompt({"input": list(items or [QUESTION]), "tools": tools, **settings})


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-3.5-turbo-0301", [10, 17, 25, 15, 10, 11]),
        ("gpt-35-turbo", [9, 15, 22, 13, 11, 10]),
        ("gpt-4", [9, 15, 22, 13, 11, 10]),
        ("gpt-4o", [9, 15, 22, 13, 11, 10]),
        ("gpt-5", [8, 14, 23, 14, 10, 9]),
        ("gpt-5-chat-latest", [9, 15, 22, 13, 11, 10]),
        ("gpt-audio", [9, 15, 22, 13, 11, 10]),
        ("o1-mini", [9, 15, 22, 13, 11, 10]),
        ("o1", [8, 14, 21, 12, 10, 9]),
        ("o3", [8, 14, 23, 14, 10, 9]),
    ],
)
def test_messages(counts, model, expected):
    in_parts = {"role": "user", "content": [{"type": "text", "text": part} for part in ("High ti", "de?")]}
    sizes = counts(
        model,
        chat(QUESTION),
        chat(SYSTEM, QUESTION),
        chat(QUESTION, REPLY, QUESTION),
        chat(QUESTION, REPLY | {"content": ""}),
        chat(QUESTION | {"name": "ann"}),
        chat(in_parts),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", [43, 61, 56, 43, 46, 46]),
        ("gpt-5", [124, 142, 136, 124, 130, 130]),
        ("o3", [43, 61, 55, 43, 49, 49]),
    ],
)
def test_the_heading_for_tools_in_chat_completions(counts, model, expected):
    sizes = counts(
        model,
        chat(functions=[TIDE]),
        chat(functions=[TIDE, MOON]),
        chat(functions=[TIDE | {"description": ""}, MOON]),
        chat(functions=[TIDE], parallel_tool_calls=False),
        chat(SYSTEM, QUESTION, functions=[TIDE]),
        chat(SYSTEM | {"content": "Be brief."}, QUESTION, functions=[TIDE]),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4.1", [37, 37, 44, 43, "~119"]),
        ("gpt-5", [42, 120, 48, 48, 124]),
        ("gpt-5.3", [42, 120, 48, 48, 124]),
        ("gpt-5.4", [42, 42, 48, 48, 124]),
        ("o3", [39, 39, 45, 45, "~121"]),
    ],
)
def test_the_heading_for_tools_in_responses(counts, model, expected):
    sizes = counts(
        model,
        responses(functions=[TIDE]),
        responses(functions=[TIDE], parallel_tool_calls=False),
        responses(functions=[TIDE], instructions="Be brief"),
        responses(SYSTEM, QUESTION, functions=[TIDE]),
        responses(QUESTION, {"type": "additional_tools", "tools": [{"type": "function", **TIDE}]}),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4.1", [44, 43, 52, 46, 55]),
        ("gpt-5", [124, 124, 124, 42, 60]),
    ],
)
def test_tool_choice(counts, model, expected):
    sizes = counts(
        model,
        chat(functions=[TIDE], tool_choice="none"),
        chat(functions=[TIDE], tool_choice="required"),
        chat(functions=[TIDE], tool_choice={"type": "function", "function": {"name": "tide"}}),
        responses(functions=[TIDE], tool_choice="required"),
        responses(functions=[TIDE, MOON], tool_choice="required"),
    )
    assert sizes == expected


def test_tool_definitions(counts):
    union = TIDE | {"parameters": {"properties": {"port": {"description": "Its name", "type": ["string", "null"]}}}}
    grammar = {"definition": "start: /[a-z]+/"}
    namespace = {"type": "namespace", "name": "sea", "description": "The sea.", "tools": [TIDE, MOON]}
    assert counts(
        "gpt-4.1",
        chat(functions=[union]),
        responses(functions=[union]),
        responses(functions=[TIDE | {"defer_loading": True}]),
        responses(tools=[{"type": "custom", "name": "tide", "format": grammar}]),
        chat(tools=[{"type": "custom", "custom": {"name": "tide", "format": {"grammar": grammar}}}]),
        responses(tools=[namespace]),
        responses(tools=[namespace | {"defer_loading": True}]),
    ) == [60, 43, "~31", "~84", "~90", "~58", "~22"]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", ["~309", "~859", "~1309", "~1709", "~559", "~459", "~309"]),
        ("gpt-5", ["~4408", "~858", "~1308", "~1708", "~558", "~458", "~308"]),
    ],
)
def test_built_in_tools(counts, model, expected):
    kinds = ["web_search", "file_search", "code_interpreter", "image_generation", "mcp", "tool_search", "unheard_of"]
    assert counts(model, *(responses(tools=[{"type": kind}]) for kind in kinds)) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", [42, 45, 45, 72, 59]),
        ("gpt-5", [37, 44, 44, 159, 56]),
    ],
)
def test_response_schemas_in_chat_completions(counts, model, expected):
    schema = {"type": "json_schema", "json_schema": {"name": "tide", "description": "A tide.", "schema": PORT}}
    sizes = counts(
        model,
        chat(response_format=schema),
        chat(SYSTEM, QUESTION, response_format=schema),
        chat(SYSTEM | {"content": "Be brief."}, QUESTION, response_format=schema),
        chat(SYSTEM, QUESTION, functions=[TIDE], response_format=schema),
        chat(QUESTION, REPLY, QUESTION, response_format=schema),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4.1", [35, 42, 63, 48]),
        ("gpt-5", [33, 40, 67, 48]),
    ],
)
def test_response_schemas_in_responses(counts, model, expected):
    schema = {"format": {"type": "json_schema", "name": "tide", "description": "A tide.", "schema": PORT}}
    sizes = counts(
        model,
        responses(text=schema),
        responses(instructions="Be brief", text=schema),
        responses(functions=[TIDE], text=schema),
        responses(QUESTION, REPLY, QUESTION, text=schema),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", [37, 38, 37, 43, 39, 79, 101]),
        ("gpt-4o-mini", [37, 38, 37, 43, 39, "~87", "~113"]),
        ("gpt-5", [42, 43, 42, 50, 44, 84, 106]),
        ("o3-mini", [36, 37, 36, 42, 38, 84, 106]),
        ("o3", [42, 43, 42, 50, 44, 84, 106]),
    ],
)
def test_calls_and_results_in_chat_completions(counts, model, expected):
    def exchange(ids, arguments=ARGUMENTS, **reply):
        calls = [{"id": id, "function": {"name": "tide", "arguments": arguments}} for id in ids]
        results = [{"role": "tool", "tool_call_id": id, "content": "Midi, marée haute"} for id in ids]
        return chat(QUESTION, {"role": "assistant", "tool_calls": calls, **reply}, *results)

    sizes = counts(
        model,
        exchange("a"),
        exchange("a", arguments="[1,  2]"),
        exchange("a", content=[{"type": "text", "text": ""}]),
        exchange("a", content="Looking."),
        exchange("a", name="ann"),
        exchange("ab"),
        exchange("abc"),
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4.1", [32, "~35", 32, 55, 55]),
        ("gpt-5", [37, "~40", 37, 66, 66]),
        ("gpt-5.3", [37, "~40", 37, 66, 66]),
        ("gpt-5.4", [40, 40, 40, 82, 82]),
    ],
)
def test_calls_and_results_in_responses(counts, model, expected):
    def exchange(ids, store=None, **stored):
        calls = [{"type": "function_call", "call_id": id, "name": "tide", "arguments": ARGUMENTS} for id in ids]
        results = [{"type": "function_call_output", "call_id": id, "output": "Noon"} for id in ids]
        return responses(QUESTION, *(call | stored for call in calls), *results, store=store)

    singles = [exchange("a"), exchange("a", id="fc_1"), exchange("a", store=False, id="fc_1")]
    assert counts(model, *singles, exchange("ab"), exchange("ab", id="fc_1")) == expected


def test_parallel_results_that_cannot_be_read_are_messages_of_their_own(counts):
    results = [Message("tool", [Part("tool_result", "Noon", "tide", id, opaque=True)]) for id in "ab"]
    calls = Message("assistant", [Part("tool_call", ARGUMENTS, "tide", id) for id in "ab"])
    assert counts("gpt-4o", Prompt([calls, *results], Request("openai-chat"))) == ["~70"]


def on(server, prompt):
    return prompt._replace(request=prompt.request._replace(server=server))


def answered(result="Noon", name="tide", **reply):
    calls = [{"id": "a", "function": {"name": name, "arguments": ARGUMENTS}}]
    answer = {"role": "tool", "tool_call_id": "a", "content": result}
    return chat(QUESTION, {"role": "assistant", "tool_calls": calls, **reply}, answer)


def test_a_result_in_several_parts_is_one_message(total):
    parts = [{"type": "text", "text": text} for text in ("Noon", "Cork")]
    assert total("gpt-4o", answered(parts)) == total("gpt-4o", answered("Noon\nCork"))


def test_only_the_call_pays_for_a_name_that_does_not_merge_with_its_dot(total):
    assert total("gpt-4o", answered(name="bash")) - total("gpt-4o", answered(name="add")) == 1


def test_gpt_4_reads_tools_as_in_2023(counts):
    forced = {"type": "function", "function": {"name": "tide"}}
    prompts = [chat(functions=[TIDE]), chat(functions=[TIDE], tool_choice=forced), answered(), responses()]
    assert counts("gpt-4", *prompts) == [45, 51, 31, 8]
    assert counts("gpt-4-turbo", *prompts) == [44, 53, 34, 9]


def test_responses_ignores_a_nested_function(total):
    nested = responses(functions=[{"name": "tide", "function": TIDE}])
    assert total("gpt-5", nested) == total("gpt-5", responses(functions=[{"name": "tide"}]))


def test_a_tool_search_that_the_client_runs_is_sized_by_its_own_definition(counts):
    search = {"type": "tool_search", "execution": "client", "parameters": PORT}
    short, long = (responses(tools=[search | {"description": "tide" + " tide" * n}]) for n in (0, 1000))
    assert counts("gpt-5.6-sol", short, long) == ["~40", "~1040"]


def test_tools_that_join_others_mid_way_have_a_heading_of_their_own(total):
    later = {"type": "additional_tools", "tools": [{"type": "function", **MOON}]}
    apart, together = responses(QUESTION, later, functions=[TIDE]), responses(functions=[TIDE, MOON])
    assert total("gpt-5.4", apart) - total("gpt-5.4", together) == 82 + 19


def test_a_custom_tool_with_no_grammar_still_has_a_note(total):
    custom, function = (responses(tools=[{"type": kind, "name": "tide"}]) for kind in ("custom", "function"))
    assert total("gpt-5.6", custom) - total("gpt-5.6", function) == 16


def test_parts_do_not_merge_across_a_cache_breakpoint(counts):
    def parted(**marks):
        parts = [{"type": "text", "text": "High ti", **marks}, {"type": "text", "text": "de?"}]
        return chat({"role": "user", "content": parts})

    assert counts("gpt-5.6", parted(), parted(prompt_cache_breakpoint={"mode": "explicit"})) == [9, 10]


def test_a_call_and_its_result_both_name_their_namespace(total):
    def cost(namespace):
        call = {"type": "function_call", "call_id": "a", "name": "tide", "namespace": namespace, "arguments": "{}"}
        return total(
            "gpt-5.4", responses(QUESTION, call, {"type": "function_call_output", "call_id": "a", "output": ""})
        )

    assert cost("sea_level_data") - cost("sea") == 2 * 2


def test_chat_completions_escapes_a_response_schema(total):
    def cost(description):
        schema = {"name": "tide", "schema": {"description": description}}
        in_chat = chat(response_format={"type": "json_schema", "json_schema": schema})
        return total("gpt-4.1", in_chat) - total("gpt-4.1", responses(text={"format": schema}))

    assert cost("潮") > cost("tide")


@pytest.mark.parametrize("server", ["openrouter", "vercel"])
def test_a_router_passes_gpt_5_to_responses(counts, server):
    assert counts("gpt-5", on(server, chat(functions=[TIDE])), responses(functions=[TIDE])) == ["~42", 42]
    assert counts("gpt-4o", on(server, chat(functions=[TIDE])), chat(functions=[TIDE])) == ["~43", 43]


@pytest.mark.parametrize(("model", "saved"), [("gpt-4o", 0), ("o3-mini", 3), ("o4-mini", 3), ("gpt-5", 0)])
def test_results_on_azure(counts, model, saved):
    own, on_azure = counts(model, answered(), on("azure", answered()))
    assert own - on_azure == saved


def test_what_bills_do_not_confirm_is_an_estimate(counts):
    dated = TIDE | {"parameters": {"properties": {"port": {"type": "string", "format": "date"}}}}
    prompts = [
        chat(prediction={"content": "Noon."}),
        responses(reasoning={"mode": "pro"}),
        responses(functions=[dated]),
    ]
    assert counts("gpt-5", *prompts) == ["~8", "~8", "~42"]
    assert counts("gpt-4o", responses()) == ["~9"]
    assert counts("gpt-4.1-nano", responses(), responses(functions=[TIDE])) == [9, "~37"]


@pytest.mark.parametrize(
    ("model", "server", "envelope"),
    [
        ("gpt-5", "", 850),
        ("gpt-5-nano", "", 1100),
        ("gpt-5-nano", "azure", 900),
        ("gpt-5.5", "", 905),
        ("gpt-5.5", "bedrock", 680),
    ],
)
def test_encrypted_reasoning_goes_by_its_length_whatever_its_summary(counts, model, server, envelope):
    def reasoning(size, words):
        summary = [{"type": "summary_text", "text": "tide " * words}]
        return on(
            server, responses(QUESTION, {"type": "reasoning", "encrypted_content": "A" * size, "summary": summary})
        )

    assert counts(model, *(reasoning(envelope + 630, words) for words in (0, 50, 500))) == ["~108"] * 3


def test_a_router_passes_encrypted_reasoning_on(total):
    details = [{"type": "reasoning.summary"}, {"type": "reasoning.encrypted", "data": "A" * (850 + 630)}]
    sealed = answered(reasoning="Two ports.", reasoning_details=details)
    assert total("gpt-5", on("openrouter", sealed)) - total("gpt-5", on("openrouter", answered())) == 100


def test_a_message_between_agents_is_not_counted_as_its_ciphertext(total):
    def cost(ciphertext):
        call = {"type": "function_call", "name": "send", "namespace": "team", "arguments": f'{{"to":"{ciphertext}"}}'}
        message = {"type": "agent_message", "content": [{"type": "encrypted_content", "encrypted_content": ciphertext}]}
        return total("gpt-5.6-sol", responses(QUESTION, call, message))

    assert cost("gAAAAA" + "x7Q-" * 181) - cost("") == 2 * 100


def test_a_message_with_no_parts_is_free_on_responses_alone(counts):
    empty = {"role": "system", "content": []}
    assert counts("gpt-5", responses(empty, QUESTION), responses(), chat(empty, QUESTION)) == [8, 8, 12]


def test_openrouter_passes_gpt_4o_mini_to_chat_completions(total):
    routed = on("openrouter", responses(functions=[TIDE]))
    assert total("gpt-4o-mini", routed) == total("gpt-4o-mini", chat(functions=[TIDE]))
