import pytest

from ctxtui.analysis.labels import ToolCalls
from tests.analysis.made_up import profile_of, tool_use, user


def names(messages):
    blocks = profile_of([user("Go."), *messages]).sized.blocks
    return [ToolCalls(blocks).describe(block) for block in blocks if block.kind == "tool_result"]


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"limit": 5, "file_path": "/home/ann/work/shop/src/checkout/cart.py"}, "t(…/shop/src/checkout/cart.py)"),
        ({"description": "Test", "command": "cd /home/ann && pytest -x"}, "t(pytest -x)"),
        ({"command": ["bash", "-lc", "ls"]}, "t(ls)"),
        ({"input": "*** Begin Patch\n*** Update File: cart.py\n@@"}, "t(cart.py)"),
        ({"n": 3}, 't({"n": 3})'),
    ],
)
def test_a_result_goes_by_what_its_tool_was_called_on(arguments, name):
    assert names(tool_use(0, "ok", "t", **arguments)) == [name]


def test_a_call_id_that_is_used_again_pairs_with_the_nearest_call():
    assert names([*tool_use(0, "ok", path="a"), *tool_use(0, "ok", path="b")]) == ["read(a)", "read(b)"]
