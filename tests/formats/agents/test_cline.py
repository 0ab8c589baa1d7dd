import json

from tests.formats.agents.logs import kinds, parse, prompts, reasons, thread_of, windows, write

TASK = "<task>\nq\n</task>\n<environment_details>here</environment_details>"
RESULT = "[read_file for 'a'] Result: text"
HISTORY = [
    {"role": role, "content": text}
    for role, text in zip(["user", "assistant"] * 3, [TASK, "a1", RESULT, "a2", "q3", "a3"], strict=True)
]


def started(number, **fields):
    details = {"request": HISTORY[2 * number]["content"], "tokensIn": 1, "cacheWrites": 10, "cacheReads": 100 * number}
    text = json.dumps(details)
    return {"ts": 1, "type": "say", "say": "api_req_started", "text": text, **fields}


SCREEN = [started(0), started(1), started(2, conversationHistoryDeletedRange=[2, 3])]


def test_results_in_plain_text_are_not_the_users_words():
    assert kinds(thread_of(HISTORY))[:4] == ["user", "system", "assistant", "tool_result"]


def test_screen_messages_give_usage_and_what_was_cut():
    thread = thread_of(SCREEN)
    assert (prompts(thread), reasons(thread)) == ([11, 111, 211], {RESULT: "dropped"})


def test_a_tasks_history_takes_usage_cuts_and_model_from_the_files_beside_it(tmp_path):
    write(tmp_path / "tasks/1/ui_messages.json", SCREEN)
    write(tmp_path / "tasks/1/task_metadata.json", {"model_usage": [{"model_id": "claude-a"}]})
    thread = parse(write(tmp_path / "tasks/1/api_conversation_history.json", HISTORY)).conversations[0]
    assert (prompts(thread), thread.model) == ([11, 111, 211], "claude-a")
    assert windows(thread)[-1][2:] == ["a1", "q3"]


def stored(id, prompt=None):
    role = {"role": "assistant", "metrics": {"inputTokens": prompt}} if prompt else {"role": "user"}
    return {"id": id, "content": id, **role}


SESSION = {
    "version": 1,
    "updated_at": "",
    "agent": "lead",
    "messages": [stored("q1"), stored("a1", 900), stored("q2"), stored("a2", 100)],
}


def result(name, text):
    return {"role": "user", "content": [{"type": "tool_result", "name": name, "content": [{"result": text}]}]}


def test_a_long_result_is_sent_without_its_middle_and_a_file_has_more_room():
    long = "a" * 10_000 + "b" * 10_000
    messages = [result("run_commands", long), result("read_files", long)]
    command, file = (
        json.loads(text) for text in windows(thread_of({**SESSION, "origin": {}, "messages": messages}))[0]
    )
    assert command == [{"result": "a" * 3983 + "\n\n...[truncated 12034 chars]...\n\n" + "b" * 3983}]
    assert file == [{"result": long}]


def test_outdated_reads_are_blanked_together_once_that_frees_enough():
    def read(query):
        call = {"type": "tool_use", "id": "t", "name": "read_files"}
        answer = {"type": "tool_result", "tool_use_id": "t", "name": "read_files"}
        answer["content"] = [{"query": query, "result": "x" * 40_000}]
        return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]

    messages = [*read("a:1-9"), *read("b"), *read("a"), *read("b"), stored("done", 1)]
    thread = thread_of({**SESSION, "origin": {}, "messages": messages})
    blanked = [["[outdated" in text for text in window if text] for window in windows(thread)]
    assert blanked[-2:] == [[False, False, False], [True, True, False, False]]


def test_the_wrapper_of_a_question_is_not_sent_and_a_reminder_is_not_the_users():
    messages = [stored('<user_input mode="act">q</user_input>'), stored("[SYSTEM] Go on.")]
    thread = thread_of({**SESSION, "messages": messages})
    assert (windows(thread), kinds(thread)) == ([["q", "[SYSTEM] Go on."]], ["user", "system"])


def test_a_subagent_hangs_under_the_call_that_gave_it_its_task(tmp_path):
    spawn = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "input": {"task": "q1"}}]}
    write(tmp_path / "s/helper.messages.json", {**SESSION, "agent": "subagent"})
    thread = parse(write(tmp_path / "s/s.messages.json", {**SESSION, "messages": [stored("q"), spawn]})).conversations[
        0
    ]
    assert thread.blocks[thread.subagents[0].started_by].part.call_id == "t"


def test_a_session_takes_its_compaction_and_subagents_from_its_folder(tmp_path):
    write(tmp_path / "s/s.compaction.json", {"source_message_count": 3, "messages": [stored("sum"), stored("q2")]})
    write(tmp_path / "s/helper.messages.json", {**SESSION, "agent": "subagent"})
    thread = parse(write(tmp_path / "s/s.messages.json", SESSION)).conversations[0]
    assert (windows(thread)[-1], thread.notes) == (["sum", "q2"], ())
    assert [subagent.name for subagent in thread.subagents] == ["helper"]
