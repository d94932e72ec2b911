"""Lines of input whose echo looks just like a worker's output, above all those that `tmux send-keys` fed to the pane.

One line may show several times: the kernel echoes it, an editor draws it, and a program prints it back.
"""

import re

from tamq_hooks.vt.prompts import has_command, split_at_address

UNKNOWN_KEY, ERASE, CANCEL = "\0", "\x7f", "\x15"
_FRESH_SECONDS = 5  # Until then, every copy of a line is an echo. Later, only its second copy is.
_MOST_OLD = 100
_COMPARED = 500  # letters, because the kernel cuts a long line short


class FedLine:
    def __init__(self, text: str, now: float) -> None:
        self.text, self.at = text, now
        self.is_exact = True  # No key has changed the text in a way that cannot be followed.
        self.is_entered = self.is_sent = False
        self.may_run_on = False  # Output may have come between its echo and that of its Enter.
        self.echoes = 0

    def shows_as(self, letters: str) -> bool:
        own = _letters(self.text)
        return letters == own or (self.may_run_on and letters.startswith(own))


class FedLines:
    def __init__(self) -> None:
        self.lines: list[FedLine] = []
        self.has_garbled_line = False

    def add(self, keys: list[str], now: float) -> None:
        """Takes the keys of one send-keys. Each is text, which may hold newlines, or one of the constants above."""
        for piece in (piece for key in keys for piece in re.split(r"([\r\n])", key) if piece):
            draft = self._draft()
            if not draft:
                self.lines += [FedLine(piece, now)] if re.match(r"(?i) {0,3}(?:to|cmd):", piece) else []
            elif piece in ("\r", "\n"):
                draft.is_entered, draft.is_sent, draft.at = True, not draft.is_exact, now
                self.has_garbled_line |= not draft.is_exact
            elif piece == CANCEL:
                self.abandon_draft()
            elif piece == UNKNOWN_KEY:
                draft.is_exact, draft.may_run_on = False, True
            elif draft.is_exact:
                draft.text = draft.text[:-1] if piece == ERASE else draft.text + piece
        if draft := self._draft():
            draft.may_run_on = True

    def abandon_draft(self) -> None:
        if draft := self._draft():
            draft.is_entered = draft.is_sent = True

    def expect_echo(self, text: str, now: float) -> None:
        """The program was given this typed line, which has been sent, and may print it back once."""
        self.lines.insert(0, line := FedLine(text, now - _FRESH_SECONDS))
        line.is_entered, line.is_sent, line.echoes = True, True, 1

    def forget(self, text: str) -> None:
        """The shell's hook has got this line, so it is neither to be sent from here nor to show again."""
        self.lines = [line for line in self.lines if not line.shows_as(_letters(text))]

    def forget_sent(self, now: float) -> None:
        self.lines = [line for line in self.lines if not line.is_sent or now - line.at < _FRESH_SECONDS]

    def claim(self, shown: str, now: float) -> list[str] | None:
        """The lines to send now that this one has shown, or None if it is no echo."""
        old = [line for line in self.lines if line.is_sent and now - line.at >= _FRESH_SECONDS]
        dropped = {*old[:-_MOST_OLD], *(line for line in old if line.echoes > 1)}
        self.lines = [line for line in self.lines if line not in dropped]
        before, address = split_at_address(shown) or ("", shown)
        equal = [line for line in self.lines if line.shows_as(_letters(address))]
        if not equal:
            return None
        line = min(equal, key=lambda line: line.echoes)
        line.echoes, line.may_run_on = line.echoes + 1, False
        if has_command(before):  # The address is only a command's argument.
            line.is_sent = True
        return self.take_unsent(up_to=line)

    def has_unsent(self) -> bool:
        return any(line.is_entered and not line.is_sent for line in self.lines)

    def take_unsent(self, up_to: FedLine | None = None) -> list[str]:
        """Earlier lines may have gone by garbled, or without an echo. Either way they keep their place."""
        lines = self.lines[: self.lines.index(up_to) + 1] if up_to else self.lines
        taken = [line for line in lines if line.is_entered and not line.is_sent]
        for line in taken:
            line.is_sent = True
        return [line.text.strip() for line in taken]

    def _draft(self) -> FedLine | None:
        return self.lines[-1] if self.lines and not self.lines[-1].is_entered else None


def _letters(text: str) -> str:
    return "".join(text.split())[:_COMPARED]
