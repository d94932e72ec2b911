"""The plugin's line in tmux.conf, the options that a user sets for it, and its popup keys."""

import re

from tamq_hooks.tmux.client import Command, Tmux, literal, script


def config_line(shell_command: str) -> str:
    return script(["run-shell", literal(shell_command)])


def user_options(tmux: Tmux) -> dict[str, str]:
    names = re.findall(r"(?m)^@tamq-\S+", tmux.run(["show-options", "-g"]))
    return {name: tmux.option(name).strip() for name in names}


def bind_popup(tmux: Tmux, key: str, note: str, shell_command: str, width: str, height: str) -> None:
    # A popup's command is not expanded and has no TMUX_PANE, so run-shell fills in the pane and the client first.
    command = literal(shell_command) + " --pane '#{pane_id}' --client '#{client_name}'"
    popup = script(["display-popup", "-E", "-w", width, "-h", height, "-d", "##{pane_current_path}", command])
    tmux.run(["bind-key", "-N", note, "-T", "prefix", "--", key, "run-shell", "-C", popup])


def unbind(key: str) -> Command:
    return ["unbind-key", "-T", "prefix", "--", key]
