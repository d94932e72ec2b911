"""Takes an address line out of a shell's editor with keys, so that the shell does not run it."""

import re
from typing import NamedTuple

from tamq_hooks.pane.editor import Editor
from tamq_hooks.pane.occupant import Occupant
from tamq_hooks.pane.paste import BACKSPACE, CLOSE, OPEN
from tamq_hooks.protocol.address import commanded
from tamq_hooks.protocol.canvas import Line
from tamq_hooks.protocol.cells import char_width
from tamq_hooks.protocol.editing import Editing
from tamq_hooks.protocol.prompts import Typed

_LEFT, _RIGHT, _ERASE_LINE, _INTERRUPT = b"\x1b[D", b"\x1b[C", b"\x15", b"\x03"
_MOST_INDENT = 3
_LONGEST_WALK, _PART_WALK = 300, 20  # keys. In a long line, an editor may take 20 ms over each


class Taken(NamedTuple):
    text: str
    needs_enter: bool  # in vi's command mode, Enter is what leads back to inserting


class NotNow(Exception):
    """The line may be an address, but the shell is still busy with keys or a job keeps printing into it."""


class ShellLine:
    def __init__(self, editor: Editor) -> None:
        self.editor, self.pane = editor, editor.pane

    def take(self, occupant: Occupant, typed: Typed, colon_was_typed: bool) -> Taken | None:
        """Erase a shell's line and return it, if the address starts its input."""
        stream = self.pane.stream
        text, in_command_mode = typed.text, False
        if stream.editing.active:
            if not self.editor.has_time:
                raise NotNow
            can_try = not self.editor.is_deaf
            # The arrow keys go in behind all that was typed, so only after them is the line sure to be whole.
            if not (can_try and self._walk_back(occupant, typed) and (whole := stream.typed())):
                if (can_try and self.editor.timed_out) or stream.editing.lost_address:
                    raise NotNow
                return None
            typed, text = whole._replace(line=Line(whole.line.text, typed.line.cursor)), whole.text
            if typed.line.cursor < len(typed.line.text):
                text, in_command_mode = self._without_suggestion(occupant, typed)
            line = stream.edited_line()
            steps = _keys_between(line, line.cursor, max(len(line.text), typed.line.cursor))
            self.editor.press(occupant, _RIGHT * steps if steps <= _LONGEST_WALK + _PART_WALK else b"")
        elif not (typed.likely and (colon_was_typed or commanded(text) is None)):
            return None
        elif typed.prompt == "> " and stream.editing.unmarked.asks_for_more(typed.prompt):
            return None  # a line of a quotation or a here-document

        text, stream.editing.stray_row = _without_stray_key(text, stream.editing), None

        def is_clear() -> bool:
            return len(stream.edited_line().text) <= typed.start

        if not self.editor.press(occupant, _ERASE_LINE, is_clear):  # that key may leave a part, and in vi modes all
            self.editor.press(occupant, _INTERRUPT, is_clear)
        return Taken(text, in_command_mode and is_clear())

    def _walk_back(self, occupant: Occupant, typed: Typed) -> bool:
        """Whether the address is where the input starts. If not, the cursor is left where it was.

        The arrow keys are the only ones that every editor has in every mode, and they change nothing.
        """
        pane, line = self.pane, typed.line
        if not self._obeys_arrow(occupant, typed):
            return False

        def cursor() -> int:
            return pane.stream.edited_line().cursor

        # Right after the known prompt an address can only be input or a job's output, and a part of the way tells.
        editing = pane.stream.editing
        is_sure = editing.is_whole_prompt(typed.prompt) and not editing.lost_address
        goal = line.cursor - _PART_WALK if is_sure and line.cursor - typed.start > _LONGEST_WALK else typed.start
        for _ in range(2):  # the end of the line may be drawn only now, and then the way is longer
            steps = _keys_between(pane.stream.edited_line(), goal, cursor()) + (0 if is_sure else _MOST_INDENT + 1)
            self.editor.move(occupant, _LEFT * steps, lambda: is_sure and cursor() <= goal)
            now = pane.stream.typed()
            if cursor() <= goal or self.editor.timed_out or not now or now.prompt != typed.prompt:
                break
        reached = cursor()
        if typed.start - _MOST_INDENT <= reached <= goal and not line.text[reached : typed.start].strip():
            return True
        is_multiline_message = pane.stream.edited_line().is_after_newline and commanded(typed.text) is None
        if is_sure and is_multiline_message and not editing.lost_address:
            return True  # in zsh's vi mode the key stays within a line of the input
        if not self.editor.timed_out:
            way_back = _RIGHT * _keys_between(line, reached, line.cursor)
            self.editor.press(occupant, way_back, lambda: cursor() == line.cursor)
        return False

    def _obeys_arrow(self, occupant: Occupant, typed: Typed) -> bool:
        """Tries one key. Before 3.4, tmux runs the Enter binding for each newline inside a paste too."""
        pane, line = self.pane, typed.line
        edited_line, place, drawn = pane.stream.edited_line, line.cursor, len(pane.stream.drawing())
        is_empty = line.is_after_newline and place > len(line.text)
        if is_empty:  # in zsh's vi mode, no arrow leaves an empty line
            self.editor.move(occupant, b" ", lambda: edited_line().cursor != line.cursor)
            place = edited_line().cursor
        key = _LEFT if place > typed.start else _RIGHT
        moved = self.editor.press(occupant, key, lambda: edited_line().cursor != place)
        if moved:  # it need not stay away: a last letter that is drawn late makes up for the key
            self.editor.settle(occupant, quiet=0.01)

        def became_text() -> bool:
            now = edited_line()
            return now.cursor >= place + 2 and now.text[: now.cursor].endswith(key[1:].decode())

        if len(edited_line().text) > len(line.text) and self.editor.has_cut_paste_since(drawn):
            way_back = BACKSPACE * len(key) if became_text() else _RIGHT if key == _LEFT else b""
            self.editor.press(occupant, way_back + BACKSPACE * is_empty, lambda: False)
            self.editor.reopen_paste()
            return False
        # fish 3 draws a paste as it comes.
        if edited_line().cursor > place and self.editor.settle(occupant, became_text):
            self.editor.press(occupant, CLOSE + BACKSPACE * (is_empty + 2) + OPEN, lambda: False)
            pane.control.note_kept_line()
            pane.stream.editing.note_paste()
            return False  # this Enter is a part of the text
        if not moved and not self.editor.timed_out:
            self.editor.note_deafness()
            pane.stream.editing.stray_row = line.text[: line.cursor].count("\n") + is_empty
        return moved and not self.editor.timed_out

    def _without_suggestion(self, occupant: Occupant, typed: Typed) -> tuple[str, bool]:
        """Right of the cursor there is typed text or a suggestion. Only typed text outlives a change further left.

        An x makes that change in every mode: it is inserted, or in vi's command mode it deletes.
        Returns the text, and whether it deleted.
        """
        edited_line = self.pane.stream.edited_line
        start = edited_line().cursor
        shown = typed.line.text[start:]
        self.editor.press(occupant, b"x", lambda: edited_line().text[start : start + 3] != shown[:3])
        self.editor.settle(occupant, quiet=0.03)
        changed = edited_line().text[start:]
        for text in (changed[1:], shown[:1] + changed, shown[:1] + changed[1:]):
            if shown.startswith(text) and len(text) >= len(shown[: typed.line.cursor - start].rstrip()):
                return typed.line.text[typed.start : start] + text, not changed.startswith("x")
        return typed.text, False


def _without_stray_key(text: str, editing: Editing) -> str:
    if (row := editing.stray_row) is None:
        return text
    text, found = re.subn(r"\^\[\[[CD]", "", text)
    rows = text.split("\n")
    if editing.is_zsh and not found and row < len(rows) - 1:  # bracketed-paste-magic keeps only the key's last letter
        rows[row] = re.sub(r"[CD]$", "", rows[row])
    return "\n".join(rows)


def _keys_between(line: Line, start: int, end: int) -> int:
    return sum(char_width(char) > 0 for char in line.text[start:end]) + max(end - max(len(line.text), start), 0)
