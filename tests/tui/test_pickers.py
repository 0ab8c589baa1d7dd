import os

import pytest

from ctxtui.draw.palette import load_palette
from ctxtui.formats.loader import Input
from ctxtui.profiling.engine import ProfileRequest
from ctxtui.tui.app import ContextApp
from ctxtui.tui.session import Opening, Session
from tests.agent_logs import ClaudeLog
from tests.captures import asking
from tests.conversations import scenario_with, words
from tests.formats.agents.logs import jsonl, write
from tests.tui.driving import Driver

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def own_prices():
    """The list's figures come from another process, which has the real price list."""


def listing(folder, **scenario):
    driver = Driver(folder)
    opening = Opening(Input(), ProfileRequest(scenario_with(**scenario)), listed=[folder])
    driver.app = ContextApp(load_palette("dark"), opening, real_time=False)
    return driver


def rows(driver):
    return [" ".join(row.strip("│ ▶").split()) for row in driver.text.splitlines() if "$" in row or "be read" in row]


@pytest.fixture
def logs(tmp_path):
    made = {
        "long": ClaudeLog().ask("Mend the pier").work([2000, 3000, 4000]).answer(5000),
        "full": ClaudeLog().ask("Paint the boats").answer(62_000).compact().ask("Go on").answer(9000),
    }
    for age, (name, log) in enumerate(made.items()):
        os.utime(log.write(tmp_path / f"{name}.jsonl"), (0, 1e9 - age))
    return tmp_path


@pytest.mark.parametrize(("scenario", "fill", "end"), [({}, "31%", "4.5%"), ({"window": 100_000}, "62%", "9.0%")])
async def test_the_list_has_the_figures_that_the_app_then_shows(logs, scenario, fill, end):
    async with listing(logs, **scenario).running((120, 36)) as driver:
        *_, calls, peak, full, at_end, compactions, cost = rows(driver)[1].split()
        assert (calls, peak, full, at_end, compactions) == ("2", "62k", fill, f"◆{end}" if scenario else end, "1")
        await driver.do("down", "enter")
        assert f"9,000 of {driver.session.call.window:,} · {end}" in driver.text
        assert cost in driver.text.splitlines()[0]
        await driver.do("home")
        assert f"62,000 of {driver.session.call.window:,} · {fill}" in driver.text


async def test_tab_and_a_click_on_a_heading_sort_and_an_unreadable_file_comes_last(logs):
    write(logs / "cut.json", b'{"messages": [{"role": "user", "content": "cut')
    async with listing(logs).running() as driver:

        def order():
            return [row.partition(".")[0] for row in rows(driver)]

        assert order() == ["cut", "long", "full"]
        await driver.do("shift+tab")
        assert (order(), "↓cost" in driver.text) == (["full", "long", "cut"], True)
        await driver.click(driver.where("calls"))
        assert (order(), "↓calls" in driver.text) == (["long", "full", "cut"], True)


async def test_a_redacted_list_has_figures_and_no_words(logs):
    async with listing(logs, redact=True).running((200, 55)) as driver:
        assert len(rows(driver)) == 2
        assert [word for word in ("pier", "boats", "jsonl") if word in driver.text] == []


async def test_a_files_conversations_sort_by_their_figures_and_open(tmp_path):
    bodies = [asking(f"Question {size} {words(size)}", "Yes.", system=f"Rule {size}") for size in (10, 900, 50)]
    async with Driver(write(tmp_path / "set.jsonl", jsonl(bodies))).running() as driver:
        await driver.do("o", "tab", "tab")
        assert [row.split()[0] for row in rows(driver)[-3:]] == ["2", "3", "1"]
        await driver.do("enter")
        assert driver.session.request.conversation == 2


async def test_the_policy_under_the_cursor_is_expected_unless_it_is_unsafe_to_try(monkeypatch):
    expected = []
    monkeypatch.setattr(Session, "expect_policy", lambda self, policy: expected.append(policy and policy.text))
    async with Driver("trip.json").running() as driver:
        await driver.do("w", "j", "j", "enter", *"cli")
        assert expected[-1] == "clip"
        await driver.do(*"p:9")
        assert expected[-1] == "clip:9"
        await driver.do("*")
        assert expected[-1] is None
        await driver.do("backspace", "escape")
        assert expected[-2:] == ["clip:9", None] and driver.app.session.scenario.policy is None
