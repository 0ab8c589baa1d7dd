"""Cursor, VS Code, Open WebUI, LM Studio and AI Studio, on made-up chats."""

import json

import pytest

import ctxtui
from ctxtui.errors import InputError
from tests.formats.loading import FOLDER, evictions, lines, only, read, said, windows


def prompts(thread):
    return [call.usage and call.usage.prompt for call in thread.calls]


def test_cursors_missing_results_are_noted_and_not_invented():
    thread = only((FOLDER / "cursor.jsonl").read_bytes())
    assert [block.kind for block in thread.blocks] == ["user", "tool_call", "assistant"]
    assert "tool results" in thread.notes[0]


def turn(text, *rounds, **metadata):
    return {"message": {"text": text}, "response": [], "result": {"metadata": {"toolCallRounds": rounds, **metadata}}}


def session(*turns, **fields):
    return {"responderUsername": "Copilot", "requests": list(turns), **fields}


def test_vs_codes_patches_set_append_cut_and_delete():
    log = lines(
        {"kind": 0, "v": session(customTitle="Old")},
        {"kind": 2, "k": ["requests"], "v": [turn("q", {"response": "a"}), turn("undone", {"response": "x"})]},
        {"kind": 2, "k": ["requests"], "i": 1, "v": [{"message": {"text": "r"}}]},
        {"kind": 2, "k": ["requests", 1, "response"], "v": [{"value": "b"}]},
        {"kind": 1, "k": ["requests", 1, "promptTokens"], "v": 900},
        {"kind": 3, "k": ["customTitle"]},
        {"kind": 1, "k": ["requests", 7, "result"], "v": {}},
    )
    transcript = read(log)
    (thread,) = transcript.conversations
    assert (windows(thread), prompts(thread), thread.title) == ([["q"], ["q", "a", "r"]], [None, 900], "")
    assert [note.line for note in transcript.warnings] == [7]


def test_vs_codes_patches_without_their_first_line_are_refused():
    with pytest.raises(InputError, match="lacks its first line"):
        read(lines({"kind": 2, "k": ["requests"], "v": [turn("q")]}))


def test_vs_codes_summary_replaces_all_up_to_its_round_but_the_environment():
    first = turn("q", {"id": "r1", "response": "a"}, renderedGlobalContext=[{"text": "linux"}])
    second = turn("r", {"id": "r2", "response": "b"}, summaries=[{"toolCallRoundId": "r1", "text": "so far"}])
    thread = only(session(first, second))
    assert windows(thread) == [["linux", "q"], ["linux", "so far", "r"]]
    assert [call.compactions for call in thread.calls] == [0, 1]


def test_vs_codes_own_text_is_told_from_the_users():
    pieces = ["<context>\nMonday\n</context>\n", "<userRequest>\nq\n</userRequest>\n"]
    thread = only(session(turn("q", {"response": "a"}, renderedUserMessage=[{"text": "".join(pieces)}])))
    assert said(thread) == [("system", pieces[0]), ("user", pieces[1]), ("assistant", "a")]


def test_vs_code_gives_the_chosen_model_and_its_limit():
    request = {**turn("q", {"response": "a"}), "modelId": "copilot/auto"}
    request["result"]["details"] = "GPT-5 mini • 0x"
    selected = {"identifier": "copilot/auto", "metadata": {"maxInputTokens": 64000}}
    thread = only(session(request, inputState={"selectedModel": selected}))
    assert (thread.model, thread.window) == ("gpt-5-mini", 64000)


def test_a_look_alike_of_vs_codes_export_is_refused():
    with pytest.raises(InputError, match="no 'message'"):
        only(session({"prompt": "q"}))


def webui(current, **messages):
    return {"chat": {"history": {"currentId": current, "messages": messages}}}


def node(parent, role, content, **fields):
    return {"parentId": parent, "role": role, "content": content, **fields}


@pytest.mark.parametrize(("current", "last"), [("c", ["q"]), ("deleted", ["q", "a1", "r"])])
def test_open_webui_ends_on_the_current_branch_or_else_the_longest(current, last):
    tree = {"a": node(None, "user", "q"), "b": node("a", "assistant", "a1"), "c": node("a", "assistant", "a2")}
    thread = only(webui(current, **tree, d=node("b", "user", "r"), e=node("d", "assistant", "a3")))
    assert (len(thread.calls), windows(thread)[-1]) == (3, last)


def test_open_webuis_reasoning_is_not_sent_again():
    reply = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> 1 &lt; 2\n</details>\na'
    asked = {"a": node(None, "user", "q"), "b": node("a", "assistant", reply, info={"prompt_eval_count": 12})}
    thread = only(webui("c", **asked, c=node("b", "user", "r")))
    assert (said(thread)[1], windows(thread)[-1]) == (("thinking", "1 < 2"), ["q", "a", "r"])
    assert prompts(thread) == [12, None]


@pytest.mark.parametrize(("usage", "prompt"), [({"prompt_tokens": 60}, 60), ({"prompt_tokens": 100}, None), ({}, None)])
def test_open_webuis_sum_over_a_replys_calls_is_no_prompt(usage, prompt):
    output = [
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "done"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]},
    ]
    reply = node("a", "assistant", "shown", output=output, usage={"input_tokens": 100, **usage})
    assert prompts(only(webui("b", a=node(None, "user", "q"), b=reply))) == [None, prompt]


def test_qwen_chats_export_is_not_taken_for_open_webuis():
    with pytest.raises(InputError, match="Qwen Chat"):
        only(webui("b", a=node(None, "user", "q"), b=node("a", "assistant", "", content_list=[{"content": "a"}])))


def test_lm_studio_sends_the_selected_version_as_its_plugins_left_it():
    def step(text, prompt=0, **fields):
        window = {"fields": [{"key": "llm.load.contextLength", "value": 8192}]}
        generation = {"stats": {"promptTokensCount": prompt}, "loadModelConfig": window}
        return {"type": "contentBlock", "content": [{"type": "text", "text": text}], "genInfo": generation, **fields}

    question = {"role": "user", "content": "q", "preprocessed": {"content": "file q"}}
    hidden = step("hm", 20, style={"type": "thinking"}, shouldIncludeInContext=False)
    kept = [hidden, step("a", 20), {"type": "debugInfoBlock", "debugInfo": "x"}]
    replies = [{"role": "assistant", "steps": steps} for steps in (kept, [step("other", 21)])]
    messages = [[question], replies, [{"role": "user", "content": "r"}]]
    thread = only({"messages": [{"versions": versions, "currentlySelected": 0} for versions in messages]})
    assert (windows(thread), prompts(thread)) == ([["file q"], ["file q"], ["file q", "a", "r"]], [21, 20, None])
    assert (thread.window, evictions(thread)) == (8192, [])


def test_ai_studio_sizes_a_linked_file_as_saved_and_leaves_out_errors(tmp_path):
    chunks = [
        {"role": "user", "driveVideo": {"id": "x"}, "tokenCount": 5000},
        {"role": "user", "text": "q", "tokenCount": 1},
        {"role": "model", "text": "hm", "isThought": True},
        {"role": "model", "text": "a"},
        {"role": "model", "text": "An error occurred.", "errorMessage": "internal"},
    ]
    path = tmp_path / "Untitled prompt"
    path.write_text(
        json.dumps({"runSettings": {"model": "models/gemini-2.5-pro"}, "chunkedPrompt": {"chunks": chunks}})
    )
    assert said(only(path.read_bytes())) == [("document", ""), ("user", "q"), ("thinking", "hm"), ("assistant", "a")]
    (call,) = ctxtui.load(path, offline=True).calls
    assert (5000 < call.prompt < 5020, call.reported) == (True, None)
