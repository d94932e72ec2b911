"""A worker that is refused again and again leaves a summary, not a flood."""

import difflib
import os
import pickle
import time
from unittest.mock import Mock

import pytest

from tamq_hooks.mail import accept
from tamq_hooks.mail.budget import LineBudget
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store


def refusals(world):
    omitted = [event["count"] for event in world.events("refusals.omitted") if event["kind"] == "message.rejected"]
    return len(world.events("message.rejected")) + sum(omitted)


@pytest.mark.slow
def test_twenty_thousand_blocks_for_nobody(world):
    flood = world.write("flood.sh", "yes 'To:nobody: x\n' | head -n 40000\nprintf 'To:b: real\\n\\n'\nsleep 600\n")
    world.start("a", command=f"sh {flood}")
    assert world.wait_messages(1)[0]["body"] == "real"
    world.until(lambda: refusals(world) == 20_000)
    assert (world.state / "ledger.jsonl").stat().st_size < 25_000
    assert "× message.rejected" in world.tamq("capture").stdout


def test_a_day_of_refusals_is_cheap_and_small_and_spares_the_operator(inside, monkeypatch):
    store, budget = Store(), LineBudget()
    draft = accept.Draft("a", "nobody: x", Origin.WORKER, events=(("block.started", {}), ("block.closed", {})))
    monkeypatch.setattr(difflib, "get_close_matches", nearest := Mock(return_value=[]))
    monkeypatch.setattr(os, "fsync", fsync := Mock())
    for second in range(1, 86_400, 5):
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        accept.accept(store, Settings(), [draft], budget)
        budget.record_left_out(store, "a")
        budget = pickle.loads(pickle.dumps(budget)) if second % 1000 == 1 else budget
    budget.record_left_out(store, "a", at_once=True)
    assert refusals(inside) == 17_280
    assert nearest.call_count == len(inside.events("block.closed")) <= 20 + 24 * 60
    assert len(inside.events("refusals.omitted")) < 160 and not fsync.called
    accept.accept(store, Settings(), [draft._replace(origin=Origin.OPERATOR)] * 30, budget)
    assert refusals(inside) == 17_310


def test_refused_commands_have_a_budget_of_their_own(world):
    drip = "for n in $(seq 200); do echo 'Cmd: resume'; sleep 0.01; done; printf 'To:nobody: x\\n\\n'; sleep 600"
    world.start("a", command=drip)
    world.until(lambda: world.events("message.rejected") and world.events("refusals.omitted"))
    assert len(world.events("command.refused")) == 20
    assert {event["kind"] for event in world.events("refusals.omitted")} == {"command.refused"}
