"""How much gets through."""

import os
import random
import time
from pathlib import Path

from tests.bench.measuring import (
    alone,
    compared,
    fifo,
    in_turns,
    now,
    per_second,
    process_field,
    read_until,
    unlimited_world,
)
from tests.bench.peer import Peer
from tests.support import post

REPOS = tuple(f"repo{n}" for n in range(8))
EACH = 1000
FLOOD_BYTES = 100_000_000


def eight_senders():
    for stored in (0, 100_000):
        with unlimited_world(REPOS) as world:
            post.fill(world.state, stored, REPOS)
            os.sync()
            theirs = Peer(world, ("anna", "bert", "cleo", "dora", "emil", "fred", "gina", "hugo")).rate(60)
            work = f"8 panes at once, accepted and delivered, {stored:,} stored"
            yield compared(work, _rate(world), "hcom, empty store", theirs, at_least=5, unit=per_second)


def _rate(world):
    gates = [fifo(world.repos[repo] / "go") for repo in REPOS]
    blocks = f'for n in $(seq {EACH}); do printf "To:%s: number %s\\n\\n" "$peer" "$n"; done'
    world.start(*REPOS, command=f"read peer <go; {blocks}; exec sleep 600")
    time.sleep(2)  # until the watchers have finished starting
    with open(world.state / "ledger.jsonl", "rb") as ledger:
        ledger.seek(0, os.SEEK_END)
        start, delivered, rest = now(), 0, b""
        for gate, peer in zip(gates, REPOS[1:] + REPOS[:1], strict=True):
            os.write(gate, f"{peer}\n".encode())
        while delivered < EACH * len(REPOS):
            assert now() - start < 300, world.describe()
            time.sleep(0.01)
            lines, _, rest = (rest + ledger.read()).rpartition(b"\n")
            delivered += lines.count(b'"delivery.completed"')
        return delivered / (now() - start)


def floods():
    yield from _flood("a build log", _build_log())
    yield from _flood("source code", b"".join(map(Path.read_bytes, sorted(Path(os.__file__).parent.glob("*.py")))))


def _flood(kind, text):
    with unlimited_world() as world:
        (world.root / "log").write_bytes((text * (FLOOD_BYTES // len(text) + 1))[:FLOOD_BYTES])
        gates = {repo: (fifo(folder / "go"), fifo(folder / "done")) for repo, folder in world.repos.items()}
        world.start("a", "b", command=f"while read x <go; do cat {world.root}/log; echo >done; done")
        world.tmux("pipe-pane", "-t", world.pane("b"), "cat >/dev/null")
        pids = {"watcher": world.watcher_pid("a"), "server": int(world.show("a", "#{pid}"))}

        def rate(repo):
            start = now()
            os.write(gates[repo][0], b"\n")
            read_until(gates[repo][1], b"\n")
            return FLOOD_BYTES / (now() - start)

        rate("b")  # fills the server's scrollback
        before = {name: process_field(pid, "status", "VmHWM") for name, pid in pids.items()}
        ours, theirs = in_turns(9, lambda: rate("a"), lambda: rate("b"))
        grown = {name: (process_field(pid, "status", "VmHWM") - before[name]) / 1024 for name, pid in pids.items()}
    work = f"100 MB of {kind} through a watched pane"
    yield compared(work, ours, "pipe to `cat`", theirs, at_least=0.9, unit=lambda rate: f"{rate / 1e6:.1f} MB/s")
    growth = ", ".join(f"{name} +{size:.1f} MiB" for name, size in grown.items())
    yield alone("Peak memory after nine such floods", growth, "flat", max(grown.values()) < 8)


def _build_log():
    """Something like a build's output: paths, colons, numbers and some colour."""
    pick = random.Random(7)
    words = "error: warning note into src/auth/token.rs:41:7 compiling to the 0x7ffe [==>] `cargo` ok 12ms".split()
    words.append("\x1b[32mpassed\x1b[0m")
    return "".join(" ".join(pick.choices(words, k=pick.randint(2, 14))) + "\n" for _ in range(20_000)).encode()
