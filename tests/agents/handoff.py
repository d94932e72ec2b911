"""Measures a handoff between two real agents: from one model's last word to the request to the next.

    tests/agents/run -- -m tests.agents.handoff [--rounds N] [AGENT...]

The floor is the time from a bare paste and submit in the same idle agent to its request.
"""

import argparse
import json
import os
import time

from tamq_hooks.agents.common.agent import ComposerState
from tests.agents import real
from tests.agents.kit.agent_home import configure
from tests.agents.kit.mock_model import MockModel, Step
from tests.support.world import World, until

WARM_UP = 2  # an agent's first prompts load its tools
REST = 0.7  # seconds for an agent to finish what follows a turn, so that each round starts on an idle machine
TRANSCRIPTS = {"codex": ".codex/sessions/*/*/*/*.jsonl", "claude": ".claude/projects/*/*.jsonl"}
GAP = {"gemini": 0.05}  # between paste and Enter: what the agent needs in order not to take Enter for a new line


def measure(agent_name, rounds, padding=0):
    """TAMQ's delays and the floor's, in seconds, taken in turns. `padding` is bytes added to each transcript first."""
    with World() as world, MockModel() as model:
        try:
            sender, receiver = _start_two(world, model, agent_name)
            pairs = []
            for number in range(WARM_UP + rounds):
                pairs.append((_handoff(sender, receiver, number), _floor(receiver, number)))
                if padding and not number:
                    _pad(world.home.glob(TRANSCRIPTS[agent_name]), padding)
        finally:
            real.end_daemons(world)
    return [tamq for tamq, _ in pairs[WARM_UP:]], [floor for _, floor in pairs[WARM_UP:]]


def _pad(transcripts, size):
    first, second = transcripts
    record = {"type": "padding", "timestamp": "2020-01-01T00:00:00.000Z", "text": "a tool's output " * 100}
    line = json.dumps(record) + "\n"
    for path in (first, second):
        with path.open("a") as file:
            file.writelines([line] * (size // len(line)))
    os.sync()


def _start_two(world, model, name):
    real.prepare(world, model, [name])
    world.run("git", "init", "-q", str(world.add_repo("receiver")))
    configure(name, world.home, [world.repos[name], world.repos["receiver"]], model.url)
    operators = []
    for repo in (name, "receiver"):
        world.start(repo, command=name, mode="trigger")
        operators.append(real.Operator(world, model, name, world.pane(repo)))
        operators[-1].wait(ComposerState.EMPTY)
    return operators


def _handoff(sender, receiver, number):
    model, body = sender.model, f"please review change {number:04}"
    model.on(f"hand over {number:04}", Step(f"Done here.\n\nTo:receiver: {body}\n"))
    turns = len(model.finished)
    sender.world.send(f"hand over {number:04}", to=sender.name)
    asked = _asked(model, body)
    _rest(receiver, turns + 2)
    return asked - model.finished[turns][0]


def _floor(receiver, number):
    world, model, text = receiver.world, receiver.model, f"From:x: please review draft {number:04}"
    turns, start = len(model.finished), time.time()
    world.tmux("load-buffer", "-", ";", "paste-buffer", "-dp", "-t", receiver.pane, stdin=text + " ")
    time.sleep(GAP.get(receiver.name, 0))
    receiver.keys("Enter")
    while (asked := _asked(model, text, patience=3)) is None:  # Enter was too early; that is no fair floor
        receiver.keys("Enter")
        _asked(model, text)
        _rest(receiver, turns + 1)
        return _floor(receiver, number + 1000)
    _rest(receiver, turns + 1)
    return asked - start


def _asked(model, text, patience=None):
    """When the model got this text. With `patience`, None if it did not by then."""
    end = time.time() + (patience or real.PATIENCE)
    while not (times := [when for when, _, prompt in model.prompts if text in prompt]) and time.time() < end:
        time.sleep(0.05)
    assert times or patience, f"no model was asked {text!r}"
    return times[0] if times else None


def _rest(operator, turns):
    until(lambda: len(operator.model.finished) >= turns, patience=real.PATIENCE)
    time.sleep(REST)
    operator.wait(ComposerState.EMPTY)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=f"any of {', '.join(real.AGENTS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=11)
    args = parser.parse_args()
    if unknown := set(args.agents) - set(real.AGENTS):
        parser.error(f"unknown agent: {', '.join(unknown)}")
    names = args.agents or real.AGENTS
    print(json.dumps({name: dict(zip(("tamq", "floor"), measure(name, args.rounds), strict=True)) for name in names}))


if __name__ == "__main__":
    main()
