"""Chats that were exported as Markdown or CSV, or copied from a screen. All are made up."""

import re

import pytest

from ctxtui.errors import InputError
from tests.formats.loading import only, read, said

CHAT = [("user", "q 1"), ("assistant", "a 1"), ("user", "q 2"), ("assistant", "a 2")]


def export(asker, answerer, header="", rule="\n\n", chat=CHAT):
    return header + rule.join(f"{asker if role == 'user' else answerer}\n\n{text}" for role, text in chat) + rule


RULE = "\n\n---\n\n"
EXPORTS = [
    export("**User**", "**Cursor**", "# Tides\n_Exported on 3/1/2026 from Cursor (2.4.0)_\n\n---\n\n", RULE),
    export("**User:**", "**Assistant:**", rule=RULE),
    export("_**User (2026-03-01 10:00Z)**_", "_**Agent (gpt-5 2026-03-01 10:01Z)**_", "<!-- Generated -->\n\n", RULE),
    export("## Prompt:", "## Response:", "# Tides\n\n**User:** Ada\n**Link:** https://example.com\n\n"),
    export("#### You:", "#### ChatGPT:", "---\ntitle: Tides\n---\n\n# Tides\n\n"),
    export("##### You said:", "###### ChatGPT said:"),
    export("# you asked", "# gemini response", "> From: https://example.com\n\n", RULE),
    export("## 👤 User", "## 🤖 Assistant (10:01)"),
    export("## Prompt:\n3/1/2026 10:00:00", "## Response:") + "---\nPowered by [Exporter](https://example.com)",
    export("### User", "### Copilot", "# Log\n> [!NOTE]\n> - **Duration:** 2s\n", f"{RULE}<sub>1s</sub>\n\n"),
    export("*Me*", "*Marlin*"),
    export("**User:** ", "**Assistant:** ", "# Tides\n\n*Saved on Monday*\n\n").replace(" \n\n", " "),
]


@pytest.mark.parametrize("text", EXPORTS)
def test_an_export_gives_its_messages_and_nothing_else(text):
    assert said(only(text)) == CHAT


@pytest.mark.parametrize(
    "reply", ["## User\n\nOne row for each.", "**Claude**\n\nis another.", "```xml\n<open/>", "```\n**User**\n```"]
)
def test_what_a_reply_holds_neither_makes_nor_hides_a_label(reply):
    chat = [CHAT[0], ("assistant", reply), ("user", "```\nls\n```"), CHAT[3]]
    assert said(only(export("**User**", "**Cursor**", rule=RULE, chat=chat))) == chat


def test_a_message_that_was_exported_empty_still_parts_two_calls():
    chat = [*CHAT[:2], ("user", ""), CHAT[3]]
    assert len(only(export("**User**", "**Cursor**", rule=RULE, chat=chat)).calls) == 2


def test_specstorys_thinking_tools_model_and_subagents_are_read():
    thought = "<think><details><summary>Thought Process</summary>\nhm\n</details></think>"
    tool = '<tool-use data-tool-type="shell" data-tool-name="Bash"><details>\n<summary>Bash</summary>\n'
    labels = ["User", "Agent (gpt-5 10:00Z)", "Agent - sidechain (10:01Z)", "Agent (gpt-5 10:02Z)"]
    texts = ["q", f"{thought}\n\n{tool}`ls`\n```\nout\n```\n</details></tool-use>", "aside", "a"]
    thread = only("".join(f"_**{label}**_\n\n{text}\n\n" for label, text in zip(labels, texts, strict=True)))
    assert said(thread)[1:4] == [("thinking", "hm"), ("tool_call", "`ls`"), ("tool_result", "```\nout\n```")]
    assert (len(thread.calls), thread.model) == (2, "gpt-5")
    assert said(thread.subagents[0].thread) == [("assistant", "aside")]


def test_roos_results_and_environment_are_not_the_users_words():
    environment = "<environment_details>\nnoon\n</environment_details>"
    chat = [CHAT[0], ("assistant", "[Tool Use: read]\nPath: a"), ("user", f"[Tool]\nout\n{environment}"), CHAT[3]]
    thread = only(export("**User:**", "**Assistant:**", rule=RULE, chat=chat))
    assert said(thread)[1:4] == [("tool_call", "Path: a"), ("tool_result", "out"), ("system", environment)]


LABELS = r"(?m)^(?:User:|Assistant:|## \w+|\*\*\w+\*\*) ?|<\|im_start\|>|\[/?INST\] "
COPIED = {
    "fence": lambda text: f"```text\n{text.rstrip()}\n```\n",
    "tildes": lambda text: f"\n~~~~\n{text.rstrip()}\n~~~~",
    "colours": lambda text: re.sub(LABELS, "\x1b[1;32m\\g<0>\x1b[0m", text),
    "spaces in labels": lambda text: re.sub(LABELS, lambda label: label[0].replace(" ", "\xa0"), text),
    "all spaces": lambda text: text.replace(" ", "\xa0"),
    "no width": lambda text: f"\u200b{text}",
    "several": lambda text: COPIED["fence"](COPIED["all spaces"](COPIED["colours"](text))),
}


@pytest.mark.parametrize("damage", COPIED)
@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{role.title()}: {words}\n" for role, words in CHAT),
        export("## User", "## Assistant"),
        export("**User**", "**Cursor**", rule=RULE),
        "".join(f"<|im_start|>{role}\n{words}<|im_end|>\n" for role, words in CHAT) + "<|im_start|>assistant\n",
        "[INST] q 1 [/INST] a 1</s>[INST] q 2 [/INST] a 2</s>",
    ],
)
def test_a_copied_chat_gives_the_clean_ones_result(text, damage):
    clean, copied = read(text), read(COPIED[damage](text))
    assert (copied.format, said(copied.conversations[0])) == (clean.format, CHAT)
    assert copied.conversations[0].calls[-1].request == clean.conversations[0].calls[-1].request


def test_spaces_and_colours_that_were_really_sent_stay():
    assert said(only("User: Ça va\xa0?\nAssistant: Oui"))[0] == ("user", "Ça va\xa0?")
    assert said(only("<|im_start|>user\n\x1b[31mfailed here<|im_end|>")) == [("user", "\x1b[31mfailed here")]
    assert said(only("```\n\x1b[31mno\xa0chat\n```")) == [("user", "```\n\x1b[31mno\xa0chat\n```")]


@pytest.mark.parametrize(
    "text",
    [
        'import os\n\nPROMPT = """\nUser: {question}\nAssistant: {answer}\n"""\n',
        'TEMPLATE = """You help.\n\nUser: hello\nAssistant: hi\n"""',
        "# User\nclass User:\n    pass\n\n# Assistant\nclass Assistant:\n    pass\n",
        "user: User = load()\nassistant: Bot = Bot(user)\n",
        "[user]\nname = Ada\n[system]\nshell = zsh\n",
        "const prompt = `\n## System\nBe kind.\n## User\nHello\n`;\nsend(prompt);\n",
        "class Chain:\n    documents: list\n" + "    size = 1\n" * 20 + "    question: str\n",
        f'// A template.\nconst page = "<context>{"word " * 20}</context>";\nshow(page);\n',
        f"import openai\nopenai.create(messages=[{{'role': 'user', 'content': '{'word ' * 40}'}}])\n",
        "# Users\n\n## User\n\nGET /user\n\n### Response\n\n200\n",
        "name,role,message\nAda,admin,hello\nBo,user,hi\n",
        "user,bot,page\nAda,false,Tides\n",
        "| role | content |\n|---|---|\n| user | q |\n| assistant | a |\n",
    ],
)
def test_source_code_and_other_tables_are_one_block(text):
    thread = only(text)
    assert (thread.bare, said(thread)) == (True, [("user", text)])


@pytest.mark.parametrize("form", ["User:\n{}\nAssistant:\nIt adds.", "# User\n{}\n# Assistant\nIt adds."])
def test_a_chat_about_code_is_still_a_chat(form):
    code = "def add(a, b):\n    total = a + b\n    print(total)"
    assert said(only(form.format(code))) == [("user", code), ("assistant", "It adds.")]


@pytest.mark.parametrize(("after", "kinds"), [(" list[str]", ["user"]), ("", ["user", "document", "user"])])
def test_a_field_in_pasted_code_starts_no_document(after, kinds):
    text = f"Read this.\n    documents:{after}\n" + "    more words\n" * 9 + "    question: why"
    assert [block.kind for block in only([{"role": "user", "content": text}]).blocks] == kinds


def table(header, row, delimiter=","):
    rows = [header, *(row.format(role=role, text=text) for role, text in CHAT)]
    return "\n".join(rows).replace(",", delimiter) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        table("role,content", "{role},{text}", ";"),
        table("Time,Message Text,Sender", "noon,{text},{role}", "\t"),
        table(',"ROLE","type","content"', '0,"{role}","voice","{text}"'),
        table("role, content,,", "{role}, {text},,\n,,,\n"),
        "sep=;\nChat log;\n\n" + table("speaker,text", "{role},{text}", ";").replace("assistant", "Bot"),
        table("role,content", "{role},{text}\nrole,content"),
        "```csv\n" + table("role,content", "{role},{text}") + "```",
        "time,User Input,Bot Response\nnoon,q 1,a 1\nnoon,q 2,a 2\n",
    ],
)
def test_a_table_is_read_however_it_was_saved(text):
    transcript = read(text)
    assert (transcript.format, said(transcript.conversations[0]), list(transcript.warnings)) == ("csv", CHAT, [])


@pytest.mark.parametrize("column", ["Conversation ID", "session_id", "user_id"])
def test_an_id_column_sorts_rows_into_conversations(column):
    threads = read(f"{column},role,content\n1,user,q\n2,user,r\n1,assistant,a\n2,assistant,b\n").conversations
    assert [[block.text for block in thread.blocks] for thread in threads] == [["q", "a"], ["r", "b"]]


def test_a_table_gives_its_model_usage_and_long_quoted_text():
    text = "## User\n" + "word, " * 30_000
    thread = only(f'role,content,model,prompt_tokens\nuser,"{text}",,\nassistant,a,gpt-4o,"60,008"\n')
    assert (thread.blocks[0].text, thread.model, thread.calls[0].usage.prompt) == (text, "gpt-4o", 60008)


def test_a_row_with_an_unknown_role_is_reported_by_its_line():
    assert read("role,content\nuser,q\nnarrator,x\nassistant,a\n").warnings[0].line == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('role,content\nuser,q\nassistant,"open\nuser,r\n', "input:3: broken CSV"),
        ("role,content\nAda,q\nassistant,a\n", "input:2: its role is unknown"),
        ("role,Nachricht\nuser,q\nassistant,a\n", "needs columns named"),
        ("role,content,time\nuser,one, two,noon\n", "input:2: this row has more cells"),
    ],
)
def test_a_broken_table_is_an_error_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
