"""What loading the plugin does: two keys and the status line. Windows need none of it."""

import os
import re
import shlex
import sys

from tamq_hooks.delivery import status_line
from tamq_hooks.errors import TamqError
from tamq_hooks.session import programs, status_bar
from tamq_hooks.store import files
from tamq_hooks.store.paths import bundled
from tamq_hooks.store.store import Store
from tamq_hooks.terminal import wiring
from tamq_hooks.terminal.tmux import Command, Tmux, TmuxError, literal, script

DEFAULT_KEYS = {"inbox": "Q", "status": "G"}
LOADED = "@tamq_loaded"  # holds the state folder whose messages the plugin shows
_OURS = re.compile(r"tamq_hooks ui --view (\w+)")


def config_line() -> str:
    return script(["run-shell", literal(shlex.join([bundled("tamq.tmux"), sys.executable]))])


def load(tmux: Tmux) -> None:
    """Safe to repeat."""
    tmux.version()
    status_bar.fill_placeholder(tmux)
    status_bar.decorate(tmux)
    store = Store()
    socket = os.fsencode(tmux.show("#{socket_path}"))
    files.make_folder(f"{store.root}/run")
    files.replace(f"{store.root}/run/plugin-socket", socket)
    status_line.publish_from_outside(store, socket)
    tmux.run(["set-option", "-g", LOADED, store.root])
    _bind_keys(tmux)


def popup_keys(tmux: Tmux) -> dict[str, str]:
    """The view that each of TAMQ's keys opens."""
    return {key: ours[1] for key, line in wiring.bindings(tmux, "prefix").items() if (ours := _OURS.search(line))}


def _bind_keys(tmux: Tmux) -> None:
    tmux.source([["unbind-key", "-T", "prefix", key] for key in popup_keys(tmux)])
    taken = wiring.bindings(tmux, "prefix")
    wrong = []
    for view, default in DEFAULT_KEYS.items():
        option = f"@tamq-{view}-key"
        key = tmux.option(option).strip() or ("none" if default in taken else default)
        try:
            if key.lower() != "none":
                tmux.run(["bind-key", "-N", f"Show TAMQ's {view}", "-T", "prefix", key, *_popup(view)])
        except TmuxError:
            wrong.append(f"{option} is '{key}', which is not a key")
    if wrong:
        raise TamqError(f"{'; '.join(wrong)}; use a name like Q or C-q, or none")


def _popup(view: str) -> Command:
    # A popup's command is not expanded and has no TMUX_PANE, so run-shell fills those in first.
    command = literal(programs.tamq("ui", "--view", view)) + " --pane '#{pane_id}' --client '#{client_name}'"
    popup = ["display-popup", "-E", "-w", "90%", "-h", "90%", "-d", "##{pane_current_path}", command]
    return ["run-shell", "-C", script(popup)]
