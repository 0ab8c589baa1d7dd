import json

import pytest

from ctxtui import load
from ctxtui.errors import InputError
from ctxtui.formats.override_files import OverrideOptions, read_overrides
from tests.formats.loading import FOLDER, assistant, lines, only, request, system, user, windows

RULES = "You keep the harbour's tide tables."


def standing(**files):
    return [
        (part.kind, part.name or part.text)
        for message in read_overrides(OverrideOptions(**files)).standing
        for part in message.parts
    ]


@pytest.mark.parametrize("name", ["anthropic.json", "gemini.json", "bedrock.json", "openai-chat.curl.txt", "har.har"])
def test_a_captured_request_names_what_a_log_hides(name):
    path = FOLDER / name
    assert standing(system=path) == [("system", RULES)]
    assert standing(tools=path) == [("tool_definition", "tides")]
    assert standing(request=path) == [("system", RULES), ("tool_definition", "tides")]


@pytest.mark.parametrize(
    "tools",
    [
        {"name": "f"},
        [{"type": "function", "function": {"name": "f"}}],
        {"result": {"tools": [{"name": "f", "inputSchema": {}}]}},
        [{"functionDeclarations": [{"name": "f"}]}],
        {"tools": [{"toolSpec": {"name": "f"}}]},
    ],
)
def test_tools_in_any_shape(tmp_path, tools):
    (path := tmp_path / "tools.json").write_text(json.dumps(tools))
    assert standing(tools=path) == [("tool_definition", "f")]


def test_a_system_prompt_may_itself_be_json(tmp_path):
    (path := tmp_path / "system.json").write_text('{"persona": "pirate"}')
    assert standing(system=path) == [("system", '{"persona": "pirate"}')]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("system", json.dumps(request(user("a"))), "no system prompt"),
        ("tools", json.dumps(request(user("a"))), "no tools"),
        ("request", "Some words.", "no request"),
        ("tools", "[{]", "given:1:3: broken JSON"),
        ("tools", "[1]", "list of tool definitions"),
    ],
)
def test_a_file_that_gives_nothing_is_an_error(tmp_path, option, text, message):
    (path := tmp_path / "given").write_text(text)
    with pytest.raises(InputError, match=message):
        read_overrides(OverrideOptions(**{option: path}))


def test_what_the_file_already_has_is_not_counted_twice(tmp_path):
    path = FOLDER / "anthropic.json"
    assert windows(only(path.read_bytes(), overrides=read_overrides(OverrideOptions(request=path)))) == windows(
        only(path.read_bytes())
    )
    (rules := tmp_path / "rules.txt").write_text("rules\n")
    series = lines(request(system("rules"), user("a")), request(system("rules"), user("a"), assistant("b"), user("c")))
    assert windows(only(series, overrides=read_overrides(OverrideOptions(rules)))) == [
        ["rules\n", "a"],
        ["rules\n", "a", "b", "c"],
    ]


TIDES = "Give tide times in local time.\nName the harbour in each answer.\nWarn of spring tides."


@pytest.mark.parametrize(
    ("own", "is_copy"),
    [
        (f"{TIDES}\nToday is Monday.", True),
        (TIDES.replace("spring", "neap").replace("\n", "\r\n"), True),
        (TIDES.partition("\n")[2], True),
        ("Warn of spring tides.\nYou are a cook, and answer only about fish.", False),
    ],
    ids=["a line more", "a line changed", "a section", "another prompt"],
)
def test_a_system_prompt_that_differs_by_a_line_is_the_same_prompt(tmp_path, own, is_copy):
    (path := tmp_path / "rules.txt").write_text(TIDES)
    thread = only(lines(system(own), user("a")), overrides=read_overrides(OverrideOptions(path)))
    assert windows(thread) == [[TIDES, "a"] if is_copy else [TIDES, own, "a"]]


@pytest.mark.parametrize("option", ["request", "system"])
@pytest.mark.parametrize(("question", "rules"), [("When is high water?", RULES), ("Look up Dover.", TIDES)])
def test_of_a_captured_series_the_conversation_that_matches_the_log_is_taken(tmp_path, option, question, rules):
    series = [
        request(system(RULES), user("When is high water?")),
        request(system(TIDES), user("Look up Dover.")),
        request(system(RULES), user("When is high water?"), assistant("At six."), user("Thanks.")),
    ]
    (capture := tmp_path / "capture.jsonl").write_text(lines(*series))
    (log := tmp_path / "log.jsonl").write_text(lines(user(question), assistant("At six.")))
    assert [block.text for block in load(log, offline=True, **{option: capture}).window(1)] == [rules, question]
