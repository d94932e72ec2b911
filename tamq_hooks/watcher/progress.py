"""How far the latest input to a pane has got.

The record is the pane's `@tamq_step` option, because tmux sets that in the same request as the paste. So after a
kill it says exactly what the program was given.
"""

from typing import NamedTuple

DONE = "done"  # The message was submitted or, in pushy mode, placed.
PLACED = "placed"


class Progress(NamedTuple):
    token: str = ""  # This names the attempt. It is empty while the input is only the `From:` that starts any message.
    route: str = ""
    pid: int = 0  # the program that has input of TAMQ's which is not submitted
    stage: str = ""  # DONE, PLACED, or a word of the route's own

    def __str__(self) -> str:
        return f"{self.token}:{self.route}:{self.pid}:{self.stage}"

    @classmethod
    def parse(cls, text: str) -> "Progress":
        fields = text.split(":")
        return cls(fields[0], fields[1], int(fields[2]), fields[3]) if len(fields) == len(cls._fields) else cls()
