"""Reads the input line of a program that takes keys one by one and is no known agent."""

import re
from typing import NamedTuple

from tamq_hooks.agents.common.agent import Composer, ComposerState
from tamq_hooks.vt import prompts
from tamq_hooks.vt.screen import Screen, comparable

_FRAME = " \xa0│┃║|"
_PROMPT = re.compile(rf".{{0,60}}?(?:(?:{prompts.SIGN}|[:\])])(?=\s|$)|^[>❯›])")
_PASTED = re.compile(r"\[past(?:e|ed)\b[^\]]*\]\s*$", re.IGNORECASE)
_RULE = re.compile(r"[─━═╌▀▄-]{8}")


class InputArea(NamedTuple):
    rows: tuple[str, ...]
    cursor_row: int


class AnyProgram:
    """Stands in for an agent's module. All that it goes by is the area around the cursor."""

    submit_key = b"\r"

    def __init__(self, name: str, pid: int) -> None:
        self.name = name
        self.pid = pid
        self.settle = 0.2  # Programs that take a burst of keys for a paste want a pause before Enter.
        self.edits_many_lines = False
        self.when_empty: InputArea | None = None  # as it was when it was last known to hold no input
        self._before = Screen("", 0, 0, False, "", 0)

    def composer(self, screen: Screen) -> Composer:
        rows = [row.strip(_FRAME) for row in screen.typed_rows()] + [""]
        row = rows[screen.cursor_y]
        prompt = _PROMPT.match(row)
        if prompts.is_menu(row) or prompts.is_question(row):
            return Composer(ComposerState.DIALOG)
        # Whatever stands above an empty prompt is past output, even if it reads like a dialog.
        if not (prompt and prompt.end() == len(row)):
            near = [text for text in rows[: screen.cursor_y + 6] if text][-6:]
            above = [text for text in rows[: screen.cursor_y] if text][-1:]
            is_ours = any("From:" in text for text in near)
            if any(map(prompts.is_menu, near)) or (not row and not is_ours and any(map(prompts.is_question, above))):
                return Composer(ComposerState.DIALOG, _up_to_cursor(screen))
        area = self.input_area(screen)
        if area != self.when_empty and not self._is_plainly_empty(area):
            return Composer(ComposerState.DRAFT, _up_to_cursor(screen))
        self.when_empty, self._before = area, screen
        return Composer(ComposerState.EMPTY)

    def input_area(self, screen: Screen) -> InputArea:
        """The rows between the rules around the cursor, or else those that a draft at the cursor may take up."""
        rows, y = [row.strip(_FRAME) for row in screen.typed_rows()] + [""], screen.cursor_y
        rules = [number for number, row in enumerate(rows) if _RULE.search(row)]
        top, end = max((n + 1 for n in rules if n < y), default=0), min((n for n in rules if n > y), default=0)
        if not (top and end):
            has_prompt = bool(_PROMPT.match(rows[y]))
            top = y if has_prompt or not self.edits_many_lines else 0
            end = rows.index("", y + 1) if self.edits_many_lines and y + 1 < len(rows) else y + 1
        # A prompt may count its lines.
        return InputArea(tuple(re.sub(r"\d+", "0", row) for row in rows[top:end]), y - top)

    def _is_plainly_empty(self, area: InputArea) -> bool:
        """One row with no more than a prompt. Once that is known, another may be the prompt of a draft's next line."""
        if len(area.rows) > 1 or (self.when_empty and (self.edits_many_lines or not area.rows[0])):
            return False
        return not area.rows[0] or bool(_PROMPT.fullmatch(area.rows[0]))

    def holds_paste(self, screen: Screen, text: str) -> bool:
        """Whether Enter would go to `text`: it ends at the cursor, or the program draws no input at all."""
        shown = comparable(before := _up_to_cursor(screen))
        if shown and shown.endswith(comparable(text)[-min(len(shown), 12) :]):
            return True
        if _PASTED.search(before):
            return not any(map(prompts.is_menu, screen.rows()[screen.cursor_y :]))
        return screen == self._before

    def draws_input(self, screen: Screen) -> bool:
        return screen != self._before


def _up_to_cursor(screen: Screen) -> str:
    rows = [row.strip(_FRAME) for row in screen.typed_rows()] + [""]
    # A cursor at the very start of a row may have got there by wrapping, or else a dialog left it there.
    wrapped = screen.cursor_y and len(rows[screen.cursor_y - 1]) >= screen.width - 6
    return "".join(rows[screen.cursor_y - bool(wrapped) : screen.cursor_y + 1])
