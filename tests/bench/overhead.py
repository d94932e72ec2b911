"""What TAMQ costs while no message moves."""

import os
import time
from pathlib import Path

import yaml

from tests.bench.measuring import alone, compared, in_turns, median, ms, now, process_field, timed, verdict
from tests.support.world import BIN, World

REPOS = tuple(f"repo{n}" for n in range(20))
IDLE_SECONDS = 10


def keys():
    with World() as ours, World() as plain:
        ours.start("a")
        plain.tmux("new-session", "-d", "-s", "tamq")
        clients = ours.attach(), plain.attach()
        time.sleep(2)
        first_pid = _last_pid()
        samples = {"An ordinary key": ([], []), "Enter on an ordinary line": ([], [])}
        for _ in range(200):
            for side, client in enumerate(clients):
                samples["An ordinary key"][side].append(_echo(client, "#", b"#"))
                samples["Enter on an ordinary line"][side].append(_echo(client, "\r", b"$"))
        started = _last_pid() - first_pid
    for work, sides in samples.items():
        watched, bare = map(median, sides)
        met = verdict(watched - bare < 0.001)
        yield work, ms(watched), f"plain tmux: {ms(bare)}", f"{watched / bare:.2f}x", "< 1 ms added", met
    yield alone("Processes started by 400 such keys", str(started), "0", started == 0)


def _echo(client, key, shown):
    time.sleep(0.015)
    seen, start = len(client.output), now()
    client.burst(key)
    client.wait_for(shown, seen)
    return now() - start


def _last_pid():
    return int(Path("/proc/loadavg").read_text().split()[-1])


def idle():
    with World(REPOS) as world:
        world.start(*REPOS)
        for repo in REPOS:
            world.send("hello", sender=REPOS[0], to=repo)
        time.sleep(6)
        pairs = [(pid, process_field(pid, "status", "PPid")) for pid in map(world.watcher_pid, REPOS)]

        def switches():
            return sum(process_field(pid, "status", "voluntary_ctxt_switches") for pair in pairs for pid in pair)

        before = switches()
        time.sleep(IDLE_SECONDS)
        woken = switches() - before
        # Pss, so that the checkpoint, which a watcher shares with its supervisor, counts too.
        fields = ("Pss_Anon", "Pss_Shmem", "Private_Clean")
        size = (
            max(sum(process_field(p, "smaps_rollup", name) for p in pair for name in fields) for pair in pairs) / 1024
        )
    yield alone(f"Wake-ups of 20 idle watchers in {IDLE_SECONDS} s", str(woken), "0", woken == 0)
    yield alone("Private memory of a watcher and its supervisor", f"{size:.1f} MiB", "≤ 12 MiB", size <= 12)


def start():
    def measure(argv):
        with World(REPOS) as world:
            windows = [
                {"window_name": repo, "start_directory": str(world.repos[repo]), "panes": [None]} for repo in REPOS
            ]
            world.write("plain.yaml", yaml.safe_dump({"session_name": "plain", "windows": windows}))
            took = timed(argv, world.env, cwd=world.home)
        os.sync()
        time.sleep(1)  # until its processes have ended
        return took

    commands = [BIN / "tamq", "--detach", *REPOS], [BIN / "tmuxp", "load", "-d", "plain.yaml"]
    ours, theirs = in_turns(11, *(lambda argv=argv: measure(argv) for argv in commands))
    yield compared("`tamq --detach` with 20 repos", ours, "`tmuxp load -d`", theirs, at_most=2)
