import json

from tests.formats.loading import evictions, lines, only, read, said, windows


def test_chatgpt_branches_are_rewound_and_the_current_one_comes_last():
    def node(parent, role, text):
        return {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}

    mapping = {
        "q": node(None, "user", "q"),
        "a": node("q", "assistant", "a"),
        "kept": node("a", "user", "kept"),
        "edited": node("a", "user", "edited"),
        "lost": node("edited", "assistant", "lost"),
        "first try": node("kept", "assistant", "first try"),
        "again": node("kept", "assistant", "again"),
    }
    thread = only([{"mapping": mapping, "current_node": "first try"}])
    assert windows(thread) == [["q"], ["q", "a", "edited"], ["q", "a", "kept"], ["q", "a", "kept"]]
    assert (evictions(thread), thread.blocks[-1].text) == ([("edited", "rewound")], "first try")


def test_claude_attachments_are_documents_and_an_edited_first_message_is_a_branch():
    def message(uuid, sender, parent="00000000-0000", **fields):
        return {"uuid": uuid, "sender": sender, "text": uuid, "parent_message_uuid": parent, **fields}

    attached = [{"file_name": "notes.txt", "extracted_content": "notes"}]
    messages = [message("q", "human"), message("a", "assistant", "q"), message("edit", "human", attachments=attached)]
    thread = only({"chat_messages": messages})
    assert (windows(thread), thread.blocks[2].kind) == ([["q"], ["notes", "edit"]], "document")


def test_a_damaged_conversation_is_skipped_by_number():
    good = {"chat_messages": [{"sender": "human", "text": "q"}]}
    transcript = read(json.dumps([good, {"chat_messages": [{}]}, good]))
    assert (len(transcript.conversations), transcript.warnings[0].text[:22]) == (2, "conversation 2 skipped")


def span(id, start, end, **attributes):
    return {"traceID": "t", "spanID": id, "startTime": start, "duration": end - start,
            "tags": [{"key": key, "value": value} for key, value in attributes.items()]}  # fmt: skip


def test_one_call_traced_by_two_libraries_counts_once():
    asked = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "q", "gen_ai.completion.0.content": "a"}
    spans = [span("1", 1, 9, **asked), span("2", 2, 8, **asked, **{"gen_ai.usage.prompt_tokens": "12"})]
    thread = only({"data": [{"spans": spans}]})
    assert (said(thread), [call.usage.prompt for call in thread.calls]) == ([("user", "q"), ("assistant", "a")], [12])


def test_a_trace_without_content_still_shows_its_prompt_sizes():
    thread = only(lines(*(span(str(n), n, n + 1, **{"gen_ai.usage.input_tokens": n}) for n in (30, 10))))
    assert ([call.usage.prompt for call in thread.calls], "no messages" in thread.notes[0]) == ([10, 30], True)


def test_a_streamed_langgraph_state_is_one_conversation():
    messages = [{"type": kind, "data": {"content": kind}} for kind in ("human", "ai", "human")]
    assert len(only(lines(*({"messages": messages[:n]} for n in (1, 2, 3)))).blocks) == 3


def test_only_pydantic_ais_latest_instructions_are_sent():
    def turn(instructions):
        asked = {
            "kind": "request",
            "instructions": instructions,
            "parts": [{"part_kind": "user-prompt", "content": "q"}],
        }
        return [asked, {"kind": "response", "parts": [{"part_kind": "text", "content": "a"}]}]

    assert windows(only([*turn("old"), *turn("new")])) == [["old", "q"], ["new", "q", "a", "q"]]
