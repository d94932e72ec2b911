"""What the stream parser tells its reader about a pane's output, and what it asks in return."""

from typing import NamedTuple, Protocol

from tamq_hooks.protocol.blocks import BlockEvent


class Entered(NamedTuple):
    """A routable line that came in as input."""

    text: str


class Returned(NamedTuple):
    """A prompt came back, or the window's command ended."""


class Unended(NamedTuple):
    """What follows, up to `Returned`, comes of a routable line with no newline. It may be keys typed ahead."""


class Started(NamedTuple):
    """What follows, up to `Switched`, is a command's plain output."""


class Switched(NamedTuple):
    """Something has first set a mode of the terminal, as a program does before it fills the screen."""

    open_block: str


Event = BlockEvent | Entered | Returned | Unended | Started | Switched


class Shown(NamedTuple):
    """A line of output that may be the echo of input."""

    line: str
    address: str  # the line from its keyword on, if the input may start there
    is_finished: bool  # a line editor has just ended it
    follows_prompt: bool  # all before the keyword looks like the prompt


class Judge(Protocol):
    """Tells the echo of input from output."""

    def has_typed_colon(self) -> bool:
        """Whether a colon has been typed since the last Enter."""

    def expects_input(self) -> bool:
        """False if no line that has been read so far can be input."""

    def has_fed(self, start: str) -> bool:
        """Whether a line that starts so was fed just now."""

    def claim(self, shown: Shown) -> list[str] | None:
        """The input that this line proves, which may be none that is new. None if the line is not its echo."""
