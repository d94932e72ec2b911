"""Learns the prompt of a shell that does not say when it is prompting, such as dash or an old bash."""

import re
from itertools import pairwise

from tamq_hooks.protocol import prompts
from tamq_hooks.protocol.prompts import Typed
from tamq_hooks.protocol.text import line_text

_OPENING = 500  # bytes


class UnmarkedPrompt:
    def __init__(self) -> None:
        self.text = ""  # its last row, or "" if that is not known for sure this time
        self.top: bytes | None = None  # the line that has come before every prompt so far
        self._first = self._last = ""  # of those that were known for sure
        self._opening = b""  # a late reader may find its first prompt only after the first command's output

    def note_output(self, data: bytes) -> None:
        if len(self._opening) < _OPENING:
            self._opening += data[:_OPENING]

    def learn(self, text: str, line_before: bytes) -> tuple[str, str]:
        """A shell waits after printing `text`. Returns the part of it that was a worker's last words,
        and the prompt's first line, if `line_before` ends with one."""
        if self.text and text.endswith(self.text):
            output = text.removesuffix(self.text)
        else:
            self.text = prompts.trusted(text)
            self._first = self._first or self.text
            self._last = self.text or self._last
            output = "" if self.text else re.sub(r"[$#%] $", "", text)
        if self.top is None:
            rows = pairwise([b"", *self._opening.split(b"\n")])
            self.top = next((above for above, row in rows if self.text and line_text(row).startswith(self.text)), None)
        elif self.asks_for_more(text):
            return output, ""
        if self.top is None:
            self.top = line_before
            return output, ""  # it may as well be a worker's last line
        if not line_before.endswith(self.top):
            self.top = b""
        return output, line_text(self.top)

    def asks_for_more(self, shown: str, typed: str = "") -> bool:
        """Whether the shell wants more lines of a command. Its `>` may land amid the typing."""
        return shown.count(">") > typed.count(">") and ">" not in self._first

    def without_early_echo(self, typed: Typed) -> Typed:
        """What was typed while a command ran stands before the prompt, and readline draws it again after it."""
        if self._last:
            early, found, rest = typed.text.partition(self._last)
            if found and rest.startswith(early.rstrip()):
                return typed._replace(start=len(typed.line.text) - len(rest))
            return typed
        # Every prompt so far has gone by unseen, so only its sign can tell.
        sign = re.search(rf"[{prompts.SIGNS}] (?={re.escape(typed.text[:4])})", typed.text)
        return typed._replace(start=sign.end()) if sign and not typed.prompt else typed
