"""Whether ten times the work takes more than ten times as long."""

import os
import time
from functools import partial

from tamq_hooks.protocol.message import State
from tamq_hooks.store.store import Store
from tests.bench.measuring import compared, in_turns, now, unlimited_world
from tests.support import live, post
from tests.support.world import PATIENCE

BODIES = {
    "one line of 64 KiB": lambda tenths: "word " * 1300 * tenths,
    "one line of 64 KiB in Chinese": lambda tenths: "編譯完成測試通過 " * 260 * tenths,
    "400 lines": lambda tenths: "\n".join(["word " * 30] * 40 * tenths),
}


def bodies_and_backlogs():
    with unlimited_world(("a", "b", "c")) as world:
        world.start("a", command="sleep 3600")
        world.start("b")
        world.start("c", command="cat >/dev/null", mode="trigger")
        for to, outcome in (("b", "shown"), ("c", "submitted")):
            for name, body in BODIES.items():
                whole, tenth = in_turns(9, *(partial(_printed, world, to, body(tenths)) for tenths in (10, 1)))
                yield compared(f"Printed to {outcome}, {name}", whole, "a tenth", tenth)
        whole, tenth = in_turns(3, *(partial(_backlog, world, count) for count in (5000, 500)))
        yield compared("5,000 waiting messages shown", whole, "a tenth", tenth)


def _printed(world, to, body):
    time.sleep(0.3)
    with live.terminal(world, "a") as pane:
        return _until_delivered(world, 1, partial(pane.write, f"To:{to}: {body}\n\n".encode()))


def _backlog(world, count):
    world.tamq("mode", "inbox", "--repo", "b")
    post.fill(world.state, count, ("b",), State.PENDING)
    os.sync()
    time.sleep(2)
    world.tmux("set-option", "-p", "-t", world.pane("b"), "@tamq_mode", "output")
    return _until_delivered(world, count, partial(Store(str(world.state)).endpoint("b").wake, "reload"))


def _until_delivered(world, count, begin):
    with Store(str(world.state)).listen() as listener, open(world.state / "ledger.jsonl", "rb") as ledger:
        ledger.seek(0, os.SEEK_END)
        start = now()
        begin()
        while count > 0:
            assert listener.wait(PATIENCE), world.describe()
            count -= ledger.read().count(b'"delivery.completed"')
        return now() - start
