"""The app under real keys and clicks."""

import json
import random

import pytest

from ctxtui.models.tokenizers.loading import load_tokenizer
from ctxtui.settings import config_folder, remembered_theme
from ctxtui.tui.screens.conversation import ConversationScreen
from ctxtui.tui.themes import first_palette, palette_named, theme_names
from tests.conversations import SAMPLES, chat, claude_log, words
from tests.tui.driving import Driver

pytestmark = pytest.mark.anyio


@pytest.fixture
def budget(tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(chat(5)))
    return lambda **options: Driver(tmp_path / "chat.json", **{"window": 2000, "reserve": 400, "bare": True, **options})


def keys_of(owner):
    return {key for binding in owner.BINDINGS for key in binding.key.split(",")}


async def test_an_overflowing_conversation_opens_as_a_what_if_and_one_key_shows_the_record(budget):
    async with budget().running() as app:
        assert "WHAT-IF" in app.text and "drop-oldest" in app.text and "turn 1 evicted" in app.text
        await app.do("r", 2)
        assert "AS WRITTEN" in app.text and "history 1,250" in app.text and "128,000" in app.text
        await app.do("r", 2)
        assert "history 1,000" in app.text


async def test_the_next_token_s_cost_ticks_with_the_reply(budget):
    async with budget(call=1).running((120, 36)) as app:
        assert "36% of" in app.text and "all 600" in app.text
        await app.do("space", 0.4 + 25 / 120)
        assert "77% of" in app.text and "all 875" in app.text


async def test_window_reserve_and_policy_change_from_the_keyboard(budget):
    async with budget().running() as app:
        await app.do("right_square_bracket", "left_curly_bracket", 1)
        assert "3,000 = system 400 + history 1,250 + message 200 + reply 300 + free 850" in app.text
        await app.do("w", "enter", *"1.9k", "enter", "down", "down", "left", 2)
        assert "1,600 of 1,900" in app.text and "-w 1900 -r 300 -p truncate" in app.text.replace(" │\n│ ", " ").replace(
            "  ", " "
        )


async def test_an_impossible_setting_is_explained_and_undone(budget):
    async with budget().running() as app:
        await app.do("w", "down", "enter", *"9k", "enter")
        await app.until(lambda: app.session.status)
        assert "reserve of 9,000 is larger" in app.text and "reply 400" in app.text


async def test_the_model_picker_is_fuzzy(budget):
    async with budget().running() as app:
        await app.do("m", *"llama 3.1 8b", "enter")
        assert app.session.profile.model.name == "llama-3.1-8b"


async def test_the_palette_has_every_view_s_actions_and_the_themes(budget):
    async with budget().running() as app:
        await app.do("ctrl+p", *"breakdown group", "enter")
        assert "[3 Breakdown]" in app.text and "by source" not in app.text
        await app.do("ctrl+p", *"theme: light", "enter")
        assert app.session.palette.name == "light"


async def test_far_past_the_wall_the_whole_prompt_still_shows():
    async with Driver("checkout.json", window=2000, reserve=0, policy="none").running((120, 36)) as app:
        assert " tool results " in app.text.split("\n")[4] and "2,000 is the window" in app.text


async def test_a_log_opens_on_its_last_call_as_the_commands_do_and_is_still_a_record(tmp_path):
    lines = claude_log(tmp_path / "a.jsonl", [("One?", "Yes.", 9000, 3), ("Two?", "No.", 9012, 3)]).read_text()
    (tmp_path / "a.jsonl").write_text("".join(lines.splitlines(keepends=True)[:3]))
    async with Driver(tmp_path / "a.jsonl").running() as app:
        assert " 2/2 " in app.text and "RECORDED" in app.text and "not sent" in app.text


async def test_the_mouse_moves_the_playhead_selects_and_drags_the_slider(budget):
    async with budget().running((120, 36)) as app:
        x, y = app.where("0└")
        await app.click((x + 3 + 20, y - 1))
        assert app.session.call.number == 2
        await app.do(1)
        await app.click((4, 4))
        assert app.session.state.selected == 0
        await app.do("w")
        x, y = app.where("━●")
        await app.drag((x + 1, y), (x + 12, y))
        assert app.session.profile.model.window > 4000


async def test_enter_opens_a_block_s_whole_text_as_text(tmp_path):
    (tmp_path / "a.json").write_text(
        json.dumps([{"role": "user", "content": "\x1b[2J[b]top[/b]\n" + "line\n" * 99 + "bottom"}])
    )
    async with Driver(tmp_path / "a.json").running() as app:
        await app.do("enter")
        assert "␛[2J[b]top[/b]" in app.text and "bottom" not in app.text
        await app.do("end")
        assert "bottom" in app.text


async def test_the_token_cursor_gives_text_id_position_and_keys(tmp_path):
    (tmp_path / "a.txt").write_text("Quantization makes models smaller. 🦀")
    async with Driver(tmp_path / "a.txt", model="qwen3-1.7b").running((120, 36)) as app:
        await app.do("2", "l")
        assert all(fact in app.text for fact in ("'ization'", "id 2022", "position 2 ", "attends to 2 keys"))
        await app.do(*"lllll")
        assert "part of a character" in app.text
        await app.do("c", *"gemma4", "enter")
        assert "gemma4" in app.text and app.text.count("Quantization") == 3


async def test_a_second_vocabulary_splits_a_framed_message_afresh(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"role": "user", "content": "Καλημέρα κόσμε"}]))
    async with Driver(tmp_path / "a.json", model="qwen3-1.7b").running((120, 36)) as app:
        await app.do("c", *"o200k", "enter")
        count = len(load_tokenizer("o200k_base").encode("Καλημέρα κόσμε"))
        assert app.text.count("Καλημέρα·κόσμε") == 2 and f"this text: {count} tokens" in app.text


async def test_pinning_switching_off_editing_and_typing_never_write_the_file(budget, tmp_path):
    driver, before = budget(), (tmp_path / "chat.json").read_bytes()
    async with driver.running() as app:
        app.session.state.selected = 1
        await app.do("P", 2)
        assert "pinned" in app.text and app.session.profile.policy == "pin:1,drop-oldest"
        await app.do("P", "d", 2)
        assert app.session.profile.blocks[1].reason == "switched off"
        app.session.state.selected = 0
        await app.do("C", "space", *"apple")
        assert app.session.call.parts["system"] == 401
        await app.do("escape", "greater_than_sign", *"apple")
        assert app.session.call.parts["message"] == 201
    assert (tmp_path / "chat.json").read_bytes() == before


async def test_the_comparison_shows_what_each_policy_loses_and_enter_takes_one():
    async with Driver("trip.json", reserve=300).running((120, 36)) as app:
        await app.do("6")
        await app.until(lambda: "keep-last" in app.text)
        assert "do not fit" in app.text and app.text.count(": I am allergic") == 3
        await app.do("down", "down", "enter")
        assert app.session.profile.policy == "summarize"


async def test_a_subagent_has_its_own_window(tmp_path):
    task = [{"type": "tool_use", "id": "t", "name": "Task", "input": {"prompt": "Look"}}]
    parent = claude_log(tmp_path / "a.jsonl", [("Go", task, 9000, 9)]).read_text()
    child = claude_log(tmp_path / "b.jsonl", [("Look", words(5), 4000, 5)], "claude-haiku-4-5").read_text()
    child = (
        child.replace('"sessionId"', '"isSidechain": true, "sessionId"')
        .replace('"u0"', '"v0"')
        .replace('"u1"', '"v1"')
        .replace('"m0"', '"n0"')
    )
    (tmp_path / "a.jsonl").write_text(parent + child)
    async with Driver(tmp_path / "a.jsonl").running((120, 36)) as app:
        await app.do("a", 1)
        assert "4,000 of" in app.text and "claude-haiku-4-5" in app.text
        await app.do("escape", 1)
        assert "9,000 of" in app.text


async def test_a_theme_is_remembered_and_a_damaged_memory_is_harmless(budget):
    async with budget().running() as app:
        await app.do("t")
    assert remembered_theme() == first_palette(None).name == "light"
    (config_folder() / "state.toml").write_bytes(b"\xff=")
    assert first_palette(None).name == "dark"


async def test_every_theme_keeps_the_parts_apart_and_a_user_s_own_is_found():
    (config_folder() / "themes").mkdir(parents=True)
    (config_folder() / "themes" / "mine.toml").write_text((SAMPLES.parent / "themes" / "dark.toml").read_text())
    assert {"mine", "nord", "high-contrast", "colour-blind"} < set(theme_names())
    for name in theme_names():
        theme = palette_named(name)
        assert (
            len({theme.system, theme.history, theme.documents, theme.reply, theme.overflow, theme.background}) == 6
        ), name


@pytest.mark.parametrize("seed", range(3))
async def test_any_keys_clicks_and_resizes_leave_it_alive(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance = random.Random(seed)
    keys = {key for view in Driver("trip.json").app.main.workspace.views.values() for key in keys_of(view)}
    keys = (keys | keys_of(ConversationScreen)) - {"q", "o"}
    async with Driver(
        chance.choice(["trip.json", "lease.json", "checkout.json"]), window=chance.choice([None, 900])
    ).running() as app:
        for _ in range(100):
            width, height = app.app.size
            if chance.random() < 0.05:
                await app.pilot.resize_terminal(chance.randint(5, 200), chance.randint(3, 60))
            elif chance.random() < 0.1:
                await app.click((chance.randrange(width - 1), chance.randrange(height - 1)))
            else:
                await app.do(
                    chance.choice(sorted(keys))
                    if app.app.screen is app.app.main
                    else chance.choice(["escape", "enter", "down", "7"])
                )
            app.app.advance(chance.random())
        assert app.app.is_running and app.app.return_code is None


async def test_every_view_numbers_a_policys_blocks_the_same_when_the_log_is_followed():
    async def screens(follow):
        shown = []
        options = {"follow": follow, "policy": "clip:tokens=20", "model": "llama-3.3-70b"}
        async with Driver("checkout.json", **options).running((120, 40)) as app:
            assert bool(app.session.profile.sized.spare) == follow
            for keys in ("tab up up", "2", "3", "4", "5"):
                await app.do(*keys.split())
                # The first line says that it is live.
                shown.append(app.text.partition("\n")[2])
        return shown

    assert await screens(follow=True) == await screens(follow=False)


async def test_a_what_if_is_answered_from_the_last_good_save_of_a_followed_file(budget, tmp_path):
    async with budget(follow=True).running() as app:
        good = app.session.profile.thread
        (tmp_path / "new.json").write_text('{"messages": [\n{"role": "user" "content": "a"}\n]}')
        (tmp_path / "new.json").replace(tmp_path / "chat.json")
        await app.until(lambda: app.session.status and "broken JSON" in app.session.status.text)
        await app.do("]")
        assert app.session.profile.model.window > 2000
        assert app.session.profile.thread is good


@pytest.mark.parametrize(("real_time", "lists_drawn"), [(True, 2), (False, 8)])
async def test_playback_that_skips_calls_thins_the_list_s_frames_except_in_a_recording(
    tmp_path, real_time, lists_drawn
):
    (tmp_path / "long.json").write_text(json.dumps(chat(3000, question=3, answer=2)))
    async with Driver(tmp_path / "long.json", call=1).running((120, 36)) as driver:
        await driver.do("space", 1)
        session, view = driver.app.session, driver.app.query_one("WindowView")
        session.real_time = real_time
        listed = set()
        for _ in range(7):
            listed.add(view._listing.call.number)
            driver.app.advance(0.2)
        assert len(listed | {view._listing.call.number}) == lists_drawn
        await driver.do("space")
        assert not session.playhead.playing and view._listing.call is session.call
