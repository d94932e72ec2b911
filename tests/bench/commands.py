"""Whole processes, from start to exit."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

from tamq_hooks.mail import lifecycle
from tamq_hooks.mail.accept import new_id
from tamq_hooks.protocol.message import State
from tests.bench.measuring import compared, in_turns, living_in, now, read_until, timed, unlimited_world
from tests.bench.peer import Peer
from tests.support import post
from tests.support.client import Client
from tests.support.world import BIN

TAMQ = str(BIN / "tamq")
LONG_BODY = "\n".join(["word " * 40] * 320)  # nearly 64 KiB


def send():
    with unlimited_world() as world:
        script = world.write("imports.py", "import argparse, csv, enum, json, pathlib, typing\n")
        sending = partial(timed, [TAMQ, "send", "--from", "a", "To:b: hello"], world.env)
        ours, floor, theirs = in_turns(
            100, sending, partial(timed, [sys.executable, script], world.env), Peer(world).send
        )
    yield compared("`tamq send`", ours, "a script of imports", floor, at_most=1.25)
    yield compared("`tamq send`", ours, "`hcom send`", theirs)


@contextmanager
def stocked(stored, repos=2, waiting=0):
    with unlimited_world(("a", "b", "c", *(f"repo{n}" for n in range(repos - 2)))) as world:
        post.fill(world.state, stored)
        post.fill(world.state, waiting, tuple(world.repos)[3:] or ("a", "b"), State.PENDING)
        world.write(".config/gita/groups.csv", "team:b c:\r\n")
        os.sync()
        yield world


def run(world, command, body="hello"):
    """Times a command. ID in it stands for a fresh message, which waits for `b`."""
    with living_in(world):
        sent = post.send(body)
        if "DONE" in command:
            post.read("b")
        if command.startswith("retry"):
            post.apply(lifecycle.cancel, sent)
        if command.startswith("ask"):
            question = post.send(body, key=sent, question_id=new_id())
            post.send(f"yes {question}", sender="b", to="a")
    words = shlex.split(command.replace("ID", sent).replace("DONE", sent))
    return timed([TAMQ, *words], world.env, f"To:b: {body}".encode(), cwd=world.repos["a"])


def with_history():
    with stocked(100) as small, stocked(100_000) as large:
        for command in ("status", "history", "inbox --repo b", "inspect ID", "thread ID", "capture"):
            many, few = in_turns(15, partial(run, large, command), partial(run, small, command))
            yield compared(f"`{command.split()[0]}` with 100,000 messages", many, "with 100", few, at_most=1.5)


OTHERS = (
    *("send -", "send --key ID -", "send --ttl 10m --urgent -", "send 'To:@team: hello'", "reply --from b ID yes"),
    *("ask --key ID -", "wait DONE", "ack DONE", "cancel ID", "retry ID", "purge ID", "purge --older-than 30d"),
    *("inbox --repo b", "status", "history --json", "capture --format jsonl", "guide", "completion bash", "plugin"),
)
WITH_A_WINDOW = ("--detach c", "mode output", "policy terminal-write", "resume", "doctor")


def others():
    """Large is 100,000 messages stored, 500 repos, 5,000 messages waiting, and a body of 64 KiB."""
    with stocked(100) as small, stocked(100_000, repos=500, waiting=5000) as large:

        def row(command):
            big, little = in_turns(7, partial(run, large, command, LONG_BODY), partial(run, small, command))
            return compared(f"`{command.replace('DONE', 'ID')}`, large", big, "small", little)

        yield from map(row, OTHERS)
        for work, measure in (("The popup's first picture", popup), ("MCP `send`, one call", mcp_send)):
            big, little = in_turns(3, partial(measure, large, LONG_BODY), partial(measure, small, "hello"))
            yield compared(f"{work}, large", big, "small", little)
        yield from map(row, WITH_A_WINDOW)


def popup(world, body):
    world.send(f"newest {body}")
    start = now()
    client = Client([TAMQ, "ui"], world.env)
    try:
        client.wait_for(b"newest")
        return now() - start
    finally:
        client.close()


def mcp_send(world, body):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([TAMQ, "mcp"], env=world.env, cwd=world.repos["a"], **pipes) as server:

        def call(method, wanted, **params):
            start = now()
            request = {"jsonrpc": "2.0", "method": method, "params": params, **({"id": start.hex()} if wanted else {})}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            if wanted:
                read_until(server.stdout.fileno(), wanted)
            return now() - start

        client = {"name": "bench", "version": "1"}
        call("initialize", b"\n", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        call("notifications/initialized", None)
        return min(call("tools/call", b"m-", name="send", arguments={"to": "b", "text": body}) for _ in range(5))
