"""One pane, as its watcher sees and drives it through tmux."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from tamq_hooks.tmux.client import Command, Tmux, TmuxError, script, version_number
from tamq_hooks.tmux.options import PaneOption
from tamq_hooks.vt.screen import Screen

_BLOCKED = "#{?pane_dead,is dead,#{?pane_input_off,has its input switched off,#{?pane_in_mode,is in #{pane_mode},}}}"
_ONE_WRITE = 8192  # more than this might reach tmux cut short, if the watcher is killed at that moment
_PASTED = "pasted"


class PaneInfo(NamedTuple):
    pid: int
    server: int
    tty: str
    full_screen: bool
    version: tuple[int, int]
    mode: str
    policy: str
    step: str  # how far the last delivery got; tmux sets it in the same request as the paste
    agent: str  # not empty while the bindings are to leave the pane alone
    hint: str  # tells the bindings what kind of program is in front
    allowed: str  # the name of the program that the operator has chosen to get input
    command: str


GONE = PaneInfo(0, 0, "", False, (0, 0), "", "", "", "", "", "", "")


class Blocked(Exception):
    """The pane takes no input at the moment. The text says why."""


class PaneControl:
    def __init__(self, tmux: Tmux, pane_id: str) -> None:
        self.tmux = tmux
        self.id = pane_id
        self.info = GONE
        with suppress(TmuxError):
            self.refresh()

    def refresh(self) -> None:
        options = (PaneOption[name.upper()] for name in ("mode", "policy", "step", "agent", "hint", "allowed"))
        names = ("pane_pid", "pid", "pane_tty", "alternate_on", "version", *options)
        shown = self.tmux.show("".join(f"#{{{name}}}\t" for name in names) + PaneOption.COMMAND.ref, self.id)
        pid, server, tty, alternate, version, *rest = shown.split("\t", len(names))
        if not pid:
            raise TmuxError(f"pane {self.id} is gone")
        self.info = PaneInfo(int(pid), int(server), tty, alternate == "1", version_number(version), *rest)

    def look(self) -> Screen:
        return self.look_closely()[0]

    def look_closely(self) -> tuple[Screen, str]:
        """The screen, and why the pane takes no input, if it takes none."""
        fields = f"#{{cursor_x}}\t#{{cursor_y}}\t#{{cursor_flag}}\t#{{pane_width}}\t{_BLOCKED}\t#{{pane_title}}"
        shown = self.tmux.ask(
            ["display-message", "-p", "-t", self.id, fields], ["capture-pane", "-p", "-e", "-t", self.id]
        )
        head, _, styled = shown.partition("\n")
        x, y, visible, width, blocked, title = head.split("\t", 5)
        if not x:
            raise TmuxError(f"pane {self.id} is gone")
        return Screen(styled.removesuffix("\n"), int(x), int(y), visible == "1", title, int(width)), blocked

    def paste(self, data: bytes, bracketed: bool = False, step: str | None = None, in_modes: bool = False) -> None:
        """Give the program input, or raise Blocked. With `in_modes`, copy mode and the like are no obstacle.

        Unlike send-keys, a paste reaches this pane only, is never read as a key name, and runs no hook of ours.
        """
        buffer = f"tamq-{self.id}"
        flags = ["-d", *(["-p"] if bracketed else []), *(["-S"] if self.info.version >= (3, 7) else [])]
        paste: list[Command] = [["paste-buffer", *flags, "-b", buffer, "-t", self.id]]
        if step is not None:
            paste.append(self._setting(PaneOption.STEP, step))
        paste.append(["display-message", "-p", "-t", self.id, _PASTED])
        # A paste into a dead pane crashes tmux 3.2 and 3.3, so the check must be in the same request.
        check = "#{||:#{pane_dead},#{pane_input_off}}" if in_modes else _BLOCKED
        refuse = script(["delete-buffer", "-b", buffer], ["display-message", "-p", "-t", self.id, _BLOCKED])
        load = ["load-buffer", "-b", buffer, "-"]
        guarded = ["if-shell", "-F", "-t", self.id, check, refuse, script(*paste)]
        if len(data) > _ONE_WRITE:
            self.tmux.run(load, stdin=data)
            answer = self.tmux.ask(guarded).strip()
        else:
            answer = self.tmux.ask(load, guarded, stdin=data).strip()
        if _PASTED not in answer.splitlines():  # the user's hooks may print too
            raise Blocked(answer)
        if step is not None:
            self.info = self.info._replace(step=step)

    def set_step(self, step: str) -> None:
        self.set_option(PaneOption.STEP, step)
        self.info = self.info._replace(step=step)

    def option(self, name: str) -> str:
        return self.tmux.show(f"#{{{name}}}", self.id)

    def set_option(self, name: str, value: str) -> None:
        self.tmux.run(self._setting(name, value))

    def take_option(self, name: str, copy: str, label: str) -> str:
        """Read an option and clear it, in one request. The option `copy` keeps the label and the value."""
        keep = ["set-option", "-pF", "-t", self.id, copy, f"{label}#{{{name}}}"]
        take = script(["display-message", "-p", "-t", self.id, f"#{{{name}}}"], keep, self._setting(name, ""))
        return self.tmux.run(["if-shell", "-F", "-t", self.id, f"#{{{name}}}", take]).removesuffix("\n")

    def set_hint(self, hint: str) -> None:
        if hint != self.info.hint:
            self.set_option(PaneOption.HINT, hint)
            self.info = self.info._replace(hint=hint)

    def has_typed_colon(self) -> bool:
        """Whether a colon was typed, or an address fed, since the last Enter. bindings.py keeps track."""
        with suppress(TmuxError):  # The pane has closed, so nobody is typing.
            return self.tmux.show(PaneOption.TYPED.ref, self.id) == "1"
        return False

    def had_key_lately(self) -> bool:
        """Whether a client has sent the pane's session a key in the last two seconds or so."""
        return time.time() - int(self.tmux.show("#{session_activity}", self.id) or 0) < 2

    def size(self) -> os.terminal_size:
        columns, rows = self.tmux.show("#{pane_width} #{pane_height}", self.id).split(" ")
        return os.terminal_size((int(columns or 0), int(rows or 0)))

    def flash(self, text: str) -> None:
        """Show a line in the status bar of everyone who is attached to the pane's session."""
        with suppress(TmuxError):
            clients = self.tmux.run(["list-clients", "-t", self.id, "-F", "#{client_name}"]).splitlines()
            if clients:
                # A value is not expanded again, but the status bar still reads # as the start of a style.
                keep = self._setting(PaneOption.NOTICE, text[:500].replace("#", "##"))
                # tmux 3.2 takes -c for a plain flag; there a client can only be reached through its session.
                aims = [["-c", client] for client in clients] if self.info.version >= (3, 3) else [[]]
                shows = [["display-message", *aim, "-d", "4000", "-t", self.id, PaneOption.NOTICE.ref] for aim in aims]
                self.tmux.run(keep, *shows)

    def _setting(self, name: str, value: str) -> Command:
        return ["set-option", "-p", "-t", self.id, name, value]
