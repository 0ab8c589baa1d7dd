import pytest

import ctxtui
from tests.formats.loading import evictions, lines, only, user

MEMBERS = [{"type": "function", "name": name, "description": f"About the {name}."} for name in ("tide", "moon")]
NAMESPACE = {"type": "namespace", "name": "sea", "description": "The sea.", "tools": MEMBERS}


def tool_names(body):
    return [block.name for block in only(body).blocks if block.kind == "tool_definition"]


def test_a_namespace_is_its_tools_unless_it_is_deferred():
    body = {"model": "gpt-5", "input": "Hello", "tools": [NAMESPACE]}
    assert tool_names(body) == ["tide", "moon"]
    assert tool_names({**body, "tools": [{**NAMESPACE, "defer_loading": True}]}) == ["sea"]


@pytest.mark.parametrize(
    "fields",
    [
        {"input": [user("Hello")], "tools": [NAMESPACE]},
        {"input": [{"type": "additional_tools", "role": "developer", "tools": [NAMESPACE]}, user("Hello")]},
    ],
    ids=["tools", "input"],
)
def test_a_fitted_request_keeps_its_namespace(fields):
    assert ctxtui.fit({"model": "gpt-5", **fields}, offline=True)["tools"] == [NAMESPACE]


def test_a_billing_header_is_no_block_and_its_change_is_no_eviction():
    def body(check, *messages):
        texts = (f"x-anthropic-billing-header: cch={check};", "Be brief.")
        return {"system": [{"type": "text", "text": text} for text in texts], "messages": messages}

    question = user("When does the ferry leave the harbour?")
    thread = only(lines(body(1, question), body(2, question, {"role": "assistant", "content": "Six."}, user("Thanks"))))
    assert (thread.blocks[0].text, evictions(thread)) == ("Be brief.", [])
