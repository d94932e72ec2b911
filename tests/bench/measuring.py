"""What the rows share: timing, and the cells of a row."""

import os
import select
import statistics
import subprocess
import time
from contextlib import contextmanager
from unittest import mock

from tests.support.world import PATIENCE, World

now = time.perf_counter
median = statistics.median


def p99(samples):
    return statistics.quantiles(samples, n=100, method="inclusive")[98]


def ms(seconds):
    return f"{seconds * 1000:.{2 if abs(seconds) < 0.002 else 1 if seconds < 0.1 else 0}f} ms"


def per_second(rate):
    return f"{rate:,.0f}/s"


def compared(work, ours, reference, theirs, at_most=None, at_least=None, unit=ms):
    ratio = ours / theirs
    target = f"≤ {at_most}x" if at_most else f"≥ {at_least}x" if at_least else ""
    met = verdict((at_least or 0) <= ratio <= (at_most or ratio)) if target else ""
    return work, unit(ours), f"{reference}: {unit(theirs)}", f"{ratio:.2f}x", target, met


def alone(work, ours, target, met):
    return work, ours, "", "", target, verdict(met)


def verdict(met):
    return "yes" if met else "**no**"


def timed(argv, env, stdin=b"", cwd=None):
    """How long a whole process takes."""
    start = now()
    done = subprocess.run(argv, env=env, cwd=cwd, input=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    took = now() - start
    assert not done.returncode, f"{argv}: {done.stderr}"
    return took


def in_turns(rounds, *measures):
    """The median of each. They take turns, so that a slow moment of the machine falls on all."""
    return map(median, zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True))


def read_until(fd, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([fd], [], [], PATIENCE * 4)[0], f"{wanted} never came"
        data = os.read(fd, 65536)
        assert data, f"ended before {wanted} came"
        seen = seen[-len(wanted) :] + data


def fifo(path):
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)


@contextmanager
def unlimited_world(repos=("a", "b")):
    with World(repos) as world:
        world.configure(lines_per_minute=10**9)
        yield world


def living_in(world):
    """For calling TAMQ's functions in this process."""
    return mock.patch.dict(os.environ, world.env, clear=True)


def process_field(pid, file, name):
    with open(f"/proc/{pid}/{file}") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))
