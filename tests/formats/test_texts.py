import json

import pytest

from ctxtui.errors import InputError
from tests.formats.loading import only, read, said, user

EXCHANGE = [("system", "s"), ("user", "q"), ("assistant", "a")]
MESSAGES = [{"role": role, "content": text} for role, text in EXCHANGE]


@pytest.mark.parametrize(
    "text",
    [
        "SYSTEM: s\nhuman: q\n\nAI: a\nHuman:",
        "s\n\n**User:** q\n**Assistant:** a",
        "s\n### Human: q\n### Assistant: a",
        "[system]\ns\n[user]\nq\n[assistant]\na",
        "s\nUser: q\nBob: a\nUser: ",
        "# System\ns\n# User\nq\n# Assistant\na\n",
        '---\nmodel: gpt-4o\n---\n{{role "system"}}\ns\n{{role "user"}}\nq\n{{role "model"}}\na',
        "---\nname: prompty\n---\nsystem:\ns\n\nuser:\nq\n\nassistant:\na",
        "system: |-\n  s\nuser: q\nassistant: a\n",
        "- system: s\n- user: q\n- assistant: a\n",
        "<|begin_of_text|>" + "".join(f"<|start_header_id|>{r}<|end_header_id|>\n\n{t}<|eot_id|>" for r, t in EXCHANGE),
        "<s>[INST] <<SYS>>\ns\n<</SYS>>\n\nq [/INST] a </s>",
        "<|system|>\ns<|end|>\n<|user|>\nq<|end|>\n<|assistant|>\na<|end|>\n<|assistant|>\n",
        "<｜begin▁of▁sentence｜>s<｜User｜>q<｜Assistant｜>a<｜end▁of▁sentence｜>",
        repr(MESSAGES),
        f"messages = {json.dumps(MESSAGES, indent=4)}",
        json.dumps({"messages": MESSAGES}).replace("]}", '], "stop": None}'),
        f"```json\n{json.dumps(MESSAGES)}\n```",
        f"started\n[10:00:01] INFO sending {json.dumps(MESSAGES)} to the model\n" + "waiting\n" * 50,
        "[('system', 's'), ('human', 'q'), ('ai', 'a')]",
        "[Message(role=<Role.SYSTEM: 'system'>, content='s', at=<Clock at 0x1>), " + repr(MESSAGES[1:])[1:],
        f"curl -X POST 'https://example.com' --data-raw $'{json.dumps(MESSAGES)}\\n'",
        f"$ curl https://example.com -d {json.dumps(json.dumps(MESSAGES))}",
        f"curl https://example.com -d @- <<EOF\n{json.dumps(MESSAGES)}\nEOF",
        'curl ^"https://example.com^" ^\n --data-raw ^"' + json.dumps(MESSAGES).replace('"', '^\\^"') + '^"',
    ],
)
def test_a_conversation_is_found_in_text(text):
    assert said(only(text)) == EXCHANGE


def test_two_named_speakers_take_the_two_sides():
    thread = only("Ada: one\nBo: two\nNote: an aside\nAda: three\nBo: four")
    assert [(block.kind, block.name) for block in thread.blocks] == [("user", "Ada"), ("assistant", "Bo")] * 2


def test_a_label_in_a_fenced_block_is_quoted():
    assert len(only("User: why?\n```\nAssistant: no\n```\nAssistant: because").blocks) == 2


@pytest.mark.parametrize(
    "text",
    [
        "Just a sentence.",
        "Boil the water.\nNote: it is hot.\nWarning: very.\nNote: truly.\nWarning: yes.",
        "The ticket says\nUser: jsmith\nand nothing more.",
        "User: jsmith\nHost: db1\nPort: 5432\nDatabase: shop",
        "[ ] buy milk",
        "[[a wiki link]] and more",
        "{name} is a placeholder",
        "ChatML opens a turn with <|im_start|>user\nand more.",
        "curl is a program that sends requests.",
        "# Guide\n\n## System\n\nLinux\n\n## Install\n\nRun it.",
        "---\ntitle: A post\n---\nWords.",
        "name: ci\nsteps:\n  - run: |\n      make\n",
        f"A long guide to the API. {'More words. ' * 20}\n\n    {json.dumps([user('Hello')])}\n\nThat is all.",
        "import openai\nmessages = [{'role': 'user', 'content': prompt}]\n",
    ],
)
def test_other_text_is_bare_and_whole(text):
    thread = only(text)
    assert (thread.bare, said(thread)) == (True, [("user", text)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{'role': 'user', 'content': 'cut", "input:1:30: broken Python repr"),
        ('ok\n10:00:01 INFO {"messages": [{"role": "user" "content": 1}]}', "input:2:45: broken JSON"),
        ('curl https://example.com \\\n -d \'{"messages": [', "input:2:15: JSON ends before"),
        ("curl https://example.com -d @body.json", "from another file"),
        ("messages:\n  - role: user\n   content: a", "input:3:4: broken YAML"),
        ("messages:\n  - role: user\n    content: &a [*a]", "expand without end"),
        ("messages:\n  - role: user\n    content: !!python/object/apply:os.getcwd []", "broken YAML"),
        pytest.param("messages:\n  - role: user\n    content: " + "[" * 100_000, "broken YAML", id="deep YAML"),
    ],
)
def test_a_broken_payload_is_an_error_and_never_text(text, message):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert message in str(refusal.value)


def test_yaml_may_escape_an_emoji_as_json_does():
    assert said(only('messages:\n  - role: user\n    content: "Hi \\ud83d\\ude00"')) == [("user", "Hi 😀")]


def test_a_repr_is_never_evaluated(tmp_path):
    mark = tmp_path / "ran"
    read(f"[{{'role': 'user', 'content': open({str(mark)!r}, 'w')}}]")
    assert not mark.exists()


def test_a_cut_off_payload_in_a_log_is_reported_by_line():
    transcript = read(f"INFO {MESSAGES!r:.50}\nINFO {MESSAGES!r}\n")
    assert (said(transcript.conversations[0]), transcript.warnings[0].line) == (EXCHANGE, 1)
