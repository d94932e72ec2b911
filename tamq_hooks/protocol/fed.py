"""Matches the lines that `tmux send-keys` fed to a pane with their echoes, so that each is sent once.

One line may show several times: the kernel echoes it, an editor draws it, a program prints it back. It may also
show late, garbled or never, and by then many more may have been fed. So only its text says which line it is.
"""

import re

from tamq_hooks.protocol.events import Shown

UNKNOWN_KEY = "\0"
_FRESH_SECONDS = 5  # after that, a line is known only by its exact text
_MOST_STALE = 50
_COMPARED = 500  # letters. The kernel cuts a long line short
_STARTS_ADDRESS = r"(?i) {0,3}(?:to|cmd):"
_HEAD = r"[^:]*:[^:=]*+[:=]?+(?!:)"  # `To:b:` or `Cmd:mode=`, but not in a shell's `To:b:: not found`


class FedLine:
    def __init__(self, at: float, is_exact: bool) -> None:
        self.at = at
        self.text = ""  # until it is sent. It stays empty if only an Enter was fed
        self.letters = ""
        self.is_exact = is_exact  # no other key has changed the text
        self.is_sent = False
        self.may_run_on = False  # output may have come between its echo and that of its Enter

    def add(self, keys: str) -> None:
        self.text += keys.replace(UNKNOWN_KEY, "")
        self.letters = _letters(self.text)
        self.is_exact &= not re.search(r"[\x00-\x08\x0b-\x1f\x7f]", keys)

    def is_fresh(self, now: float) -> bool:
        return now - self.at < _FRESH_SECONDS

    def send(self, now: float) -> str:
        text, self.text = self.text.strip(), ""
        self.is_sent, self.at = True, now
        return text


class FedLines:
    def __init__(self) -> None:
        self._lines: list[FedLine] = []
        self._draft: FedLine | None = None  # its Enter is yet to come

    def add(self, keys: list[str], now: float) -> None:
        """The keys of one send-keys. Each is text, which may hold newlines, or UNKNOWN_KEY."""
        for piece in (piece for key in keys for piece in re.split(r"([\r\n])", key) if piece):
            if piece in "\r\n":
                self._lines.append(self._draft or FedLine(now, is_exact=False))
                self._lines[-1].at, self._draft = now, None
            elif re.match(_STARTS_ADDRESS, piece):
                self._draft = FedLine(now, is_exact=not (self._draft and self._draft.is_fresh(now)))
            if self._draft:
                self._draft.add(piece)
        if self._draft:
            self._draft.may_run_on = True

    def forget_old(self, now: float) -> None:
        """A busy shell may draw a line minutes after it was fed, so age alone is no reason."""
        stale = [line for line in self._lines if not line.is_fresh(now)]
        dropped = {*stale[:-_MOST_STALE], *(line for line in stale if not (line.is_exact or line.is_sent))}
        self._lines = [line for line in self._lines if line not in dropped]

    def note_keyboard_enter(self) -> None:
        """That deals with the line under the cursor, whatever was fed into it."""
        self._lines, self._draft = [line for line in self._lines if line.is_exact or line.is_sent], None

    def is_awaited(self, now: float) -> bool:
        return bool(self._fresh(now)) or not all(line.is_sent for line in self._lines)

    def has_begun(self, start: str, now: float) -> bool:
        return any(line.letters.startswith(_letters(start)) for line in self._fresh(now))

    def has_unsent(self, now: float, like: str = "") -> bool:
        """Whether a line was entered lately and is yet to be sent. With `like`, one to that address."""
        return any(line.text for line in self._alike(_letters(like), now))

    def claim(self, shown: Shown, now: float) -> list[str] | None:
        """The lines to send now that this has shown, or None if it is no fed line."""
        if not (self._lines or self._draft):
            return None
        if not shown.address:
            self._note_other_input(shown)
            return None
        rows = shown.address.split("\n")
        if len(rows) > 1 and self._equal(_letters(rows[0])):  # after an apostrophe, fish takes all for one command
            claims = (self.claim(Shown(row, row, True, False), now) for row in rows if self._equal(_letters(row)))
            return [text for texts in claims for text in texts or ()]
        letters = _letters(shown.address)
        equal = self._equal(letters)
        if not equal and (edited := self._edited_into(shown, letters, now)):
            edited.letters, edited.is_exact, equal = letters, False, [edited]
        if not equal:
            return [] if self._has_run_on(letters, now) else None
        texts = self._send_first(equal, shown.address, now)
        if shown.is_finished:  # an editor reads in order, so nothing up to this line will show again
            del self._lines[: self._lines.index(equal[0]) + 1]
        return texts if texts or shown.is_finished or equal[-1].is_fresh(now) else None

    def send_unseen(self, now: float, before: FedLine | None = None) -> list[str]:
        lines = self._lines[: self._lines.index(before) if before else None]
        return [line.send(now) for line in lines if line.is_exact and line.is_fresh(now) and not line.is_sent]

    def _send_first(self, equal: list[FedLine], as_shown: str, now: float) -> list[str]:
        if not (line := next((line for line in equal if not line.is_sent), None)):
            return []
        line.text, line.may_run_on = line.text if line.is_exact else as_shown, False
        # Those before it have gone by garbled, or wait without an echo. Either way they keep their place.
        return [*self.send_unseen(now, before=line), line.send(now)]

    def _edited_into(self, shown: Shown, letters: str, now: float) -> FedLine | None:
        alike = self._alike(letters, now)
        if not shown.is_finished:  # so it may be a worker's own line to the same repo
            return next((line for line in alike if not (line.is_exact or line.is_sent)), None)
        unsent = [line for line in self._alike("", now) if shown.follows_prompt and not line.is_sent]
        return next(iter(alike + unsent), None)

    def _has_run_on(self, letters: str, now: float) -> bool:
        for line in self._fresh(now):
            if line.may_run_on and letters.startswith(line.letters):
                line.may_run_on = False
                return True
        return False

    def _note_other_input(self, shown: Shown) -> None:
        """An address that shows as a command's argument, or in a quotation, is not to be sent."""
        letters = "".join(shown.line.split())
        used = next((line for line in self._lines if line.text and letters.endswith("".join(line.text.split()))), None)
        if used or (shown.is_finished and self._lines and not self._lines[0].letters):
            self._lines.remove(used or self._lines[0])

    def _equal(self, letters: str) -> list[FedLine]:
        return [line for line in self._lines if letters and line.letters == letters]

    def _alike(self, letters: str, now: float) -> list[FedLine]:
        """The fresh lines to the same address; for no letters, all."""
        head = found[0] if (found := re.match(_HEAD, letters)) else letters
        return [line for line in self._lines if line.is_fresh(now) and line.letters.startswith(head)]

    def _fresh(self, now: float) -> list[FedLine]:
        return [line for line in (*self._lines, self._draft) if line and line.is_fresh(now)]


def _letters(text: str) -> str:
    return "".join(text.split())[:_COMPARED]
