"""What becomes of an agent's turn, and who is told. The agent is the stand-in, composer.py."""

import json
import shlex
import sys

import pytest

from tamq_hooks.protocol.guide import lesson
from tests.support import live
from tests.support.shells import finish, print_file
from tests.support.stand_in import StandIn
from tests.support.world import BIN

PARAGRAPHS = "To:a: I changed the API.\n\nThe port moved.\n\nDo not deploy."


class Scripted(StandIn):
    def __init__(self, world, script, window=True, **options):
        (world.repos["b"] / "script.json").write_text(json.dumps(script))
        if window:
            world.start("a")
        super().__init__(world, **options)

    def say(self, text):
        count = len(self.logged("submit"))
        self.world.keys("b", text, "Enter")
        self.world.until(lambda: text in self.logged("submit")[count:])

    def mail(self, text):
        sent = self.world.send(text)
        self.world.until(lambda: self.world.inspect(sent)["confirmed"])
        return sent

    def notes(self):
        """All that TAMQ has to say so far. A note goes in only when no mail waits, so it is given its chance."""
        self.mail("that is all")
        live.wait_until_idle(self.world, [live.watcher(self.world, "b")], 0.3)
        return [text for text in self.logged("submit") if text.startswith("From:tamq:")]

    def sent(self):
        return [message for message in self.world.history() if message["from"] == "b"]

    def wait_warning(self, text):
        self.world.until(lambda: text in (self.world.status("b")["warning"] or ""))


def ask(world, text="Which port?"):
    return world.spawn("ask", "--from", "a", "--timeout", "60", f"To:b: {text}")


def test_a_near_miss_reaches_the_agent_only_if_the_turn_sent_nothing_else(world):
    by_tool = {"tool": shlex.join([str(BIN / "tamq"), "send", "To:a: by a tool"])}
    script = {
        "first": ["- To:a: x", {"tool": "true"}, "To:a: by a block"],
        "second": [{"think": "sleep 0.5"}, by_tool, "I sent:\n\n> To:a: by a tool"],
        "To:a: typed": ["You sent:\n\n> To:a: typed it"],
        "third": ["For example:\n\n```\nTo:a: x\n```", "To: alice@example.com\nSubject: x"],
        "fourth": ["1. To:a: x"],
        "in a list": ["To:a: x"],
    }
    agent = Scripted(world, script)
    for count, prompt in enumerate(("first", "second", "To:a: typed"), 1):
        agent.mail(prompt) if count < 3 else agent.say(prompt)
        world.until(lambda count=count: len(agent.sent()) == count)
    agent.mail("third")
    agent.wait_warning("not sent to a: it is in a code block")
    assert agent.notes() == []
    agent.mail("fourth")
    world.until(lambda: len(agent.sent()) == 4)
    assert len(agent.notes()) == 1
    assert [message["body"] for message in agent.sent()] == ["by a block", "by a tool", "typed", "x"]


def test_a_cut_is_told_the_first_time_and_later_only_past_one_line(world):
    agent = Scripted(world, {"short": ["To:a: Done.\n\nI have told a."], "long": [PARAGRAPHS]})
    agent.say("short")
    assert len(agent.notes()) == 1
    live.kill_watcher(world, "b")
    agent.say("short")
    agent.wait_warning("the line after the message to a")
    assert len(agent.notes()) == 1
    agent.say("long")
    assert ["a was sent 1 line" in note and "<<END" in note for note in agent.notes()] == [True, True]
    agent.say("/clear")
    agent.say("short")
    assert len(agent.notes()) == 3
    shown = [line.removeprefix("From:b: ")[:16] for line in live.printed(world, "a")]
    more = "(More may follow"
    assert shown == ["Done.", more, "Done.", "I changed the AP", more, "Done.", more]


def test_an_agent_that_answers_each_note_with_the_same_cut_stops(world):
    agent = Scripted(world, {"go": [PARAGRAPHS], "From:tamq:": [PARAGRAPHS]})
    agent.say("go")
    world.wait_messages(4)
    live.wait_until_idle(world, [live.watcher(world, "b")])
    assert len(agent.sent()) == 4


def test_a_refused_block_is_not_called_sent(world):
    agent = Scripted(world, {"go": [PARAGRAPHS.replace("To:a", "To:aa")]})
    agent.say("go")
    (note,) = agent.notes()
    assert "unknown repo" in note and "was sent" not in note


def test_the_first_mail_of_each_conversation_teaches(world):
    agent = Scripted(world, {}, teach=True)
    agent.say("the operator comes first")
    agent.mail("one")
    live.kill_watcher(world, "b")
    agent.mail("two")
    agent.say("/clear")
    agent.mail("three")
    agent.mail("four")
    taught = lesson("b", "a")
    assert agent.lines()[1:] == [
        "From:a: one",
        *taught,
        "From:a: two",
        "/clear",
        "From:a: three",
        *taught,
        "From:a: four",
    ]


def test_a_lesson_that_a_kill_left_in_the_composer_is_submitted_once(world):
    agent = StandIn(world, "--menu", "with-paste", teach=True)
    world.wait_held(sent := world.send("hi"), "dialog")
    live.kill_watcher(world, "b")
    world.configure(teach="false")
    agent.close()
    world.wait_state(sent, "injected")
    assert agent.lines() == ["From:a: hi", *lesson("b", "a")]


def test_a_block_back_to_the_sender_is_a_reply_only_in_its_turn(world):
    world.add_repo("c")
    world.start("c")
    script = {"review": ["To:c: aside", {"tool": "true"}, "To:a,c: both", "To:a: fine"], "later": ["To:a: news"]}
    agent = Scripted(world, script)
    sent = agent.mail("review")
    world.wait_messages(5)
    agent.say("later")
    world.wait_messages(6)
    links = [(message["to"], message["reply_to"]) for message in agent.sent()]
    assert links == [("c", None), ("a", sent), ("c", None), ("a", sent), ("a", None)]
    assert world.inspect(sent)["state"] == "acknowledged"
    assert [message["body"] for message in world.json("thread", sent)] == ["review", "both", "fine"]


BY_COMMAND = f"{BIN / 'tamq'} reply $(grep -o 'm-[0-9a-z]*' log.jsonl | tail -1) 'It is 5432.'"


@pytest.mark.parametrize(
    "steps",
    [
        ["Let me look.", {"tool": "true"}, "It is 5432."],
        ["To:a: It is 5432.", "I have answered."],
        [{"tool": BY_COMMAND}, "I have answered."],
    ],
    ids=["the last text", "a block", "a command"],
)
def test_a_question_gets_one_answer_with_no_id(world, steps):
    agent = Scripted(world, {"Which port?": steps}, window=False)
    assert ask(world).communicate() == ("It is 5432.\n", "")
    assert "last text in this turn is sent as the answer" in agent.logged("submit")[0]
    assert agent.notes() == [] and len(agent.sent()) == 1


def test_an_asker_hears_of_a_cut(world):
    Scripted(world, {"Which port?": [PARAGRAPHS]})
    answer, warning = ask(world).communicate()
    assert answer == "I changed the API.\n" and "More may follow" in warning


def test_a_refused_answer_can_be_given_again(world):
    Scripted(world, {"Which port?": ["x" * 70000], "max_bytes": ["To:a: It is 5432."]})
    assert ask(world).communicate()[0] == "It is 5432.\n"


@pytest.mark.parametrize("how", ["added to", "steered"])
def test_text_that_may_be_for_the_operator_is_no_answer(world, how):
    steer = [{"prompt": "and my salary?"}] if how == "steered" else []
    agent = Scripted(world, {"Which port?": [*steer, "Private."], "all": ["To:a: end"]}, mode="pushy")
    ask(world)
    world.until(lambda: agent.logged("paste"))
    world.keys("b", *(["and my salary?"] if how == "added to" else []), "Enter")
    world.until(lambda: world.events("message.confirmed"))
    agent.say("all")
    assert [message["body"] for message in world.until(agent.sent)] == ["end"]


def test_an_agent_is_told_once_that_its_recipient_has_no_window(world):
    agent = Scripted(world, {"go": ["To:a: one"], "no window": ["To:a: two"]}, window=False)
    agent.say("go")
    world.wait_messages(2)
    (note,) = agent.notes()
    assert f"a has no window, so {agent.sent()[0]['id']} waits" in note


# A turn of 65 seconds is one whose chain was last extended that long ago.
AGE_CHAIN = "import sys; *n, t = open(p := sys.argv[1]).read().split(); print(*n, float(t) - 65, file=open(p, 'w'))"


@pytest.mark.parametrize("has_tool", [False, True])
def test_slow_turns_are_hops_unless_they_call_a_tool(world, has_tool):
    live.start_readers(world, "a", answer="To:b: thanks\n")
    chain = world.state / "run/repos/b/chain"
    slow = {"tool" if has_tool else "think": shlex.join([sys.executable, "-c", AGE_CHAIN, str(chain)])}
    Scripted(world, {"thanks": [slow, "To:a: thanks"]}, window=False, loop_limit=3)
    world.send("thanks")
    world.until(lambda: world.events("limit.blocked") or len(world.bodies()) > 8)
    assert [event["to"] for event in world.events("limit.blocked")] == ([] if has_tool else ["a"])


def test_a_program_sends_the_long_forms_and_hears_of_one_left_open(pair):
    print_file(pair, "To:b: <<END\none\n\nTo:a: two\nEND\nTo:b: See\n```\n\nx\n")
    pair.wait_screen("a", "no line was only ```")
    assert finish(pair) == [("worker", "one\n\nTo:a: two"), ("worker", "See\n```\n\nx")]


def test_a_program_that_goes_on_running_hears_that_its_open_marker_is_too_long(world):
    live.start_readers(world, "a")
    live.say(world, "a", "To:b: <<END\n" + ("x" * 999 + "\n") * 70)
    world.wait_screen("a", "max_bytes")
    live.say(world, "a", "To:b: quoted\n\nEND\nTo:b: next\n\n")
    assert [message["body"] for message in world.wait_messages(1)] == ["next"]
