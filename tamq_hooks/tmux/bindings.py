"""The key bindings and hooks through which a watcher learns of input. pipe-pane carries only output.

At the prompt of a shell with the hook they start no process and wait for nothing. Each runs a command that it finds
in an option of the pane, so they do nothing in other panes and hold no path of their own.
"""

import os
import re
import string

from tamq_hooks.tmux.client import Command, Tmux, script, version_number
from tamq_hooks.tmux.options import PREFIX, GlobalOption, PaneOption

BETWEEN_KEYS, BETWEEN_CALLS = "␟", "␞"
ENTER_KEYS, CANCEL_KEYS = "Enter|KPEnter|C-m|C-j", "C-c|C-u"
NOT_AT_HOOKED_PROMPT = b"\x1b[?1005l"

_MARK = PREFIX  # This is in every binding and hook of ours.
_SLOT = 7411  # A fixed index in a hook's array neither wipes other entries nor repeats ours.
_SAVED = {"Enter": GlobalOption.SAVED_ENTER, ":": GlobalOption.SAVED_COLON}
_OTHER_ENTERS = ("C-j", "KPEnter")  # If the user has bound one of these, it does something else, and is left alone.
_TABLE = "tamq-held"
_EDITING_KEYS = ("Space", "BSpace", "Left", "Home", "C-a", "C-c", "C-u", "C-w")
_MOST_KEYS = 32  # arguments of one send-keys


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


# The hook turns this mode of the terminal on while its shell prompts. It means nothing unless the mouse is in use.
_AT_HOOKED_PROMPT = "#{mouse_utf8_flag}"
# An agent's input is read from its transcript, and a full-screen program's or a viewer's is not read at all.
_IS_VIEWER, _IS_PROGRAM = (
    f"#{{==:{PaneOption.HINT.ref},{kind} #{{pane_current_command}}}}" for kind in ("viewer", "program")
)
_TAKES_LINES = _all(
    PaneOption.ENTER.ref, _not(_any(PaneOption.AGENT.ref, "#{alternate_on}", "#{pane_in_mode}", _IS_VIEWER))
)
_ADDRESS_ON_SCREEN = """#{C/ri:(^|[^[:alnum:]'"])(to:[^ ][^:]*:|to: +[^ :]+:( |$)|cmd:)}"""
_NOTE_COLON = script(_if(_not(PaneOption.TYPED.ref), script(_set(PaneOption.TYPED, "1"))))
# Changing an option redraws every client, so one that is not set is left alone.
_LINE_STATE = (PaneOption.TYPED, PaneOption.FEEDING)
_FORGET = script(_if(_any(*(option.ref for option in _LINE_STATE)), script(*_unset(*_LINE_STATE))))


def _mark(name: str) -> Command:
    """Puts a mark into the pane's output, right after a key's echo. It gives up waiting if output is stopped."""
    write = rf"printf '\033Ptamq;{name}\033\134' >#{{pane_tty}}"
    return [
        "run-shell",
        f"exec >&- 2>&-; trap 'exit 0' TERM; {write} & p=$!; (sleep 0.2; kill $$) & wait $p; kill $!; :",
    ]


def _colon(usual: str) -> str:
    """Notes that a colon was really typed. Where a hook would catch the line anyway, only an address counts."""
    may_be_address = _if(_any(_not(_IS_PROGRAM), _ADDRESS_ON_SCREEN), _NOTE_COLON)
    noted = _if(_AT_HOOKED_PROMPT, _NOTE_COLON, script(_mark("typed"), may_be_address))
    return f"{usual} ; {script(_if(_TAKES_LINES, script(noted)))}"


def _enter(usual: str) -> str:
    """Away from a hooked prompt, a line that may start with an address gets its Enter only if the watcher says so."""
    passed = f"{usual} ; {_FORGET}"
    # From 3.4 a paste reaches no binding, so its echo is all that tells of it.
    wait = _if(_all(_not(_IS_PROGRAM), "#{!=:#{m/r:^3\\.[23]([^0-9]|$),#{version}},1}"), "run-shell -d 0.01")
    unhooked = script(wait, _if(_any(PaneOption.TYPED.ref, _ADDRESS_ON_SCREEN), _ask("enter", passed), passed))
    unwatched = _if(
        _all(_not("#{pane_pipe}"), _ADDRESS_ON_SCREEN), _tell("this pane is not watched, so it sends nothing")
    )
    # A synchronized neighbour has the same line and may have no hook. A paste reaches this pane only.
    alone = f"{script(['set-buffer', '-b', 'tamq', chr(10)], ['paste-buffer', '-db', 'tamq'])} ; {_FORGET}"
    is_shared = _all("#{pane_synchronized}", PaneOption.TYPED.ref, _ADDRESS_ON_SCREEN)
    hooked = script(_if(is_shared, alone, passed), unwatched)
    # tmux parses a branch each time that it takes it, so the commonest case gets the shortest.
    is_ordinary = _all(_AT_HOOKED_PROMPT, "#{pane_pipe}", _not(_any(*(option.ref for option in _LINE_STATE))))
    return script(_if(_all(_not(is_ordinary), _TAKES_LINES), script(_if(_AT_HOOKED_PROMPT, hooked, unhooked)), usual))


def _ask(request: str, passed: str) -> str:
    held = f"switch-client -T {_TABLE} ; {_tell('Enter is held. C-y sends the line, and C-r gives it to the shell')}"
    withheld = _if(PaneOption.DEALT.ref, f"{script(*_unset(PaneOption.DEALT))} ; {_FORGET}", held)
    return script(["if-shell", f"{PaneOption.ENTER.ref} {request} {PaneOption.TYPED.ref}", passed, script(withheld)])


def _tell(text: str) -> str:
    return script(["display-message", "-d", "3000", f"tamq: {text}"])


def _after_send_keys() -> str:
    """Keeps a fed line that starts with an address, for the watcher to fetch. Other keys may be a secret."""
    keys = "".join(f"#{{hook_argument_{n}}}{BETWEEN_KEYS}" for n in range(_MOST_KEYS))
    has_address = f"#{{m/ri:(^|{BETWEEN_KEYS}|[[:cntrl:]]) *(to|cmd):,{keys}}}"
    has_enter = f"#{{m/ri:(^|{BETWEEN_KEYS})({ENTER_KEYS}){BETWEEN_KEYS}|[\r\n],{keys}}}"
    has_coded_enter = "#{m/r:^(0x)?0?d$,#{hook_argument_0}}"
    has_cancel = f"#{{m/ri:(^|{BETWEEN_KEYS})({CANCEL_KEYS}){BETWEEN_KEYS},{keys}}}"

    def keep(text: str, goes_on: str) -> str:
        add = ["set-option", "-paF", PaneOption.FED, text + BETWEEN_CALLS]
        return script(add, _set(PaneOption.FEEDING, goes_on), ["run-shell", "-b", PaneOption.POKE.ref])

    # A control client, such as iTerm2, sends each key in a call of its own.
    lone_colon = _if("#{m/r:^(:|3a|0x3a)$,#{hook_argument_0}}", script(_mark("typed")))
    more = _if(
        PaneOption.FEEDING.ref,
        script(_if(has_cancel, keep("C-u", "0"), keep(keys, _not(has_enter)))),
        script(lone_colon),
    )
    unhooked = _if(has_address, keep(keys, _not(has_enter)), script(more))
    has_colon = _if(f"#{{m/r::|3a,{keys}}}", _NOTE_COLON)
    entered = _if(_all(PaneOption.TYPED.ref, _not(_AT_HOOKED_PROMPT)), script(_mark("entered")))
    is_entered = _any(has_enter, _all(_any("#{hook_flag_H}", "#{m:0x*,#{hook_argument_0}}"), has_coded_enter))
    line = _if(is_entered, f"{script(entered)} ; {_FORGET}", script(has_colon))
    return script(
        _if(_all("#{!=:#{hook_flag_N},1}", _TAKES_LINES), script(_if(_not(_AT_HOOKED_PROMPT), script(unhooked)), line))
    )


def _rewire_if(test: str) -> str:
    """Reloading tmux.conf may replace a binding or a hook of ours. The new one then becomes the usual one."""
    is_ours = f"#{{m:*{_MARK}*,#{{hook_argument_1}}#{{hook_argument_2}}}}"
    return script(_if(_all(test, _not(is_ours)), script(["run-shell", GlobalOption.REWIRE.ref])))


def _hooks() -> dict[str, str]:
    names_our_key = "#{m/r:^(Enter|C-m|:)$,#{hook_argument_0}}"
    return {
        "after-send-keys": _after_send_keys(),
        "after-bind-key": _rewire_if(names_our_key),
        "after-unbind-key": _rewire_if(_any(names_our_key, "#{hook_flag_a}")),
        "after-set-hook": _rewire_if("#{m/r:^after-(send-keys|(un)?bind-key)$,#{hook_argument_0}}"),
    }


def install(tmux: Tmux, rewire: str = "") -> None:
    """Installing can be repeated. `rewire` is the shell command that calls this again."""
    commands: list[Command] = [["set-option", "-g", GlobalOption.REWIRE, rewire]] if rewire else []
    bound = bindings(tmux, "root")
    # -N tells our hook that the key comes from no script.
    usual = {key: f"send-keys -N 1 {key}" for key in (*_SAVED, *_OTHER_ENTERS)}
    for key, saved in _SAVED.items():
        users = tmux.option(saved) if _MARK in bound.get(key, "") else bound.get(key, "")
        usual[key] = _as_script(users) or usual[key]
        commands.append(["set-option", "-g", saved, users])
    ours = [key for key in usual if key in _SAVED or _MARK in bound.get(key, _MARK)]
    for key in ours:
        action = _colon(usual[key]) if key == ":" else _enter(usual[key])
        commands += [["bind-key", "-T", table, key, action] for table in ("root", _TABLE)]
    held = {
        "C-y": _ask("send", _FORGET),
        "C-r": f"{script(_mark('entered'))} ; {usual['Enter']} ; {_FORGET}",
        "Any": "send-keys",
    }
    if version_number(tmux.show("#{version}")) < (3, 3):  # There, `Any` cannot pass its key on.
        keys = {*string.ascii_letters, *string.digits, *string.punctuation, *_EDITING_KEYS} - set(usual)
        held |= {key: script(["send-keys", "-N", "1", "--", key]) for key in keys}
    commands += [["bind-key", "-T", _TABLE, "--", key, action] for key, action in held.items()]
    tmux.source([*commands, *(["set-hook", "-g", f"{name}[{_SLOT}]", body] for name, body in _hooks().items())])


def remove(tmux: Tmux) -> None:
    """Leave keys and hooks as the user had them."""
    lines = [script(["set-hook", "-gu", f"{name}[{_SLOT}]"]) for name in _hooks()]
    for key, line in bindings(tmux, "root").items():
        if key in (*_SAVED, *_OTHER_ENTERS) and _MARK in line:
            lines.append((key in _SAVED and tmux.option(_SAVED[key])) or script(["unbind-key", "-T", "root", key]))
    lines += [script(["unbind-key", "-aq", "-T", _TABLE])] if bindings(tmux, _TABLE) else []
    lines += [script(["set-option", "-gu", name]) for name in (*_SAVED.values(), GlobalOption.REWIRE)]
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
