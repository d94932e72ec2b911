"""Random typed lines under stalls, resizes and noisy jobs: python -m tests.stalls [--lines N] [--seed N] [SHELL...]

The watcher, the tmux server and the shell are each stopped now and then. A line that ran would leave a trace.
"""

import argparse
import os
import random
import re
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.support import live
from tests.support.shells import SHELLS, use_shell, wait_prompt
from tests.support.world import World, until

WORDS = "it's \"quoted $(true) `x` !! $HOME a:b to: 100% \\n 日本語 🙂 é #x | && > ~ * {a,b} plain words here".split()
NOISE = "while test -e noisy; do printf 'noise\\n\\nmore '; sleep 0.01; echo noise; sleep 0.02; done"
LOST_AFTER = 8  # seconds


class Counts(NamedTuple):
    run: int
    altered: int  # This includes any message that nobody submitted.
    doubled: int
    lost: int


@contextmanager
def stalling(world, client, seed):
    rng, done = random.Random(seed), threading.Event()
    pids = [live.watcher(world, "a"), int(world.show("a", "#{pid}")), int(world.show("a", "#{pane_pid}"))]

    def disturb():
        while not done.wait(rng.random() * 0.3):
            if rng.random() < 0.2:
                client.resize(rng.randrange(30, 140), rng.randrange(10, 40))
                os.kill(client.process.pid, signal.SIGWINCH)
            else:
                with live.stopped(rng.choice(pids)):
                    time.sleep(rng.choice((0.005, 0.02, 0.05, 0.1, 0.5)) * rng.random())

    (thread := threading.Thread(target=disturb)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def is_editing(world):
    """Whether the shell sleeps in its line editor."""
    stat = Path(f"/proc/{world.show('a', '#{pane_pid}')}/stat")
    modes = world.run("stty", "-F", world.show("a", "#{pane_tty}")).stdout
    return "-icanon" in modes and stat.read_text().rpartition(")")[2].split()[0] == "S"


def submit(world, client, rng, pane, lines, has_hook):
    """A few lines come the same way, with no wait between them."""
    how = rng.choice(("typed", "burst", "ahead", "erased", *(("pasted", "fed") if has_hook else ())))
    for line in lines:
        enter = rng.choice("\r\r\n")
        if how == "ahead":
            client.burst(f"sleep 0.0{rng.randrange(1, 9)}\r")
        elif how == "erased" and line is lines[0]:
            # Ctrl-U erases only what came since the terminal last left raw mode, so the editor must be at rest.
            world.until(lambda: not has_hook or is_editing(world))
            client.type("To:b: never mind\x15")
        if how == "fed":
            world.tmux("send-keys", "-t", pane, "-l", f"{line}\r")
        elif how == "pasted":
            client.paste(line, then=enter)
        elif how == "burst":
            client.burst(line + enter)
        else:
            client.type(line[:8])
            client.burst(line[8:] + enter)
    return how


def run(shell, count, seed):
    rng, expected, ways = random.Random(seed), [], {}
    with World() as world:
        use_shell(world, shell)
        live.keep_all_output(world)
        world.start("a")
        wait_prompt(world)
        client, pane, noisy = world.attach("a"), world.pane("a"), world.repos["a"] / "noisy"
        (world.repos["a"] / "noise").write_text(f"while test -e noise; do {NOISE}; sleep 0.05; done")
        client.type("sh noise &\r")

        def received():
            return [(event["origin"], event["body"]) for event in world.events("message.accepted")]

        with stalling(world, client, seed):
            while len(expected) < count:
                noisy.touch() if rng.random() < 0.4 else noisy.unlink(missing_ok=True)
                numbers = range(len(expected), min(len(expected) + rng.randrange(1, 4), count))
                bodies = [f"n{n}. >ran{n} " + " ".join(rng.choices(WORDS, k=rng.randrange(1, 25))) for n in numbers]
                expected += bodies
                how = submit(world, client, rng, pane, [f"To:b: {body}" for body in bodies], "dash" not in shell)
                ways |= dict.fromkeys(numbers, how)
                with suppress(AssertionError):
                    until(lambda last=bodies[-1]: ("operator", last) in received(), patience=LOST_AFTER)
        (world.repos["a"] / "noise").unlink()
        noisy.unlink(missing_ok=True)
        live.wait_until_idle(world, [live.watcher(world, "a")])
        return tally(world, expected, Counter(received()), ways)


def tally(world, expected, received, ways):
    wanted = {("operator", body) for body in expected}
    wrong = {"altered": received.keys() - wanted, "lost": wanted - received.keys()}
    wrong["doubled"] = {message for message, times in received.items() if times > 1}
    wrong["run"] = {("", f"n{path.name[3:]}.") for path in world.repos["a"].glob("ran*")}
    wrong["run"] |= {("", line) for line in re.findall(r".*(?:not found|Unknown command|rror).*", world.screen("a"))}
    for fault, messages in wrong.items():
        for origin, body in sorted(messages)[:5]:
            number = re.match(r"n(\d+)\.", body)
            print(f"  {fault}, {ways.get(int(number[1])) if number else ''}: {origin} {body[:150]!r}")
    return Counts(**{fault: len(messages) for fault, messages in wrong.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("shells", metavar="SHELL", nargs="*", help=f"any of {', '.join(SHELLS)}")
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    args, failed = parser.parse_args(), False
    for shell in args.shells or ("bash-fancy", "zsh-fancy", "fish-fancy", "dash"):
        counts = run(shell, args.lines, args.seed)
        shown = ", ".join(f"{number} {fault}" for fault, number in counts._asdict().items())
        print(f"{shell}, seed {args.seed}, {args.lines} lines: {shown}", flush=True)
        failed |= any(counts)
    return failed


if __name__ == "__main__":
    sys.exit(main())
