"""What the stream parser tells its reader about a pane's output."""

from typing import NamedTuple

from tamq_hooks.protocol.blocks import BlockEvent


class HookLine(NamedTuple):
    """The shell's hook has taken this line out of the editor."""

    text: str | None  # None if a piece of it was damaged on the way


class Entered(NamedTuple):
    """The operator, or a script, gave this routable line to whatever reads the terminal."""

    text: str


class Prompted(NamedTuple):
    """A prompt has begun, or the window's command has ended."""

    is_marked: bool = False  # The shell has said so itself.


class Started(NamedTuple):
    """A prompt is over. What follows, up to `Switched`, is a command's plain output."""

    command: str = ""
    is_marked: bool = False  # The shell has said so itself. Otherwise `command` is the line as it was drawn.


class Switched(NamedTuple):
    """Something has first set a mode of the terminal, as a program does before it fills the screen."""

    open_block: str
    is_like_pager: bool  # It took the screen or the cursor keys.


Event = BlockEvent | HookLine | Entered | Prompted | Started | Switched
