from tests.formats.agents.logs import parse, prompts, windows

HEADING = "# aider chat started at 2025-01-01 09:00:00"


def chats(*lines):
    """A line that ends in $ ends in the program's two spaces."""
    return parse("\n".join([HEADING, "", *lines, ""]).replace("$\n", "  \n").encode()).conversations


def test_a_reply_keeps_its_own_quotes_and_headings():
    reply = ["#### Steps", "", "> quoted", ">>>>>>> REPLACE"]
    (thread,) = chats("#### one$", "#### two$", "", *reply, "", "> Tokens: 7.7k sent, 1.1k received.", "Cost: 1$")
    assert [block.text for block in thread.blocks] == ["one\ntwo", "\n".join(reply)]
    assert (thread.calls[0].usage.prompt, thread.calls[0].usage.output) == (7700, None)
    assert "rounds" in thread.notes[0]


def test_commands_and_their_output_are_not_sent():
    run = ["#### /run make$", "> building", "", "built$", ""]
    (thread,) = chats("#### q1$", "", "a1", "", *run, "#### /clear$", "", "#### /ask q2$", "", "a2")
    assert windows(thread) == [["q1"], ["q2"]]


def test_a_lint_complaint_is_the_next_calls_message():
    lint = ["> Tokens: 1,200 sent, 9 received.$", "> # Fix any errors below$", "> E1$", "> Attempt to fix them? y$"]
    (thread,) = chats("#### q$", "", "a1", "", *lint, "", "a2")
    assert windows(thread)[1] == ["q", "a1", "# Fix any errors below\nE1"]
    assert prompts(thread) == [1200, None]


def test_each_start_with_a_message_is_a_conversation():
    threads = chats("> Model: gpt-4o with diff$", "", "#### q1$", "", HEADING, "", HEADING, "", "#### q2$")
    assert [(thread.model, windows(thread)) for thread in threads] == [("gpt-4o", [["q1"]]), (None, [["q2"]])]


def test_a_figure_in_thousands_is_marked_as_rounded():
    turn = "#### Hi  \n\nHello.\n\n> Tokens: {} sent, 9 received.  \n\n"
    log = f"# aider chat started at noon\n\n{turn.format('850')}{turn.format('7.7k')}"
    usages = [call.usage for call in parse(log.encode()).conversations[0].calls]
    assert [(usage.prompt, usage.rounded) for usage in usages] == [(850, False), (7700, True)]
