"""What a program's name, or a command line, says about it."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

_SHELL = re.compile(r"(?:r?ba|da|a|z|fi|o?k|mk|t?c|ya|po|o|elvi|xon|pw)?sh(?:[-\d.]*|-static)|nu|ion")
_INTERPRETER = re.compile(r"(?:[Pp]ython|pypy|node|nodejs|deno|bun|perl|ruby|php|lua|luajit|tclsh|julia|guile)[\d.]*")
# These pass their input on to a shell, here or somewhere else.
_RELAYS = frozenset(
    "ssh slogin autossh sshpass mosh mosh-client et telnet rsh rlogin nc ncat netcat socat tsh gcloud aws vagrant adb "
    "docker podman nerdctl kubectl oc lxc incus machinectl distrobox toolbox nsenter chroot busybox "
    "su sudo doas runuser login script asciinema expect tmux screen zellij minicom picocom cu".split()
)
# These run each line of their input.
_CONSOLES = frozenset(
    "psql mysql mariadb sqlite3 duckdb mongosh redis-cli sftp ftp lftp ed ex bc dc gdb lldb dlv jdb pdb ipdb pudb "
    "rdbg byebug code asyncio IPython ipython ipython3 bpython ptpython irb pry ghci R iex erl jshell scala clj "
    "sbcl racket ocaml utop octave-cli ts-node".split()
)
# These fill the screen, some of them without the alternate one.
PAGERS = frozenset("less more most pg man info view vi vim nvim nano pico emacs top htop watch fzf".split())
# These show text that somebody else wrote.
_VIEWERS = PAGERS | frozenset(
    "cat bat batcat tac nl head tail grep egrep fgrep zgrep rg ag ack diff sdiff colordiff delta comm git hg svn jj gh "
    "glab sed awk gawk cut sort uniq tr fold fmt pr column paste rev expand strings zcat bzcat xzcat zstdcat base64 "
    "iconv jq yq glow mdcat pygmentize curl wget find xargs journalctl dmesg history fc pbpaste xclip wl-paste".split()
)
# These print nothing that could be a message.
_QUIET = frozenset(
    "cd pushd popd pwd ls clear reset sleep true false : test [ [[ export set unset read wait exit touch mkdir rm cp "
    "mv mkfifo chmod date wc for done fi esac end }".split()
)
_QUIET_IN_GIT = frozenset("add checkout clone fetch init merge pull push rebase reset restore status switch".split())
_PREFIXES = frozenset(
    "if then else elif while until do time sudo command builtin env exec ! { begin and or not".split()
)
_TAKES_VALUE = frozenset("-o +o -O +O -C -W -X -I -r --rcfile --init-file --init-command --require".split())
_TOKEN = r"""\|\||\|&?|&&|[;\n()]|&(?!>)|(?:\\.|'[^']*'?|"(?:\\.|[^"\\])*"?|[<>]&|&>|[^\s;&|()])+"""


class CommandLine(NamedTuple):
    shows_files: bool = False
    runs_worker: bool = False
    echoed: str = ""  # the arguments of its `echo` and `printf`


def name_of(argv: Sequence[str]) -> str:
    """A program's name as its user would say it: `python worker.py` is `worker.py`."""
    name = os.path.basename(argv[0]).lstrip("-") if argv else ""
    script = _script(argv) if is_shell(name) or _INTERPRETER.fullmatch(name) else ""
    return f"{name} {script}" if script.startswith("-") else os.path.basename(script) or name


def is_shell(name: str) -> bool:
    return bool(_SHELL.fullmatch(name))


def is_relay(name: str) -> bool:
    return name in _RELAYS


def is_viewer(name: str) -> bool:
    return name in _VIEWERS


def runs_its_input(name: str) -> bool:
    """Whether a program of this `name_of` is a shell, an interpreter with no script, a debugger or a way to one."""
    return is_shell(name) or bool(_INTERPRETER.fullmatch(name)) or name in _CONSOLES or name in _RELAYS


@lru_cache(maxsize=2)
def read_command_line(text: str) -> CommandLine:
    """The last program of each pipeline decides, since only its output reaches the pane."""
    text = re.sub(r"(?<=[$<=])\([^()]*\)|(?<=\w )\([^()]*\)", "", text)  # A substitution's output is not shown.
    pipelines: list[list[list[str]]] = [[[]]]
    for token in re.findall(_TOKEN, text, re.DOTALL):
        if token in ("|", "|&"):
            pipelines[-1].append([])
        elif token in ("||", "&&", ";", "\n", "&", "(", ")"):
            pipelines.append([[]])
        elif pipelines[-1][-1] or not (token in _PREFIXES or re.match(r"\w+=|-|\d*[<>]", token)):
            pipelines[-1][-1].append(token)
    found = CommandLine()
    for pipeline in pipelines:
        stages = [[os.path.basename(w[0].strip("\\'\"")), *w[1:]] for w in pipeline if w and w[0] != "tee"]
        if not stages or stages[-1][0] in _QUIET or _is_quiet_git(stages[-1]):
            continue
        if stages[0][0] in ("echo", "printf", "print"):
            found = found._replace(echoed=" ".join([found.echoed, *stages[0][1:]]))
            stages[0][0] = ":"
        runs_worker = any(not (is_viewer(name) or name in _QUIET) for name, *_ in stages)
        found = CommandLine(found.shows_files or is_viewer(stages[-1][0]), found.runs_worker or runs_worker, found[2])
    return found


def _is_quiet_git(words: list[str]) -> bool:
    return words[0] == "git" and not _QUIET_IN_GIT.isdisjoint(words[1:2])


def _script(argv: Sequence[str]) -> str:
    """The script, the module or `-c` that a shell or an interpreter runs. Empty if it runs its input."""
    name, arguments = os.path.basename(argv[0]).lstrip("-"), iter(argv[1:])
    if is_shell(name):
        interactive, inline = r"-[a-zA-Z]*s[a-zA-Z]*", r"-[a-zA-Z]*c[a-zA-Z]*|--command.*"
    else:
        interactive = r"-[BEIOSbqsu]*i[a-zA-Z]*|-[wW]?d.*|-a|--interactive|inspect|repl"
        inline = r"-[a-zA-Z]*[ceE].*|-p|--eval.*"
    for argument in arguments:
        if argument in _TAKES_VALUE:
            next(arguments, None)
        elif re.fullmatch(rf"{interactive}|-|/dev/(stdin|tty)", argument, re.DOTALL):
            return ""
        elif argument.startswith("-m") and not is_shell(name):
            return argument[2:] or next(arguments, "")
        elif re.fullmatch(inline, argument, re.DOTALL):
            return "" if {"-i", "--interactive"} & set(arguments) and not is_shell(name) else "-c"
        elif not argument.startswith(("-", "+")) and argument != "run":
            return argument
    return ""
