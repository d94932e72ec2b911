"""Which blocks and lines wait for the shell's hook, and which go out."""

from tamq_hooks.protocol.blocks import Block, Close
from tamq_hooks.vt.typeahead import Typeahead

ONE, TWO = (Block(f"b: {word}", Close.EMPTY_LINE) for word in ("one", "two"))


def holding(*blocks, may_be_unread):
    typeahead = Typeahead()
    for block in blocks:
        typeahead.add(block, f"To:{block.text}", may_be_unread)
    return typeahead


def test_an_echo_that_the_shell_has_already_read_is_still_the_hooks():
    typeahead = holding(ONE, TWO, may_be_unread=False)
    typeahead.claim("To:b: one")
    assert typeahead.release_read() == [TWO]


def test_other_unread_input_holds_up_no_workers_block():
    assert holding(ONE, may_be_unread=False).release(unread=100) == [ONE]


def test_a_block_keeps_its_place_behind_one_that_may_be_unread():
    typeahead = holding(ONE, may_be_unread=True)
    typeahead.add(TWO, "To:b: two", may_be_unread=False)
    assert typeahead.release_read() == typeahead.release(unread=100) == []
    assert typeahead.release() == [ONE, TWO]


def test_a_line_that_was_sent_accounts_for_one_from_the_hook():
    typeahead = Typeahead()
    typeahead.sent.append("To:b: one")
    assert [typeahead.was_sent("To:b: one\n") for _ in range(2)] == [True, False]
