"""Makes, changes and ends sessions, and moves clients between them."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from tamq_hooks.tmux.client import Command, Tmux, TmuxError, literal
from tamq_hooks.tmux.options import SessionOption

_SHUTDOWN_TIMEOUT = 3


def create(tmux: Tmux, name: str, window_name: str, environment: Mapping[str, str]) -> str:
    """Makes a managed session of this terminal's size, whose one window only waits. Returns the session's id."""
    new = ["new-session", "-dP", "-F", "#{session_id}", "-s", literal(name), "-n", window_name]
    with suppress(OSError):  # Without a terminal, tmux chooses the size.
        columns, rows = os.get_terminal_size()
        new += ["-x", str(columns), "-y", str(rows - 1)] if columns and rows > 1 else []
    new += [*(f"-e{key}={value}" for key, value in environment.items() if value), "/bin/sh", "-c", "exec sleep 600"]
    own = [set_option(f"={name}:", SessionOption.MANAGED, "1"), set_option(f"={name}:", "destroy-unattached", "off")]
    end = time.monotonic() + _SHUTDOWN_TIMEOUT
    while True:
        try:
            return tmux.ask(new, *own).split()[-1]
        except TmuxError as error:
            # Just after `tamq cleanup`, the request may reach a server that is shutting down.
            if not re.search("server (exited|is shutting down)", str(error)) or time.monotonic() > end:
                raise


def set_option(session: str, name: str, value: str | None) -> Command:
    """None unsets the option."""
    return ["set-option", "-t", session, *(["-u", name] if value is None else [name, value])]


def kill(session: str) -> Command:
    return ["kill-session", "-t", session]


def attach_argv(tmux: Tmux, target: str) -> list[str]:
    return tmux.argv(["attach-session", "-t", target])


def switch_client(tmux: Tmux, target: str, client: str | None = None) -> None:
    tmux.run(["switch-client", *(["-c", client] if client else []), "-t", target])
