"""The stream parser on what each shell set-up drew in a real pane. record_shells.py makes the recordings."""

import pickle
import random
from itertools import pairwise

import pytest

from tamq_hooks.protocol.blocks import Block, NearMiss
from tamq_hooks.vt.events import Entered, HookLine, Started
from tamq_hooks.vt.prompts import address_at_cursor
from tamq_hooks.vt.stream import Stream
from tests.support.shells import SHELLS, WITH_BRACKETED_PASTE, WITH_HOOK
from tests.vt.record_shells import DRAFT, KEY, PASTED, WIDE, load

each_setup = pytest.mark.parametrize("setup", SHELLS)
each_way = pytest.mark.parametrize("hooked", [True, False], ids=["hook", "no hook"])

PRINTED = {
    "start": [],
    "blocks": [
        Block("b: one\nmore", "empty_line"),
        Block("b: two", "new_address"),
        Block("b: three\nlast", "worker_exit"),
    ],
    "cut": [Block("b: no newline", "worker_exit")],
    "wide": [Block(f"b: {WIDE}", "empty_line")],
    "pager": [Block("b: before", "empty_line")],
    "argument": [],
    "draft": [],
    "job started": [],
    "job": [Block("b: late\nmore", "empty_line")],
}
# Without the hook, nothing in the stream shows where these set-ups' prompts begin.
UNMARKED = ("bash-unmarked", "dash")


def replay(setup, hooked, split=lambda data: [data], between=lambda stream: stream):
    """Each scene's events, and the address in the line that was being edited at its end."""
    stream, events, drafts = Stream(65536), {}, {}
    stream.hook_marks.key = KEY.encode()
    for second, (scene, data) in enumerate(load(setup, hooked).items()):
        events[scene] = []
        for chunk in split(data):
            events[scene] += stream.feed(chunk, second)
            stream = between(stream)
        if stream.current_line() and not stream.prompt:  # The watcher would now find the shell waiting for input.
            events[scene] += stream.shell_waits()
        drafts[scene] = (found := address_at_cursor(stream.drawing(), stream.width)) and found[1]
    return events, drafts


def sent(events):
    kinds = Block | HookLine | Entered
    return {scene: [(type(e), *e) for e in found if isinstance(e, kinds)] for scene, found in events.items()}


def meant(setup, hooked):
    scenes = dict(PRINTED)
    if hooked and setup in WITH_HOOK:
        scenes |= {"entered": [HookLine(DRAFT)], "recalled": [HookLine(DRAFT)]}
    else:
        scenes["erased"] = []
    if hooked and setup in WITH_BRACKETED_PASTE:
        scenes["pasted"] = [HookLine(PASTED)]
    if not hooked and setup in UNMARKED:
        scenes["cut"] = []
    return sent(scenes)


@each_way
@each_setup
def test_each_scene_sends_what_was_meant(setup, hooked):
    assert sent(replay(setup, hooked)[0]) == meant(setup, hooked)


@pytest.mark.parametrize("setup", UNMARKED)
def test_a_line_that_runs_into_an_unmarked_prompt_gets_a_notice(setup):
    (notice,) = [event for event in replay(setup, hooked=False)[0]["cut"] if isinstance(event, NearMiss)]
    assert notice.text.startswith("b: no newline")


@each_way
@each_setup
def test_a_wrapped_and_edited_draft_is_read_from_its_drawing(setup, hooked):
    _, drafts = replay(setup, hooked)
    assert drafts["draft"] == DRAFT
    assert drafts["start"] is drafts["argument"] is drafts["job started"] is None


@each_setup
def test_the_hook_names_each_command(setup):
    events, _ = replay(setup, hooked=True)
    for script in ("blocks", "cut", "wide", "pager"):
        assert [event for event in events[script] if isinstance(event, Started)] == [(f"sh {script}", True)]


@each_way
@each_setup
def test_any_chunking_gives_the_same(setup, hooked):
    def outcome(*how):
        events, drafts = replay(setup, hooked, *how)
        return sent(events), drafts

    def at_random(data):
        cuts = sorted(chance.choices(range(len(data)), k=chance.choice((1, 3, 10, 30))))
        return [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]

    whole, chance = outcome(), random.Random(1)
    assert outcome(lambda data: [bytes([byte]) for byte in data]) == whole
    for _ in range(10):
        assert outcome(at_random) == whole
    # A watcher's successor goes on from the saved parser.
    assert outcome(at_random, lambda stream: pickle.loads(pickle.dumps(stream))) == whole
