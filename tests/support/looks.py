"""What `tamq history`, `inspect` and `status` print as JSON for a scratch machine, without starting Python.

A command pings the watcher of each pending message, to learn whether it is stuck. `wake=False` leaves that out, so
that a wait cannot make up for a wake-up that TAMQ forgot.
"""

import json
import os
import threading
from contextlib import contextmanager

from tamq_hooks.mail import lifecycle
from tamq_hooks.status import overview
from tamq_hooks.store.paths import LOCATING_VARIABLES
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux

_environment_lock = threading.RLock()


def history(env, wake=True):
    with _opened(env) as known:
        messages = overview.with_reasons(known.store, known.newest(), stuck=None if wake else ())
    return _as_printed([message.to_json() for message in messages])


def inspect(env, message_id, wake=True):
    with _opened(env) as known:
        (message,) = overview.with_reasons(known.store, [known.find(message_id)], stuck=None if wake else ())
        events = [{k: v for k, v in event.items() if k != "body"} for event in known.events(message_id=message.id)]
    return _as_printed({**message.to_json(), "events": events})


def statuses(env, tmux_program):
    # The socket is named, because plain `tmux` would follow this process's TMUX to the user's own server.
    tmux = Tmux(f"{env['TMUX_TMPDIR']}/tmux-{os.getuid()}/default", tmux_program)
    with _opened(env) as known:
        return _as_printed([status._asdict() for status in overview.statuses(known, tmux)])


@contextmanager
def _opened(env):
    """TAMQ finds its settings and its error log through the environment, so those variables are swapped meanwhile."""
    with _environment_lock:
        before = {name: os.environ.get(name) for name in LOCATING_VARIABLES}
        _locate(env)
        try:
            with lifecycle.current(Store()) as known:
                yield known
        finally:
            _locate(before)


def _locate(env):
    for name in LOCATING_VARIABLES:
        if env.get(name) is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = env[name]


def _as_printed(value):
    return json.loads(json.dumps(value))
