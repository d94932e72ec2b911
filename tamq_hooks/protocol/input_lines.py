"""Finds the address on a line that may be input, given what is known of the prompt."""

from tamq_hooks.protocol.canvas import Line
from tamq_hooks.protocol.editing import Editing
from tamq_hooks.protocol.events import Shown
from tamq_hooks.protocol.prompts import Typed


def address_on(line: Line, editing: Editing, in_shell: bool) -> Typed | None:
    typed = editing.typed(line)
    return editing.unmarked.without_early_echo(typed) if typed and in_shell and not editing.active else typed


def as_shown(line: Line, editing: Editing, in_shell: bool, finished: bool) -> Shown | None:
    """None if the line says nothing about what was fed, or if its editor will soon say more."""
    typed = address_on(line, editing, in_shell)
    if typed and (typed.likely or not in_shell or (finished and editing.may_be_prompt(typed.prompt))):
        return Shown(line.text, typed.text, finished, follows_prompt=typed.likely)
    is_command = finished or editing.at_unmarked_prompt or (typed and not editing.active)
    return Shown(line.text, "", finished, follows_prompt=False) if is_command else None
