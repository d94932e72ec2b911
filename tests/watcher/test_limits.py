"""The line budgets and the loop breaker, in live windows."""

import shlex

import pytest

from tests.support import live
from tests.support.cases import slow

BY_CLI = "echo reader is ready; while read -r line; do echo x >>read.log; tamq send 'To:{}: thanks' >/dev/null; done"


def start_loop(world, how):
    """Returns the repos that are in it."""
    for repo, other in [("a", "a")] if how == "itself" else [("a", "b"), ("b", "a")]:
        if how == "cli":
            world.start(repo, command=shlex.join(["sh", "-c", BY_CLI.format(other)]), mode="trigger")
        else:
            live.start_readers(world, repo, answer=f"To:{other}: thanks\n")
    world.send("seed", to="a" if how == "itself" else "b")
    return ["a"] if how == "itself" else ["a", "b"]


def wait_parked(world, repos, times, hops):
    world.until(lambda: len(world.events("limit.blocked")) == times, patience=120)
    world.wait_state(world.history()[-2]["id"], "injected")  # a program may answer before that is recorded
    *through, parked = world.history()
    assert [message["state"] for message in through] == ["injected"] * hops
    assert (parked["state"], parked["attempts"]) == ("pending", 0)
    assert sum(len(live.submitted(world, repo)) for repo in repos) == hops
    assert world.events("limit.blocked")[-1]["message_id"] == parked["id"]
    return world.wait_held(parked["id"], "`tamq resume`")


@pytest.mark.parametrize("how", ["blocks", slow("cli"), slow("itself")])
def test_a_loop_is_parked_at_50_hops_until_resume(world, how):
    repos = start_loop(world, how)
    parked = wait_parked(world, repos, times=1, hops=50)
    world.wait_screen(parked["to"], f"tamq: {parked['id']} from {parked['from']} is parked")
    assert "loop_limit (50)" in world.status(parked["to"])["reason"]
    world.tamq("resume")
    wait_parked(world, repos, times=2, hops=100)


def test_a_parked_loop_stays_parked_through_a_kill_and_an_operator_resumes_it(world):
    world.configure(loop_limit=4)
    world.add_repo("c")
    world.start("c")
    repos = start_loop(world, "blocks")
    parked = wait_parked(world, repos, times=1, hops=4)
    live.kill_watcher(world, parked["to"])
    live.wait_until_idle(world, [live.watcher(world, parked["to"])])
    wait_parked(world, repos, times=1, hops=4)
    world.attach("c").type("Cmd: resume\r")
    wait_parked(world, repos, times=2, hops=8)


def test_urgent_mail_from_outside_the_loop_passes_it(world):
    world.configure(loop_limit=4)
    world.add_repo("c")
    repos = start_loop(world, "blocks")
    parked = wait_parked(world, repos, times=1, hops=4)
    world.send("stop thanking", "--urgent", to=parked["to"], sender="c")
    world.until(lambda: any("stop thanking" in line for line in live.submitted(world, parked["to"])))
    assert world.inspect(parked["id"])["state"] == "pending"


@pytest.mark.slow
def test_a_loop_that_branches_is_parked_too(world):
    world.configure(loop_limit=12)  # hop by hop, three repos would send 8,000 messages before that
    world.add_repo("c")
    live.start_readers(world, "a", "b", "c", answer="To:@all: thanks\n")
    world.send("seed")
    world.until(lambda: len({event["to"] for event in world.events("limit.blocked")}) == 3, patience=120)
    assert len(world.history()) < 400


def test_much_mail_one_way_is_no_loop(world):
    world.configure(loop_limit=3)
    live.start_readers(world, "a")
    live.start_readers(world, "b", answer="To:a: thanks\n")
    live.say(world, "a", "".join(f"To:b: task {number}\n\n" for number in range(12)))
    world.until(lambda: len(live.submitted(world, "a")) == 12)
    assert not world.events("limit.blocked")


def test_a_worker_past_its_lines_per_minute_is_refused_and_told_but_its_operator_is_not(world):
    world.configure(lines_per_minute=5)
    world.start("a", "b")
    world.shell("a", r"printf 'To:b: %s\nmore\n\n' 1 2 3; printf 'To:b: %s\n\n' 4")
    world.wait_screen("a", "tamq: not sent: this worker is past lines_per_minute (5)")
    world.wait_messages(3)
    live.kill_watcher(world, "a")
    world.shell("a", r"printf 'To:b: %s\n\n' 5")
    world.until(lambda: len(world.events("limit.blocked")) == 2)
    world.attach("a").type("To:b: typed\r")
    world.wait_messages(4)
    assert world.bodies() == ["1\nmore", "2\nmore", "4", "typed"]


@pytest.mark.parametrize(("setting", "lines"), [("max_lines", ["x"] * 401), ("max_bytes", ["x" * 999] * 66)])
def test_a_block_past_a_limit_is_refused_whole(world, setting, lines):
    live.start_readers(world, "a")
    live.say(world, "a", "To:b: " + "\n".join(lines) + "\n\nTo:b: " + "\n".join(lines[1:]) + "\n\n")
    assert [message["body"] for message in world.wait_messages(1)] == ["\n".join(lines[1:])]
    world.wait_screen("a", setting)
    assert [setting in event["reason"] for event in world.events("limit.blocked")] == [True]


def test_a_credential_in_a_block_reaches_no_file(world):
    world.start("a", "b")
    token = "ghp_" + "Z9" * 18
    live.say(world, "a", f"\nTo:b: use this\n{token}\n\n")
    world.wait_screen("a", "tamq: not sent: the message holds what looks like a GitHub token")
    assert world.history() == []
    assert not [path for path in world.state.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]
    assert world.screen("a").count(token) == 1
