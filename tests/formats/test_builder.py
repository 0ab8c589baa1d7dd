import pytest

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.transcript import Message, Part, Usage
from tests.formats.agents.logs import reasons, windows


def said(role, text):
    return Message(role, [Part(role, text)])


@pytest.fixture
def builder():
    """After one call."""
    builder = ThreadBuilder(lambda message, part: [(part.kind, part.text, part.name)])
    builder.converse([said("system", "rules"), said("user", "q1"), said("assistant", "a1")])
    return builder


def test_a_thread_that_ends_unanswered_has_one_call_not_yet_sent(builder):
    builder.add(Message("user", [Part("system", "reminder")]))
    assert [call.sent for call in builder.thread().calls] == [True]
    builder.add(said("user", "q2"))
    assert [call.sent for call in builder.thread().calls] == [True, False]


def test_a_result_shares_the_turn_exchange_and_name_of_its_call(builder):
    builder.extend_reply(Message("assistant", [Part("tool_call", "{}", "ls", "t")]))
    builder.add(said("user", "q2"))
    (id,) = builder.add(Message("tool", [Part("tool_result", "files", call_id="t")]))
    call, result = builder.tool_call("t"), builder.blocks[id]
    assert (result.turn, result.exchange, result.name) == (call.turn, call.exchange, "ls")


def test_a_block_that_leaves_and_returns_between_two_calls_never_left(builder):
    builder.hold([0], "rewound")
    builder.restore([1])
    assert not builder.thread(whole=True).calls[-1].removed


def test_a_compaction_keeps_the_instructions_and_its_summary_goes_first(builder):
    builder.compact(builder.add(said("user", "q2")))
    builder.add_first(Message("user", [Part("summary", "so far")]))
    assert windows(builder.thread())[-1] == ["rules", "so far", "q2"]
    assert reasons(builder.thread()) == {"q1": "compacted"}


def test_a_replacement_takes_the_place_of_its_origin(builder):
    new = builder.replace(1, "gone", "cleared")
    assert windows(builder.thread())[-1] == ["rules", "gone", "a1"]
    assert builder.blocks[new].origin == 1


def test_a_usage_of_zero_is_no_usage(builder):
    builder.report(Usage(0))
    assert builder.calls[-1].usage is None


def test_a_subagent_can_be_named_late_or_withdrawn(builder):
    child = builder.subagent("unknown")
    child.add(said("user", "task"))
    (starter,) = builder.extend_reply(Message("assistant", [Part("tool_call", "{}", "Task", "t")]))
    builder.adopt(child, "explorer", "t")
    assert [(found.name, found.started_by) for found in builder.thread().subagents] == [("explorer", starter)]
    builder.disown(child)
    assert builder.thread().subagents == ()


def test_adding_to_a_fork_leaves_the_original_alone(builder):
    before = builder.thread()
    builder.fork().add(said("user", "q2"))
    assert builder.thread() == before
