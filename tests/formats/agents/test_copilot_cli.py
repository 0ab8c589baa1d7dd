import pytest

from tests.formats.agents.logs import kinds, parse, prompts, reasons, side_calls, thread_of, windows


def event(type, **data):
    return {"type": type, "data": data}


def user(text, **data):
    return event("user.message", content=text, **data)


def reply(text, *calls, **data):
    requests = [{"toolCallId": id, "name": "ls", "arguments": id} for id in calls]
    return event("assistant.message", content=text, toolRequests=requests, **data)


def result(id, text):
    return event("tool.execution_complete", toolCallId=id, result={"content": text})


def billed(prompt, **usage):
    return event("session.usage_record", usage={"inputTokens": prompt, **usage})


def test_what_the_program_puts_around_a_question_is_not_the_users():
    thread = thread_of(user("q", transformedContent="<date/>q<reminder/>"))
    assert (windows(thread), kinds(thread)) == ([["<date/>", "q", "<reminder/>"]], ["system", "user", "system"])


def test_the_latest_system_prompt_comes_first_and_the_window_is_the_programs():
    first, second = (event("system.message", role="system", content=text) for text in ("Be brief.", "Be kind."))
    thread = thread_of(user("q1"), first, billed(9, maxPromptTokens=500), reply("a1"), user("q2"), second, reply("a2"))
    assert windows(thread) == [["Be brief.", "q1"], ["Be kind.", "q1", "a1", "q2"]]
    assert thread.window == 500


def test_results_are_sent_in_the_order_of_their_calls_and_a_skill_after_them():
    skill = event("skill.invoked", name="prune", content="Cut.")
    delivered = event("skill.context_delivered_ref", source="skill-prune", prefix="<s>", suffix="</s>")
    thread = thread_of(user("q"), reply("", "t", "u"), result("u", "2"), skill, delivered, result("t", "1"), reply("a"))
    assert windows(thread)[-1] == ["q", "t", "u", "1", "2", "<s>Cut.</s>"]


def test_the_chunks_of_a_reply_are_one_call_and_sampling_is_a_side_call():
    sampling = billed(7, interactionType="conversation-sampling")
    thread = thread_of(user("q"), billed(50), sampling, reply("a", apiCallId="c"), reply("b", apiCallId="c"))
    assert (prompts(thread), side_calls(thread)) == ([50], [("sampling", 7, 0)])


@pytest.mark.parametrize("success", [True, False])
def test_a_compaction_keeps_what_came_while_it_ran_and_quotes_the_user(success):
    done = event("session.compaction_complete", success=success, summaryContent="S", compactionTokensUsed={"input": 70})
    start = (user("q"), reply("", "t"), result("t", "1"), event("session.compaction_start"))
    thread = thread_of(*start, reply("", "u"), result("u", "2"), done, reply("a"))
    before = ["<user_message>\nq\n</user_message>\n<summary>\nS\n</summary>"] if success else ["q", "t", "1"]
    assert windows(thread)[-1] == [*before, "u", "2"]
    assert side_calls(thread) == [("compaction", 70, 2)]


def test_a_truncation_takes_the_oldest_exchanges_and_says_that_this_is_assumed():
    start = (user("q"), reply("", "t"), result("t", "1"), reply("", "u"), result("u", "2"))
    thread = thread_of(*start, event("session.truncation", postTruncationMessagesLength=4), reply("a"))
    assert windows(thread)[-1] == ["q", "u", "2"]
    assert "assumed" in thread.notes[0]


def test_discovered_instructions_end_with_the_process():
    found = event("system.notification", content="sub/AGENTS.md", kind={"type": "instruction_discovered"})
    thread = thread_of(user("q"), found, reply("a1"), event("session.resume"), user("q2"))
    assert reasons(thread) == {"sub/AGENTS.md": "dropped"}


@pytest.mark.parametrize("owner", [{"agentId": "x"}, {"parentToolCallId": "t"}])
def test_a_subagents_events_are_not_its_parents(owner):
    def its(line):
        return {**line, **owner} if "agentId" in owner else {**line, "data": line["data"] | owner}

    started = its(event("subagent.started", toolCallId="t", agentDisplayName="survey"))
    own = map(its, [user("task"), billed(900), reply("found")])
    thread = thread_of(user("q"), reply("", "t"), started, *own, result("t", "found"))
    (subagent,) = thread.subagents
    assert (subagent.name, prompts(subagent.thread), thread.blocks[subagent.started_by].text) == ("survey", [900], "t")
    assert windows(thread)[-1] == ["q", "t", "found"]


def test_a_real_log_without_usage_has_a_call_for_each_reply(real_data):
    transcript = parse(real_data / "transcripts/copilot-cli/events-1.jsonl")
    (thread,) = transcript.conversations
    assert (transcript.format, transcript.warnings, prompts(thread)) == ("copilot-cli", [], [None] * 75)
    assert kinds(thread).count("tool_call") == kinds(thread).count("tool_result") == 86
