"""Changes to live endpoints: what `Cmd:` lines, `tamq mode`, `tamq policy`, `tamq resume` and the popup do."""

import os
import re
import time
from collections.abc import Callable

from tamq_hooks.errors import TamqError
from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import MEANINGS
from tamq_hooks.protocol.programs import runs_its_input
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Tmux
from tamq_hooks.tmux.options import PaneOption
from tamq_hooks.tmux.panes import Pane

_RELOAD_TIMEOUT = 3


def live_panes(tmux: Tmux, repo: str | None = None) -> list[Pane]:
    """One repo's pane, or every managed pane."""
    found = [pane for pane in panes.managed(tmux).values() if repo in (None, pane.repo)]
    if not found:
        raise TamqError(f"{repo or 'no repo'} has {'no' if repo else 'a'} window; `tamq {repo or 'REPO'}` starts one")
    return found


def change(store: Store, tmux: Tmux, targets: list[Pane], setting: str, value: str) -> None:
    """Set `mode` or `policy`. The pane's option is the truth; its watcher is told to read it again."""
    tmux.source([panes.set_option(pane.id, PaneOption[setting.upper()], value) for pane in targets])
    for pane in targets:
        if getattr(pane, setting) != value:
            store.record("endpoint.changed", {"to": pane.repo, setting: value})
        store.endpoint(pane.repo).wake("reload")


def change_and_wait(store: Store, tmux: Tmux, targets: list[Pane], setting: str, value: str) -> None:
    """Like `change`, but returns once the watchers report it, so that the next command sees it."""
    change(store, tmux, targets, setting, value)
    endpoints = [store.endpoint(pane.repo) for pane in targets]
    wait_until(
        store, lambda: all(getattr(e.report(), setting) == value for e in endpoints if e.is_watched()), _RELOAD_TIMEOUT
    )


def wait_until(store: Store, condition: Callable[[], bool], timeout: float) -> bool:
    """Waits for a condition on watchers, and returns whether it came true in time."""
    end = time.monotonic() + timeout
    with store.listen() as listener:
        while not condition():
            if time.monotonic() > end:
                return False
            listener.wait(0.02)  # A watcher wakes listeners when it reports, but cannot once it has ended.
    return True


def allow(store: Store, tmux: Tmux, repo: str, program: str | None, origin: str) -> str:
    """Choose the program that gets the pane's mail as input: with None the one in front, and with "" none."""
    (pane,) = live_panes(tmux, repo)
    name = store.endpoint(repo).report().occupant if program is None else os.path.basename(program)
    if runs_its_input(name) or not name.isprintable():
        fix = "name the program or its script, or start it first"
        raise TamqError(f"{visible(name)} runs what it is given, so it never gets mail as input; {fix}")
    tmux.source([panes.set_option(pane.id, PaneOption.ALLOWED, name)])
    store.record("command.applied", {"to": repo, "origin": origin, "command": f"allow {name}".strip()})
    store.endpoint(repo).wake("reload")
    return f"in pushy and trigger mode, {name or 'no program that is started by hand'} gets {repo}'s mail as input"


def apply_command(store: Store, tmux: Tmux, repo: str, command: str) -> str:
    """Carry out an operator's `Cmd:` line for the session that `repo` is in. Returns what to tell them."""
    every = panes.all_panes(tmux)
    sessions = {pane.session for pane in every if pane.repo == repo}
    targets = [pane for pane in every if pane.repo and pane.session in sessions]
    word, _, program = command.partition(" ")
    if word.lower() == "allow":
        return allow(store, tmux, repo, program.strip() or None, "operator")
    command = re.sub(r"\s*=\s*", "=", command.lower())
    setting, _, value = command.partition("=")
    if command == "resume":
        lifecycle.resume(store, [pane.repo for pane in targets])
    elif value in MEANINGS.get(setting, ()):
        change(store, tmux, targets, setting, value)
    else:
        # What was typed is not recorded: it is not on the list, so it could be anything.
        allowed = "; ".join(f"{name}={'|'.join(values)}" for name, values in MEANINGS.items())
        store.record("command.refused", {"from": repo, "origin": "operator", "reason": "not an allowed command"})
        raise TamqError(f"that is not a command; these are: {allowed}; resume; allow [PROGRAM]")
    store.record("command.applied", {"from": repo, "origin": "operator", "command": command})
    return f"{command} applied to {', '.join(sorted({pane.repo for pane in targets}))}"
