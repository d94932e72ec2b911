"""The kernel echoes a message as it takes it in, and a worker's write can land in the middle of that."""

import pytest

from tamq_hooks.vt.split_echo import without_split

ECHO = b" To whom it may concern: the build is green, and " + b"x" * 300 + b" that is all for today. Thank you."
BLOCK = b"To:a: %d\r\nline xxxxxxxxxxxxxxxxxxxx\r\n\r\n"


@pytest.mark.parametrize("echo", [ECHO, b"From:", b"x" * 1000])
def test_an_echo_split_anywhere_is_taken_out(echo):
    for at in range(1, len(echo)):
        output = BLOCK % 1 + echo[:at] + BLOCK % 2 + echo[at:] + BLOCK % 3
        assert without_split(output, echo) == BLOCK % 1 + BLOCK % 2 + BLOCK % 3, at


def test_an_echo_in_three_parts_after_a_prompt():
    output = b"> " + ECHO[:20] + BLOCK % 1 + ECHO[20:200] + BLOCK % 2 + ECHO[200:]
    assert without_split(output, ECHO) == b"> " + BLOCK % 1 + BLOCK % 2


def test_output_that_lacks_some_of_the_echo_is_left_alone():
    assert without_split(BLOCK % 1 + ECHO[:-1] + BLOCK % 2, ECHO) is None
