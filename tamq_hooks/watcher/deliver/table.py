"""What each occupant of a pane gets in each mode. In `inbox` mode nobody gets anything."""

import re
from enum import Enum, auto
from typing import NamedTuple

from tamq_hooks.protocol.message import Mode
from tamq_hooks.vt import prompts
from tamq_hooks.watcher.deliver.agent_paste import AgentRoute
from tamq_hooks.watcher.deliver.line_input import LineRoute
from tamq_hooks.watcher.deliver.printing import PrintRoute
from tamq_hooks.watcher.deliver.program_paste import ProgramRoute
from tamq_hooks.watcher.deliver.route import Route
from tamq_hooks.watcher.occupant import Kind, Occupant
from tamq_hooks.watcher.pane import WatchedPane


class Role(Enum):
    """An occupant, as far as delivery tells them apart. A chosen program is one that may be given input."""

    DEAD = auto()
    STARTING = auto()
    SHELL = auto()
    SHELL_AFTER_COMMAND = auto()
    AGENT = auto()
    CHOSEN_LINE_PROGRAM = auto()
    CHOSEN_KEY_PROGRAM = auto()
    CHOSEN_FULL_SCREEN = auto()
    CHOSEN_WITH_HELPER = auto()
    OTHER_PROGRAM = auto()
    OTHER_FULL_SCREEN = auto()


class Wait(NamedTuple):
    reason: str  # The fields are {name}, {helper} and {repo}.
    poll: bool = False  # No output would announce that the reason has gone.
    announce: bool = False  # Nothing shows in the pane, so the operator gets a notice in tmux.


_DEAD = Wait("the pane is dead; `tamq {repo}` revives it", poll=True)
_STARTING = Wait("the window is starting", poll=True)
_WOULD_WRECK = Wait("printing would wreck {name}'s screen", announce=True)
_COMMAND_ENDED = Wait("the window's command has ended; start it again in the pane")
_HELPER_RUNS = Wait("{helper} is running, and would run the message", poll=True)
_NOT_CHOSEN = Wait("{name} was not chosen to get mail as input; if it should, run `tamq allow --repo {repo}`")
_FILLS_SCREEN = Wait("{name} fills the screen and was not chosen with `tamq allow`", announce=True)

# The first column is for `output` mode, and the second for `pushy` and `trigger`.
TABLE: dict[Role, tuple[type[Route] | Wait, type[Route] | Wait]] = {
    Role.DEAD:                (_DEAD,        _DEAD),
    Role.STARTING:            (_STARTING,    _STARTING),
    Role.SHELL:               (PrintRoute,   PrintRoute),
    Role.SHELL_AFTER_COMMAND: (PrintRoute,   _COMMAND_ENDED),
    Role.AGENT:               (_WOULD_WRECK, AgentRoute),
    Role.CHOSEN_LINE_PROGRAM: (PrintRoute,   LineRoute),
    Role.CHOSEN_KEY_PROGRAM:  (PrintRoute,   ProgramRoute),
    Role.CHOSEN_FULL_SCREEN:  (_WOULD_WRECK, ProgramRoute),
    Role.CHOSEN_WITH_HELPER:  (PrintRoute,   _HELPER_RUNS),
    Role.OTHER_PROGRAM:       (PrintRoute,   _NOT_CHOSEN),
    Role.OTHER_FULL_SCREEN:   (_WOULD_WRECK, _FILLS_SCREEN),
}  # fmt: skip
ROUTES = {cell.name: cell for row in TABLE.values() for cell in row if not isinstance(cell, Wait)}
_PLAIN_ROLES = {Kind.NOTHING: Role.DEAD, Kind.STARTING: Role.STARTING, Kind.AGENT: Role.AGENT}


def choose(pane: WatchedPane, occupant: Occupant, mode: Mode) -> type[Route] | Wait:
    return TABLE[_role(pane, occupant)][mode is not Mode.OUTPUT]


def _role(pane: WatchedPane, occupant: Occupant) -> Role:
    if occupant.kind in _PLAIN_ROLES:
        return _PLAIN_ROLES[occupant.kind]
    is_chosen = occupant.is_command or occupant.name == pane.control.info.allowed
    if occupant.kind is Kind.FULL_SCREEN:
        is_safe = is_chosen and not (occupant.is_relay or occupant.helper or _prompts_like_a_shell(pane))
        return Role.CHOSEN_FULL_SCREEN if is_safe else Role.OTHER_FULL_SCREEN
    if is_chosen and occupant.helper:
        return Role.CHOSEN_WITH_HELPER
    by_line = occupant.kind is Kind.PROGRAM and pane.tty.modes().by_line
    if occupant.kind is Kind.SHELL or (not by_line and _prompts_like_a_shell(pane)):
        return Role.SHELL_AFTER_COMMAND if occupant.replaces_command else Role.SHELL
    if not is_chosen:
        return Role.OTHER_PROGRAM
    return Role.CHOSEN_LINE_PROGRAM if by_line else Role.CHOSEN_KEY_PROGRAM


def _prompts_like_a_shell(pane: WatchedPane) -> bool:
    """An unknown program that passes keys on to a shell elsewhere gives itself away by that shell's prompt."""
    return bool(re.search(r"[$#%]$", prompts.line_at_cursor(pane.stream.drawing(), pane.stream.width).text))
