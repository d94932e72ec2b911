"""The lifecycle against a model, with time passing and harmless damage done along the way."""

import os
import shutil
import time
from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tamq_hooks.errors import TamqError
from tamq_hooks.mail import lifecycle
from tamq_hooks.store import purge
from tests.support import post

ACK_TIMEOUT, MAX_ATTEMPTS, TTL = 100, 2, 250
repos = st.sampled_from("ab")


@dataclass
class Expected:
    id: str
    sender: str
    to: str
    body: str
    urgent: bool = False
    key: str | None = None
    reply_to: str | None = None
    due: float | None = None
    state: str = "pending"
    attempts: int = 0

    def become(self, state, due=None):
        self.state, self.due = state, due


def succeeds(action, message):
    try:
        post.apply(action, message.id)
    except TamqError:
        return False
    return True


class Lifecycle(RuleBasedStateMachine):
    sent = Bundle("sent")

    def __init__(self, world, clock):
        super().__init__()
        shutil.rmtree(world.state, ignore_errors=True)
        self.world, self.clock, self.model = world, clock, []

    @rule(
        target=sent, to=repos, urgent=st.booleans(), ttl=st.sampled_from([None, TTL]), key=st.sampled_from([None, "k"])
    )
    def send(self, to, urgent, ttl, key):
        body = key or f"message {len(self.model)}"
        message_id = post.send(body, "a", to, urgent=urgent, ttl=ttl, key=key)
        if first := next((message for message in self.model if key and (message.to, message.key) == (to, key)), None):
            assert message_id == first.id
            return first
        self.model.append(Expected(message_id, "a", to, body, urgent, key, due=ttl and self.clock[0] + ttl))
        return self.model[-1]

    @rule(target=sent, original=sent)
    def reply(self, original):
        body = f"about {original.id}"
        ends = original.to, original.sender
        if original in self.model:
            original.become("acknowledged")
        reply_to = original.id if original in self.model else None
        self.model.append(Expected(post.send(body, *ends), *ends, body, reply_to=reply_to))
        return self.model[-1]

    @rule(repo=repos, policy=st.sampled_from(["acknowledged", "terminal-write"]))
    def read(self, repo, policy):
        self.world.configure(policy=policy, ack_timeout=ACK_TIMEOUT, max_attempts=MAX_ATTEMPTS)
        waiting = [message for message in self.model if (message.to, message.state) == (repo, "pending")]
        assert post.read(repo) == [message.body for message in sorted(waiting, key=lambda message: not message.urgent)]
        for message in waiting:
            message.attempts += 1
            if policy == "acknowledged" and not message.reply_to:
                message.become("awaiting_ack", self.clock[0] + ACK_TIMEOUT)
            else:
                message.become("injected")

    @rule(seconds=st.sampled_from([99, 100, 250]))
    def time_passes(self, seconds):
        self.clock[0] += seconds
        for message in self.model:
            if message.due and message.due <= self.clock[0]:
                again = message.state == "awaiting_ack" and message.attempts < MAX_ATTEMPTS
                message.become("pending" if again else "failed")

    @rule(message=sent)
    def ack(self, message):
        assert succeeds(lifecycle.acknowledge, message) == (message in self.model)
        message.become("acknowledged")

    @rule(message=sent)
    def cancel(self, message):
        allowed = (message.state, message.attempts) == ("pending", 0)
        assert succeeds(lifecycle.cancel, message) == allowed
        if allowed:
            message.become("failed")

    @rule(message=sent)
    def retry(self, message):
        allowed = message.state == "failed" and message.body != ""
        assert succeeds(lifecycle.retry, message) == allowed
        if allowed:
            message.become("pending")
            message.attempts = 0

    @rule(message=sent)
    def purge(self, message):
        assert succeeds(purge.purge_one, message) == (message in self.model)
        message.body = ""
        if message.state in ("pending", "awaiting_ack"):
            message.become("failed")

    @rule(pattern=st.sampled_from(["index-*", "ledger.jsonl", "spool/*/new/*"]))
    def lose(self, pattern):
        for path in self.world.state.glob(pattern):
            path.unlink()
        if pattern == "ledger.jsonl":  # which was the only record of purged mail
            self.model = [message for message in self.model if message.body]

    @rule()
    def a_mail_reader_sees_everything(self):
        for path in list(self.world.state.glob("spool/*/new/*")):
            path.rename(path.parent / f"../cur/{path.name}:2,S")

    @invariant()
    def the_history_is_the_models(self):
        def facts(messages):
            return [(m.id, m.sender, m.to, m.body, m.state, m.attempts, m.reply_to) for m in messages]

        assert facts(post.messages()) == facts(self.model)


def test_the_lifecycle_follows_the_model(inside, monkeypatch):
    clock = [int(time.time())]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    monkeypatch.setattr(time, "time_ns", lambda: clock[0] * 10**9)
    monkeypatch.setattr(os, "fsync", lambda fd: None)  # nothing here cuts the power
    run_state_machine_as_test(
        lambda: Lifecycle(inside, clock), settings=settings(max_examples=40, stateful_step_count=30)
    )
