"""Keeps what a viewer such as cat, git or grep shows from being sent.

A viewer has usually ended by the time its output is read, so this goes by the command line that the shell reported.
"""

from tamq_hooks.protocol import programs
from tamq_hooks.protocol.blocks import NearMiss
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.outbox import Outbox
from tamq_hooks.watcher.pane import WatchedPane

_SHOWN = "what a viewer such as cat, git or grep shows is not sent; `tamq send - <FILE` sends a file"
_MIXED = "the command line holds a viewer such as cat, git or grep, and that may be what printed it"


class Viewers:
    def __init__(self, pane: WatchedPane, outbox: Outbox) -> None:
        self.pane, self.outbox, self.state = pane, outbox, pane.saved.reading

    def commands(self) -> list[programs.CommandLine]:
        """The running command lines that hold a viewer."""
        found = (programs.read_command_line(text) for text in self.state.commands if text)
        return [command for command in found if command.shows_files]

    def may_have_shown(self, first_line: str, occupant: Occupant) -> bool:
        """If so, the pane is told why the block is not sent."""
        state, commands, body = self.state, self.commands(), first_line.partition(":")[2].strip()
        if 0 < state.worker == occupant.pid or all(body and body in command.echoed for command in commands):
            return False
        if any(command.runs_worker for command in commands):
            self.outbox.from_worker([NearMiss(first_line, _MIXED)])
        elif not state.has_explained_viewers and self.outbox.names_a_repo(first_line):
            state.has_explained_viewers = True
            self.outbox.tell(_SHOWN)
        return True

    def look(self, occupant: Occupant) -> None:
        """Once we have caught up while a worker is alone in front, what a viewer before it printed is behind us."""
        pane, is_mixed = self.pane, any(command.runs_worker for command in self.commands())
        is_alone = not any(programs.is_viewer(member.name) for member in occupant.front)
        if is_mixed and is_alone and self.state.worker != occupant.pid:
            self.state.worker = occupant.pid if pane.catch_up() and pane.occupant().pid == occupant.pid else 0
