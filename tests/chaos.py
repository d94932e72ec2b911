"""Messages from panes and the CLI under random kills: python -m tests.chaos [--messages N] [--kills N] [--seed N]

Half the panes get their mail as a program's input and half on the screen. The counts come from
that program's log and from tmux's scrollback, never from TAMQ's own records.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import NamedTuple

from tests.support import live
from tests.support.world import World

IN_FLIGHT = 150  # senders wait for the recipients beyond this, so that the kills fall all through the work
STALL_SECONDS = 30


class Letter(NamedTuple):
    number: int
    sender: str
    to: str
    lines: tuple[str, ...]
    by_cli: bool

    @property
    def text(self):
        return f"To:{self.to}: " + "\n".join(self.lines)


class Counts(NamedTuple):
    lost: int  # a message that arrived with any change counts as lost
    duplicated: int
    reordered: int


def plan(rng, repos, count):
    for number in range(count):
        sender, to = rng.sample(repos, 2)
        more = [f"line {line} of {number} " + "x" * rng.randrange(120) for line in range(rng.choice((0, 0, 1, 3, 20)))]
        lines = (f"<{number}>", *more, f"</{number}>") if more else (f"<{number}> hello </{number}>",)
        yield Letter(number, sender, to, lines, by_cli=rng.random() < 0.1)


def tally(letters, seen):
    """`seen` is each recipient's text. Order is kept between one source and one recipient."""
    arrivals, whole, latest, reordered = Counter(), set(), {}, 0
    for repo, text in seen.items():
        text = " ".join(text.split())
        for found in re.finditer(r"From:\S+ <(\d+)>", text):
            letter = letters[int(found[1])]
            arrivals[letter.number] += 1
            envelope = " ".join(f"From:{letter.sender}: {line}".strip() for line in letter.lines)
            if repo == letter.to and text.startswith(envelope, found.start()):
                whole.add(letter.number)
            route = letter.sender, letter.to, letter.by_cli
            reordered += arrivals[letter.number] == 1 and letter.number < latest.get(route, 0)
            latest[route] = max(letter.number, latest.get(route, 0))
    for letter in [letter for letter in letters if letter.number not in whole or arrivals[letter.number] > 1][:10]:
        source = f"{letter.sender}'s {'CLI' if letter.by_cli else 'pane'}"
        print(f"<{letter.number}> from {source} to {letter.to} began to arrive {arrivals[letter.number]} time(s)")
    return Counts(len(letters) - len(whole), sum(arrivals.values()) - len(arrivals), reordered)


class Chaos:
    def __init__(self, world, messages, seed):
        self.world, self.repos, self.rng = world, list(world.repos), random.Random(seed)
        self.letters = list(plan(self.rng, self.repos, messages))
        self.kills = Counter()
        self._sender = None

    def run(self, kills):
        world, readers = self.world, self.repos[::2]
        world.configure(loop_limit=10**9, lines_per_minute=10**9)
        live.keep_all_output(world)
        live.start_readers(world, *readers)
        live.start_readers(world, *self.repos[1::2], mode="output")
        kill_at = set(self.rng.sample(range(len(self.letters)), kills))
        with ExitStack() as stack, ThreadPoolExecutor(1) as cli:
            panes = {repo: stack.enter_context(live.terminal(world, repo)) for repo in self.repos}
            sends = []
            for letter in self.letters:
                if letter.by_cli:
                    sends.append(cli.submit(self._send, letter))
                else:
                    noise = "ordinary output\n" * (letter.number % 3)
                    panes[letter.sender].write(f"{noise}{letter.text}\n\n".encode())
                if letter.number in kill_at:
                    self._kill()
                if letter.number % 25 == 0 and not self._wait_until_settled(letter.number - IN_FLIGHT):
                    break
            for send in sends:
                send.result()
        self._wait_until_settled(len(self.letters))
        for repo in self.repos:  # what comes after the last message shows that all before it is through
            world.send("the end", sender=repo, to=repo)

        def seen(repo):
            return "\n".join(live.submitted(world, repo) if repo in readers else live.printed(world, repo))

        with suppress(AssertionError):
            world.until(lambda: all("the end" in seen(repo) for repo in self.repos))
        counts = tally(self.letters, {repo: seen(repo) for repo in self.repos})
        if counts.lost:
            self._show_unaccepted()
        return counts

    def _show_unaccepted(self):
        """What stood around each block that never reached the ledger."""
        accepted = {event["body"] for event in self.world.events("message.accepted")}
        for letter in [letter for letter in self.letters if "\n".join(letter.lines) not in accepted][:5]:
            screen = self.world.screen(letter.sender)
            at = screen.find(f"<{letter.number}>")
            print(f"<{letter.number}> was not accepted whole. Its pane: {screen[max(at - 400, 0) : at + 400]!r}")

    def _send(self, letter):
        """A sender that was killed repeats itself: with a key, or else after a look at the history."""
        key = ("--key", str(letter.number)) if letter.number % 2 else ()
        while True:
            sender = self._sender = self.world.spawn("send", "--from", letter.sender, *key, letter.text)
            _, errors = sender.communicate()
            assert sender.returncode in (0, -signal.SIGKILL), errors
            if not sender.returncode:
                return
            if not key and any(message["body"] == "\n".join(letter.lines) for message in self.world.history()):
                return

    def _kill(self):
        time.sleep(self.rng.random() * 0.03)
        kind = self.rng.choice(("watcher", "watcher", "watcher", "supervisor", "sender"))
        if kind == "sender" and (sender := self._sender) and sender.poll() is None:
            sender.kill()
            with suppress(subprocess.TimeoutExpired):
                sender.wait(STALL_SECONDS)
            if sender.returncode == -signal.SIGKILL:
                self.kills[kind] += 1
                return
        repo = self.rng.choice(self.repos)
        pid = live.watcher(self.world, repo)
        kind = "supervisor" if kind == "supervisor" else "watcher"
        os.kill(live.parent_of(pid) if kind == "supervisor" else pid, signal.SIGKILL)
        live.watcher(self.world, repo, other_than=pid)
        self.kills[kind] += 1

    def _wait_until_settled(self, count):
        """False if nothing has moved for a long time."""
        before, since = None, 0
        while (settled := sum(len(os.listdir(cur)) for cur in self.world.state.glob("spool/*/cur"))) < count:
            if settled != before:
                before, since = settled, time.monotonic()
            elif time.monotonic() - since > STALL_SECONDS:
                return False
            time.sleep(0.05)
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    args = parser.parse_args()
    print(f"seed {args.seed}: {args.messages} messages from 8 panes and the CLI", flush=True)
    with World([f"repo{number}" for number in range(8)]) as world:
        chaos = Chaos(world, args.messages, args.seed)
        counts = chaos.run(args.kills)
        print(f"{chaos.kills.total()} kills: " + ", ".join(f"{n} of a {kind}" for kind, n in chaos.kills.items()))
        print(f"lost {counts.lost}, duplicated {counts.duplicated}, reordered {counts.reordered}")
        if any(counts):
            print(world.tamq("status").stdout)
    return any(counts)


if __name__ == "__main__":
    sys.exit(main())
