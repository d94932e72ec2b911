"""TAMQ's reads and writes against a model of macOS's terminal queues."""

import pickle
import re
from types import SimpleNamespace

import pytest

from tamq_hooks.system import tty
from tamq_hooks.system.checkpoint import Checkpoint
from tamq_hooks.system.own_writes import OwnWrites
from tamq_hooks.vt import insertion
from tamq_hooks.vt.text import ESCAPE
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.state import SavedState
from tests.system.macos import Terminal

BLOCK = b"To:b: from the worker\r\n\r\n"
MAIL = insertion.above(["From:a: " + "é wörds " * 30] * 8, b"", 80, 24).encode()


@pytest.fixture(autouse=True)
def macos(monkeypatch):
    monkeypatch.setattr(tty, "IS_MACOS", True)
    monkeypatch.setattr(tty, "ECHO_LIMIT", 1024)


class Pane(WatchedPane):
    """tmux empties the terminal's output queue whenever the watcher waits."""

    tty = None

    def __init__(self):
        self.tty, self.shown = Terminal(), b""
        control = SimpleNamespace(paste=lambda data, **_: self.tty.type(data))
        super().__init__("a", control, Checkpoint(), SavedState(65536))

    def pump(self, timeout=0):
        self.shown += (data := self.tty.drain())
        self.take_in(data)
        return len(data)

    def write(self, data):
        self.tty.write(self.saved.own_writes.around(data))
        return self.saved.own_writes.written

    def type(self, text):
        self.tty.type(text.encode())
        self.pump()

    def read_bytewise(self):
        return list(iter(self.tty.read_byte, None))


def test_a_while_read_loop_meets_no_end_of_file_and_no_stray_d_shows():
    pane = Pane()
    kernel_line.add(pane, b"From:", Terminal.MODES.end_of_file)
    assert pane.read_bytewise() == [b"F", b"r", b"o", b"m", b":"]
    assert (pane.shown, pane.stream.current_line()) == (b"From:", b"")


@pytest.mark.parametrize("length", [0, 20, 499, 520, 1016])
def test_a_typed_line_is_reprinted_whole(length):
    pane, text = Pane(), ("To:b: " + "0123456789" * 110)[:length]
    pane.type(text)
    assert kernel_line.draft(pane, Terminal.MODES) == text
    assert pane.stream.current_line() == text.encode()


def test_a_reprint_that_the_queue_cut_short_is_not_believed():
    pane = Pane()
    pane.type("x" * 1023)
    assert kernel_line.draft(pane, Terminal.MODES) is None


def test_a_watcher_killed_between_the_two_reprints_leaves_no_copy_of_the_line():
    pane = Pane()
    pane.type("To:b: half")
    pane.saved.echo = kernel_line._HIDE
    pane.tty.write(kernel_line._HIDE)
    pane.tty.type(b"\x12")
    kernel_line.recover(pane)
    assert (pane.stream.current_line(), pane.stream.collector.lines) == (b"To:b: half", [])


def test_pieces_fit_the_queue_and_draw_what_the_whole_would():
    pieces = OwnWrites().around(MAIL).split(tty.PIECE_END)[:-1]
    texts = [piece.partition(b"\x1b\\")[2].decode() for piece in pieces]
    assert len(pieces) > 4 and max(map(len, pieces)) < tty.WRITE_PIECE
    whole = MAIL.decode().replace("\n", "\x1bD")
    assert "".join(texts) == whole
    assert [escape for text in texts for escape in re.findall(ESCAPE, text)] == re.findall(ESCAPE, whole)


@pytest.mark.parametrize("read_size", [7, 1024])
@pytest.mark.slow
def test_a_block_that_lands_anywhere_between_the_marks_is_kept(read_size):
    writer = OwnWrites()
    saved = pickle.dumps(writer)  # The reader is a later watcher, which knows nothing of the write.
    written = writer.around(MAIL)
    marks = [range(mark.start() + 1, mark.end()) for mark in re.finditer(rb"\x1bP.*?\x1b\\", written)]
    for at in range(len(written) + 1):
        if not any(at in mark for mark in marks):
            reader, mixed = pickle.loads(saved), b"before " + written[:at] + BLOCK + written[at:] + b"after"
            kept = b"".join(reader.remove(mixed[n : n + read_size]) for n in range(0, len(mixed), read_size))
            assert (kept, reader.came_back) == (b"before " + BLOCK + b"after", [1]), at


def test_a_piece_that_cannot_be_told_apart_is_logged_and_reading_goes_on(inside):
    (inside.state / "run").mkdir(parents=True)
    marks = OwnWrites()
    written = marks.around(b"From:a: a secret body")
    assert marks.remove(written[:-9] + b"one" + written[-9:-4] + b"two" + written[-4:]) == b""
    assert marks.remove(marks.around(b"") + BLOCK) == BLOCK
    log = (inside.state / "run/errors.log").read_text()
    assert "mixed" in log and "secret" not in log
