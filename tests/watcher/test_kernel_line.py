"""A watcher is killed while it waits for an echo that a worker's block has split in two."""

from types import SimpleNamespace

import pytest

from tamq_hooks.protocol.blocks import Block
from tamq_hooks.system.checkpoint import Checkpoint
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.state import SavedState

ECHO = b"a: the first half of an envelope, and the second half"


@pytest.mark.parametrize(
    ("step", "output", "sent"),
    [
        ("m-1.1:7:2", ECHO[:30] + b"To:b: hi\r\n\r\n" + ECHO[30:], "b: hi"),
        ("lead:7:1", b"To:b: hi\r\n" + ECHO[:30] + b"\r\n" + ECHO[30:] + b"\r\n\r\n", None),
    ],
    ids=["typed", "never typed, so it is the worker's own text"],
)
def test_the_next_watcher_takes_it_out(step, output, sent):
    memory, events = SavedState(65536), []
    memory.echo, memory.echo_step, memory.unfed = ECHO, "m-1.1:7:2", output
    pane = WatchedPane("a", SimpleNamespace(info=SimpleNamespace(step=step)), Checkpoint(), memory)
    pane.wait, pane.on_events = lambda *_, **__: False, events.extend
    kernel_line.recover(pane)
    expected = sent or output.decode().removeprefix("To:").replace("\r", "").strip()
    assert [event.text for event in events if isinstance(event, Block)] == [expected]
