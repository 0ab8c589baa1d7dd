from ctxtui.formats.wire import openai_chat as wire


def test_tools_follow_the_opening_system_message():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    tools = [{"type": "function", "function": {"name": "tide"}}, {"type": "custom", "custom": {"name": "sql"}}]
    prompt = wire.prompt({"messages": messages, "tools": tools})
    assert [(part.kind, part.name) for message in prompt.messages for part in message.parts] == [
        ("system", ""),
        ("tool_definition", "tide"),
        ("tool_definition", "sql"),
        ("user", ""),
    ]


def test_a_legacy_function_call_pairs_with_its_result():
    call = wire.message({"role": "assistant", "content": None, "function_call": {"name": "tide", "arguments": "{}"}})
    result = wire.message({"role": "function", "name": "tide", "content": "high"})
    assert [part.call_id for part in (*call.parts, *result.parts)] == ["tide", "tide"]
