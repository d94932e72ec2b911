"""The log of errors that TAMQ goes on after."""

import errno
import time

from tamq_hooks.store import error_log
from tests.support import post


def test_a_repeat_is_written_once_an_hour(inside, monkeypatch):
    post.send("hi")
    for number in range(500):
        error_log.record("writing", OSError(errno.EIO, "", f"/folder/{number}"))
        error_log.record("reading", OSError(errno.EIO, ""))
    assert [line.partition(" ")[2] for line in error_log.lines()] == [
        "writing: Input/output error (in /folder)",
        "reading: Input/output error",
    ]
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    error_log.record("reading", OSError(errno.EIO, ""))
    assert len(error_log.lines()) == 3


def test_it_stays_small_and_quotes_no_error_text(inside):
    post.send("hi")
    for number in range(3000):
        with error_log.logged(f"step {number}", ValueError):
            int("needle")
    assert "step 2999: ValueError at test_error_log.py" in error_log.lines()[-1]
    assert sum(path.stat().st_size for path in inside.state.glob("run/errors.log*")) < 34_000
    assert post.files_holding(inside, "needle") == []


def test_doctor_shows_an_error_that_a_command_went_on_after(inside):
    post.send("hi")
    (inside.state / "run/settings.json").unlink()
    (inside.state / "run/settings.json").mkdir()
    inside.send("again")
    assert "keeping a copy of the settings: Is a directory" in inside.tamq("doctor").stdout
