"""How long one message takes."""

import os
import subprocess
import time

from tamq_hooks.store import wake
from tests.bench.measuring import alone, compared, fifo, living_in, median, ms, now, p99, read_until, unlimited_world
from tests.bench.peer import Peer
from tests.support import post
from tests.support.world import TMUX, until

PAUSE = 0.03  # between messages, so that each finds the watchers asleep


def talker(world):
    """Starts `a`, and returns a way to print a block on its terminal as its program would."""
    world.start("a", command="sleep 3600")
    fd = os.open(world.show("a", "#{pane_tty}"), os.O_WRONLY | os.O_NOCTTY)
    return lambda text: os.write(fd, f"To:b: {text}\n\n".encode())


def delay(say, text, fd, wanted):
    time.sleep(PAUSE)
    start = now()
    say(text)
    read_until(fd, wanted.encode())
    return now() - start


def shown():
    with unlimited_world() as world:
        say, peer = talker(world), Peer(world)
        world.start("b")
        # A control client is told of a pane's output once tmux has drawn it.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([TMUX, "-C", "attach"], env=world.env, **pipes) as client:
            fd = client.stdout.fileno()
            read_until(fd, b"%session-changed")
            ours, theirs = [], []
            for turn in range(100):
                theirs.append(peer.to_listener(f"n{turn}."))
                ours += [delay(say, f"n{turn}.{n}", fd, f"From:a: n{turn}.{n}") for n in range(5)]
    yield compared("Printed, stored, shown in another pane", median(ours), "hcom", median(theirs), at_most=0.5)
    yield compared("The same, p99", p99(ours), "hcom", p99(theirs))


def submitted():
    with unlimited_world() as world:
        say, fd = talker(world), fifo(world.repos["b"] / "heard")
        world.start("b", command="cat >heard", mode="trigger")
        took = median(delay(say, f"n{n}", fd, f"From:a: n{n}\n") for n in range(100))
    yield alone("Printed to submitted, `trigger`, line program", ms(took), "≤ 25 ms", took <= 0.025)


def answered():
    with unlimited_world() as world, living_in(world):
        peer, ours, theirs = Peer(world), [], []
        for number in range(20):
            theirs.append(peer.to_waiter(f"n{number}"))
            asker = world.spawn("ask", "--from", "a", "To:b: well?")
            until(lambda number=number: len(world.events("message.accepted")) > 2 * number)
            question = world.events("message.accepted")[-1]["message_id"]
            until(lambda question=question: question in wake.topics(str(world.state / "run/listeners")))
            time.sleep(0.1)
            post.send(f"yes {question}", sender="b", to="a")
            start = now()
            assert "yes" in asker.stdout.read()
            ours.append(now() - start)
    yield compared("Reply accepted to `tamq ask` returning", median(ours), "hcom", median(theirs), at_most=0.1)
