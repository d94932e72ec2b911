"""Fed lines against their echoes, in orders and after delays that a real pane cannot be made to give."""

import pytest

from tamq_hooks.protocol.blocks import Block
from tamq_hooks.vt.events import Entered
from tamq_hooks.vt.fed_lines import ERASE, UNKNOWN_KEY
from tamq_hooks.vt.stream import Stream

PROMPT, RUNS = "\x1b[?2004h$ ", "\n\x1b[?2004l\r"


class Pane:
    def __init__(self, in_shell):
        self.stream, self.now, self.sent = Stream(1000), 100, []
        self.stream.in_shell = in_shell

    def feed(self, *calls):
        for call in calls:
            self.stream.fed.add([call], self.now)

    def show(self, *chunks):
        for chunk in chunks:
            events = self.stream.feed(chunk.replace("\n", "\r\n").encode(), self.now)
            self.sent += [event.text for event in events if isinstance(event, Entered)]
            self.sent += [f"worker {event.text}" for event in events if isinstance(event, Block)]


def test_a_line_that_is_echoed_before_an_earlier_one_keeps_its_place():
    pane = Pane(in_shell=True)
    pane.feed("To:b: 1\n", "To:b: 2\n")
    pane.show("To:b: 2\n", PROMPT, f"To:b: 1{RUNS}", PROMPT, f"To:b: 2{RUNS}")
    assert pane.sent == ["To:b: 1", "To:b: 2"]


@pytest.mark.parametrize("early_echo", ["", "To:b: 1\n"])
def test_a_line_waits_behind_a_long_command(early_echo):
    pane = Pane(in_shell=True)
    pane.feed("To:b: 1\n")
    pane.show(early_echo)
    pane.now += 600
    pane.feed("To:b: 2\n")
    pane.show(PROMPT, f"To:b: 1{RUNS}", PROMPT, f"To:b: 2{RUNS}")
    assert pane.sent == ["To:b: 1", "To:b: 2"]


@pytest.mark.parametrize("delay", [0, 600])
def test_a_program_echoes_each_of_many_lines_once(delay):
    pane, lines = Pane(in_shell=False), [f"To:b: {number}" for number in range(100)]
    pane.feed(*(f"{line}\n" for line in lines))
    pane.show(*(f"{line}\n" for line in lines))
    pane.now += delay
    pane.show(*(f"{line} \n\n" for line in lines))
    pane.now += 600
    pane.show("To:b: 99\n\n")
    assert pane.sent == [*lines, "worker b: 99"]


@pytest.mark.parametrize("is_entered", [False, True], ids=["read at once", "read late"])
@pytest.mark.parametrize("runs_on", ["", "noise\n"])
def test_an_echo_that_a_prompt_or_output_cuts_off_from_its_enter(runs_on, is_entered):
    pane = Pane(in_shell=True)
    pane.feed("To:b: 1", "\n" if is_entered else "")
    pane.show(f"To:b: 1{runs_on}", PROMPT)
    pane.feed("" if is_entered else "\n")
    pane.show(f"To:b: 1{RUNS}", PROMPT)
    assert pane.sent == ["To:b: 1"]


@pytest.mark.parametrize("edit", ["", UNKNOWN_KEY])
def test_a_shells_complaint_is_no_line(edit):
    pane = Pane(in_shell=True)
    pane.feed(f"To:audit-core: 1{edit}\n")
    pane.show("bash: To:audit-core:: command not found\n")
    assert pane.sent == []


@pytest.mark.parametrize(("before", "sent"), [("$ echo ", []), ("❯ echo ", []), ("➜  repo ", ["To:b: 1"])])
def test_a_prompt_that_is_read_together_with_its_line(before, sent):
    pane = Pane(in_shell=True)
    pane.feed("To:b: 1\n")
    pane.show(f"\x1b[?2004h{before}To:b: 1{RUNS}")
    assert pane.sent == sent


def test_a_printed_command_does_not_pass_for_a_fed_one():
    pane = Pane(in_shell=False)
    pane.feed("Cmd: mode=inbox\n")
    pane.show("Cmd: mode=trigger\n", "Cmd: mode=inbox\n")
    assert pane.sent == ["Cmd: mode=inbox"]


def test_a_line_that_the_kernel_has_cut_short_is_sent_whole():
    pane, line = Pane(in_shell=False), "To:b: " + "x" * 5000
    pane.feed(f"{line}\n")
    pane.show(f"{line[:4095]}\n")
    assert pane.sent == [line]


@pytest.mark.parametrize(("key", "sent"), [(ERASE, ["To:b: one two"]), (UNKNOWN_KEY, [])])
def test_an_edited_line_is_sent_only_if_its_keys_can_be_followed(key, sent):
    pane = Pane(in_shell=False)
    pane.feed("To:b: one twX", key, "o", "\n")
    pane.show("To:b: one twX\b \bo\n\n" if sent else "To:b: one twX^[[Do\n\n")
    assert (pane.sent, pane.stream.fed.has_garbled_line) == (sent, not sent)
