"""The key bindings and hooks through which a watcher learns of input. pipe-pane carries only output.

They decide with tmux formats alone, so an ordinary key starts no process. Each runs a command that it
finds in an option of the pane, so they do nothing in other panes and hold no path of their own.
"""

import os
import re

from tamq_hooks.protocol.prompts import SIGNS
from tamq_hooks.terminal.tmux import Command, Tmux, script

BETWEEN_KEYS, BETWEEN_CALLS = "␟", "␞"
ENTER_KEYS = "Enter|KPEnter|C-m|C-j"
PROGRAM_THIS_SECOND = "#{pane_current_command}@#{window_activity}"

_MARK = "@tamq_"  # in every binding and hook of ours
_SLOT = 7411  # a fixed index in a hook's array neither wipes other entries nor repeats ours
_SAVED = {"Enter": "@tamq_saved_enter", ":": "@tamq_saved_colon"}
_SOME_KEY = "Escape"  # stands for keys that are not kept
_MOST_KEYS = 32  # arguments of one send-keys
_ECHO_WAIT = "0.005"  # seconds
_PASTE_WAITS = ("0.003", "0.012")  # together shorter than a held key's repeat


# Unlike || and &&, these stop at the first test that settles it.
def _any(*tests: str) -> str:
    return tests[0] if len(tests) == 1 else f"#{{?{tests[0]},1,{_any(*tests[1:])}}}"


def _all(*tests: str) -> str:
    return tests[0] if len(tests) == 1 else f"#{{?{tests[0]},{_all(*tests[1:])},0}}"


def _not(test: str) -> str:
    return f"#{{?{test},0,1}}"


def _if(test: str, then: str, otherwise: str = "") -> Command:
    return ["if-shell", "-F", test, then, *([otherwise] if otherwise else [])]


def _set(name: str, value: str) -> Command:
    return ["set-option", "-pF", name, value]


def _unset(*names: str) -> list[Command]:
    return [["set-option", "-pu", name] for name in names]


def _as_pattern(char: str) -> str:
    # A server in the C locale would take a wide character in brackets for several.
    return f"[{char.replace('#', '##')}]" if char.isascii() else char


# An agent's input is read from its transcript, and a full-screen program's is not read at all.
_TAKES_LINES = _all("#{@tamq_enter}", _not(_any("#{@tamq_agent}", "#{alternate_on}", "#{pane_in_mode}")))
_WORD_START = """(^|[^[:alnum:]'"])"""
_ON_SCREEN = f"#{{C/ri:{_WORD_START}(to: ?[^:]+:|cmd:)}}"
_BEGUN_ON_SCREEN = _all("#{@tamq_colon}", f"#{{C/ri:{_WORD_START}to:}}")  # the rest may be on its way
_SCROLLED_OFF = _all("#{@tamq_row}", "#{e|>=:#{history_size},#{@tamq_row}}")  # the line's first colon has
_IN_SIGHT = _any("#{@tamq_seen}", _ON_SCREEN)
_ROW = "#{e|+:#{history_size},#{e|+:#{cursor_y},1}}"
CURSOR = f"#{{cursor_x}}x{_ROW}"
_BINDS_IN_PASTES = "#{m/r:^3\\.[23]([^0-9]|$),#{version}}"
_OPEN_PASTE = ["send-keys", "-N", "1", "-H", *b"\x1b[200~".hex(" ").split()]
_AFTER_PROMPT_SIGN = "#{C/r:^.{#{e|-:#{cursor_x},2}#}(" + "|".join(map(_as_pattern, SIGNS)) + ")( |$)}"
_NOTE_ROW = ["set-option", "-poqF", "@tamq_row", _ROW]
# Either proves that a keyword, if one was typed, has been drawn: the last colon stands where the cursor
# stood at its key, or the cursor has gone on from there by as much as an indent and a keyword take.
_COLON_X = "#{s/x.*//:@tamq_colon}"
_COLON_IS_DRAWN = "#{==:#{@tamq_colon}," + _COLON_X + "x#{e|+:#{history_size},#{C/r:^.{" + _COLON_X + "#}:}}}"
_IS_FAR_PAST_COLON = "#{e|>=:#{e|-:#{cursor_x}," + _COLON_X + "}," + str(len("   cmd:")) + "}"
_HAS_NOT_MOVED = f"#{{==:#{{@tamq_colon}},{CURSOR}}}"
_IS_ECHOED_WHOLE = _all(_not(_HAS_NOT_MOVED), f"#{{==:#{{@tamq_kernel_echo}},{PROGRAM_THIS_SECOND}}}")
_LACKS_ECHO = _all("#{@tamq_colon}", _not(_any(_IS_FAR_PAST_COLON, _COLON_IS_DRAWN, _IS_ECHOED_WHOLE)))
# Changing an option redraws every client, so one that is not set is left alone.
_FORGET = _if(_any("#{@tamq_row}", "#{@tamq_seen}"), script(*_unset("@tamq_colon", "@tamq_row", "@tamq_seen")))
# The watcher has left an address line in the shell, so it must be asked about the next Enter too.
_FORGET_UNLESS_KEPT = _if("#{@tamq_kept}", script(*_unset("@tamq_kept"), _set("@tamq_seen", "1")), script(_FORGET))


def _colon(usual: str) -> str:
    """Notes that a colon was really typed, and where the cursor was."""
    return f"{script(_if(_TAKES_LINES, script(_set('@tamq_colon', CURSOR), _NOTE_ROW)))} ; {usual}"


def _enter(usual: str) -> str:
    """Asks the watcher first, if an address is in sight or may be yet to be drawn.

    Over a slow link a line and its Enter come together, before any echo, and a busy shell echoes in pieces.
    Enter waits a moment for proof of the echo, which spares most lines a process. Before 3.4 each line
    inside a paste comes here too, so a pane that has just failed to echo is not waited for again.
    """
    moment = f"{CURSOR}x#{{client_activity}}"
    is_stalled = f"#{{==:#{{@tamq_stalled}},{moment}}}"
    # zsh may give up on a paste within that moment, and the watcher must know where the cursor was before.
    may_wait = _not(_all(_BINDS_IN_PASTES, "#{m:*zsh*,#{pane_current_command}}"))
    waits = [_if(_all(_LACKS_ECHO, may_wait), script(["run-shell", "-d", _ECHO_WAIT]))]
    stall = script(_if(_HAS_NOT_MOVED, script(_set("@tamq_stalled", moment))))
    # Only from here do the bracket, the Enter and the rest of the paste reach the pane without another pause.
    reopen = script(_if("#{@tamq_cut}", script(*_unset("@tamq_cut"), _set("@tamq_stalled", moment), _OPEN_PASTE)))
    question = f"#{{@tamq_enter}} {CURSOR} #{{@tamq_colon}}"
    ask = ["if-shell", question, script(*_unset("@tamq_stalled")), f"{stall} ; {reopen} ; {usual}"]
    # From 3.4 a paste reaches no binding. A line that looks empty may be one whose echo is yet to come.
    may_be_pasted = _all(_not(_BINDS_IN_PASTES), _AFTER_PROMPT_SIGN)
    waits += [_if(may_be_pasted, script(_NOTE_ROW, ["run-shell", "-d", seconds])) for seconds in _PASTE_WAITS]
    may_be_address = _any(_LACKS_ECHO, _SCROLLED_OFF, _IN_SIGHT, _BEGUN_ON_SCREEN)
    decide = script(*waits, _if(may_be_address, script(ask), usual), _FORGET_UNLESS_KEPT)
    is_special = _any("#{@tamq_row}", _IN_SIGHT, may_be_pasted)  # an ordinary line costs only this test
    return script(_if(_all(_TAKES_LINES, is_special, _not(is_stalled)), decide, usual))


def _after_send_keys() -> str:
    """Keeps a scripted address, and the Enter that follows it, for the watcher to fetch."""
    keys = "".join(f"#{{hook_argument_{n}}}{BETWEEN_KEYS}" for n in range(_MOST_KEYS))
    has_address = f"#{{m/ri:(^|{BETWEEN_KEYS}|[[:cntrl:]]) *(to|cmd):,{keys}}}"
    has_enter = f"#{{m/ri:(^|{BETWEEN_KEYS})({ENTER_KEYS}){BETWEEN_KEYS}|[\r\n],{keys}}}"

    def add(text: str) -> Command:
        return ["set-option", "-paF", "@tamq_fed", text + BETWEEN_CALLS]

    def keep(text: str, *more: Command) -> str:
        return script(add(text), *more, ["run-shell", "-b", "#{@tamq_poke}"])

    # Other keys may be a secret. That there were some is all that the watcher learns.
    is_enter = f"#{{m/ri:^({ENTER_KEYS}|[\r\n])({BETWEEN_KEYS})+$,{keys}}}"
    edited = _if(_all("#{@tamq_seen}", _not(is_enter)), script(add(_SOME_KEY)))
    entered = script(edited, _if(has_enter, script(_if(_IN_SIGHT, keep("Enter")), _FORGET)))
    fed = _if(has_address, keep(keys, _set("@tamq_seen", _not(has_enter))), entered)
    return script(_if(_all("#{!=:#{hook_flag_N},1}", _TAKES_LINES), script(fed)))


def _rewire_if(test: str) -> str:
    """Reloading tmux.conf may replace a binding or a hook of ours. The new one then becomes the usual one."""
    is_ours = f"#{{m:*{_MARK}*,#{{hook_argument_1}}#{{hook_argument_2}}}}"
    return script(_if(_all(test, _not(is_ours)), script(["run-shell", "#{@tamq_rewire}"])))


def _hooks() -> dict[str, str]:
    names_our_key = "#{m/r:^(Enter|C-m|:)$,#{hook_argument_0}}"
    return {
        "after-send-keys": _after_send_keys(),
        "after-bind-key": _rewire_if(names_our_key),
        "after-unbind-key": _rewire_if(_any(names_our_key, "#{hook_flag_a}")),
        "after-set-hook": _rewire_if("#{m/r:^after-(send-keys|(un)?bind-key)$,#{hook_argument_0}}"),
    }


def install(tmux: Tmux, rewire: str = "") -> None:
    """Safe to repeat. `rewire` is the shell command that calls this again."""
    commands: list[Command] = [["set-option", "-g", "@tamq_rewire", rewire]] if rewire else []
    bound = bindings(tmux, "root")
    for key, build in (("Enter", _enter), (":", _colon)):
        users = bound.get(key, "")
        users = tmux.option(_SAVED[key]) if _MARK in users else users
        usual = _as_script(users) or f"send-keys -N 1 {key}"  # the -N tells our hook that no script sent it
        commands += [["set-option", "-g", _SAVED[key], users], ["bind-key", "-T", "root", key, build(usual)]]
    tmux.source([*commands, *(["set-hook", "-g", f"{name}[{_SLOT}]", body] for name, body in _hooks().items())])


def remove(tmux: Tmux) -> None:
    """Leave keys and hooks as the user had them."""
    lines = [script(["set-hook", "-gu", f"{name}[{_SLOT}]"]) for name in _hooks()]
    for key, line in bindings(tmux, "root").items():
        if key in _SAVED and _MARK in line:
            lines.append(tmux.option(_SAVED[key]) or script(["unbind-key", "-T", "root", key]))
    lines += [script(["set-option", "-gu", name]) for name in (*_SAVED.values(), "@tamq_rewire")]
    tmux.run(["source-file", "-"], stdin=os.fsencode("\n".join(lines) + "\n"))


def bindings(tmux: Tmux, table: str) -> dict[str, str]:
    """For each bound key, the line that binds it."""
    found = map(_BINDING.match, tmux.read(["list-keys"]).split("\n"))
    return {re.sub(r"^\\(?=.)", "", match["key"]): match[0] for match in found if match and match["table"] == table}


_BINDING = re.compile(r"bind-key +(?:-r +)?-T (?P<table>\S+) +(?P<key>\S+) +(?P<command>.*)")


def _as_script(line: str) -> str:
    """The commands in a line of list-keys, which puts a backslash before each semicolon between them."""
    match = _BINDING.match(line)
    tokens = r""""(?:\\.|[^"\\])*"|'[^']*'|(?<= )\\(;)(?= )|\\."""
    return re.sub(tokens, lambda token: token[1] or token[0], match["command"]) if match else ""
