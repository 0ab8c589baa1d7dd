"""What a template or a server adds has a block of its own, and what it drops is not in the window."""

import json

import pytest

import ctxtui
from ctxtui.analysis.inspector import Inspector
from ctxtui.cli.main import main
from ctxtui.ledger.sizes import lay_out
from ctxtui.models.catalogue.lookup import chosen_model
from tests.conversations import chat, tool_use, words

NO_SYSTEM = "{% for m in messages if m.role != 'system' %}<|open|>{{ m.content }}<|end|>{% endfor %}"
WORDY = (
    "{% if messages[0].role != 'system' %}<|open|>You are a harbour pilot.\nSpeak plainly.<|end|>{% endif %}"
    "{% if tools %}These are the tools you have.\n{% for t in tools %}{{ t | tojson }}\n{% endfor %}"
    "Call one at a time.\n{% endif %}"
    "{% for m in messages %}<|open|>Next speaker {{ m.role }}\n{{ m.content }}<|end|>{% endfor %}"
)
RULE = {"role": "system", "content": "Quote only from the price list."}
MODELS = ["claude-sonnet-4-5", "gpt-4o", "gpt-5", "qwen2.5-7b", "gpt-oss-20b", "qwen3:8b", "deepseek-v3"]


def tools(*names):
    return [{"type": "function", "function": {"name": name, "description": words(120)}} for name in names]


def added(report):
    return {block.block.name: block for block in report.window(len(report.calls)) if report.sized.is_added(block.id)}


@pytest.mark.parametrize("model", MODELS)
def test_added_blocks_come_last_change_no_total_and_are_not_printed(model):
    request = {"model": model, "tools": tools("one", "two"), "messages": chat(2, 0, 5, 5)}
    report = ctxtui.load(request, window=9000)
    call, own = report.calls[-1], report.thread.blocks
    assert added(report) and min(block.id for block in added(report).values()) == len(own)
    assert call.prompt == sum(piece.tokens for piece in lay_out(own, call.request, report.counter))
    assert abs(report.blocks[0].tokens - report.blocks[1].tokens) <= 2
    assert call.parts["message"] < 25
    assert report.fit() == request
    assert {block.id for block in added(report).values()} <= {page.block for page in Inspector(report).token_pages(3)}


@pytest.mark.parametrize("usage", [False, True])
@pytest.mark.parametrize("used", ["two", "other"])
@pytest.mark.parametrize("model", MODELS)
def test_the_fix_for_unused_tools_saves_what_the_finding_promises(model, used, usage):
    messages = [*chat(0, 9, 5), *tool_use("a", "Done.", used)]
    request = {"model": model, "tools": tools("one", "two"), "messages": messages}
    if usage:
        billed = {"prompt_tokens": ctxtui.load(request).calls[-1].prompt, "completion_tokens": 1}
        choices = [{"message": {"role": "assistant", "content": "Ok"}}]
        request = {"request": request, "response": {"choices": choices, "usage": billed}}
    report = ctxtui.load(request)
    finding = next(finding for finding in report.findings if finding.rule == "unused-tools")
    fixed = ctxtui.load(request, policy=finding.policy)
    assert report.calls[-1].prompt - fixed.calls[-1].prompt == pytest.approx(finding.saves, abs=2)
    assert any("tool" in name for name in added(fixed)) == (used == "two")


def test_a_template_s_own_wording_is_found(model_folder):
    report = ctxtui.load({"tools": tools("one", "two"), "messages": chat(1, 0, 2, 2)}, str(model_folder(WORDY)))
    assert {name: block.text for name, block in added(report).items()} == {
        "the template's system prompt": "You are a harbour pilot.\nSpeak plainly.",
        "the template's tool prompt": "These are the tools you have.\nCall one at a time.\n",
    }


def test_the_default_system_prompt_comes_when_a_policy_takes_the_request_s_own():
    messages = [RULE, *chat(1, 0, 2, 2)]
    assert not added(ctxtui.load(messages, "qwen2.5-7b"))
    assert list(added(ctxtui.load(messages, "qwen2.5-7b", policy="off:0"))) == ["the template's system prompt"]


def test_an_app_s_system_prompt_is_named_for_it_and_redacted(model_folder, monkeypatch):
    model = chosen_model(str(model_folder(WORDY)))._replace(system="You work for Heron Shipping.")
    monkeypatch.setattr("ctxtui.profiling.profiler.chosen_model", lambda *_: model)
    report = ctxtui.load(chat(0, 0, 2), "pilot")
    assert added(report)["Ollama's default system prompt"].text == model.system
    assert "Heron" not in repr(Inspector(report, redact=True).profile.sized)


def test_a_dropped_system_prompt_is_not_in_the_window_anywhere(model_folder, tmp_path, capsys):
    model, file = str(model_folder(NO_SYSTEM)), tmp_path / "request.json"
    request = {"messages": [RULE, *chat(1, 0, 2, 2)]}
    file.write_text(json.dumps(request))
    for policy in (None, "drop-oldest"):
        report = ctxtui.load(request, model, 4000, policy=policy)
        (match,) = report.find("price list")
        assert (match.entered, match.reason) == (None, "dropped by the template")
        assert [finding.rule for finding in report.findings] == ["lost-instruction"]
        assert report.fit() == request
    assert main(["check", str(file), "-m", model, "--keep", "price list"]) == 1
    assert "dropped by the template" in capsys.readouterr().out


def test_tools_that_a_template_does_not_write_are_not_in_the_window(model_folder):
    report = ctxtui.load({"tools": tools("one"), "messages": chat(0, 0, 2)}, str(model_folder(NO_SYSTEM)))
    assert [block.kind for block in report.window(1)] == ["user"]


PICTURE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
LATER = {"name": "moon", "description": "Heron", "input_schema": {"type": "object"}, "defer_loading": True}


@pytest.mark.parametrize(
    ("model", "request_", "kind", "reason"),
    [
        ("gpt-oss-20b", {"messages": [{"role": "user", "content": [PICTURE]}]}, "image", "dropped by the template"),
        ("claude-opus-5", {"max_tokens": 9, "tools": [LATER], "messages": chat(0, 0)}, "tool_definition", "deferred"),
        (
            "llama3.1",
            {"messages": [*chat(0, 0), {**tool_use("a", "")[0], "reasoning": "Hm."}, tool_use("a", "Ok")[1]]},
            "thinking",
            "thinking dropped",
        ),
    ],
)
def test_what_a_model_never_reads_never_enters(model, request_, kind, reason):
    block = next(block for block in ctxtui.load(request_, model).blocks if block.kind == kind)
    assert (block.entered, block.reason) == (None, reason)


def test_thinking_spelt_out_in_an_earlier_reply_leaves_and_the_answer_stays():
    messages = [*chat(0, 0), {"role": "assistant", "content": "<think>Heron.</think>\n\nEgret."}, *chat(0, 0)]
    report = ctxtui.load(messages, "qwen3-8b")
    assert [report.find(word)[0].entered for word in ("Heron", "Egret")] == [None, 2]
    assert report.fit()["messages"] == messages
