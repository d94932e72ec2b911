"""Shells as people set them up. Each prompt holds a `$`."""

import glob
import re
import shlex
import shutil
import sys

from tests.support.world import program

SUGGESTIONS = next(iter(glob.glob("/*/share/zsh-autosuggestions/*.zsh") + glob.glob("/*/*/share/zsh-autos*/*.zsh")), "")
ZSH = "HISTFILE=~/.history SAVEHIST=9 HISTSIZE=9\nbindkey -e\nPROMPT='$ '\n"
FISH = "set fish_greeting\nfunction fish_prompt; echo -n '$ '; end\n"
FANCY_FISH = "function fish_prompt; set_color blue; echo top; set_color normal; echo -n '$ '; end\n"
FANCY_FISH += "function fish_right_prompt; echo right; end\n"

SHELLS = {
    "bash": "PS1='$ '\n",
    "bash-fancy": r"PS1='\[\e[32m\]top \W\[\e[0m\]\n$ '" + "\n",
    "bash-unmarked": "PS1='$ '\nbind 'set enable-bracketed-paste off'\n",  # as before version 5.1
    "bash-vi": "PS1='$ '\nset -o vi\n",
    "zsh": ZSH,
    "zsh-fancy": ZSH + f"PROMPT=$'%F{{blue}}top%f\\n$ '\nRPROMPT=right\nsource '{SUGGESTIONS}'\n",
    "zsh-arrow": ZSH + "PROMPT='➜  %c git:(main) $ '\n",  # looks like a prompt with input after it
    "zsh-vi": ZSH + "bindkey -v\n",
    "zsh-clock": ZSH + "RPROMPT='[%*]' TMOUT=1\nTRAPALRM() { zle reset-prompt }\n",
    "fish": FISH,
    "fish-fancy": FISH + FANCY_FISH,
    "fish-vi": FISH + "fish_vi_key_bindings\n",
    "dash": "PS1='$ '\n",
    "dash-fancy": "PS1='top\n$ '\n",
}
WITH_HOOK = [name for name in SHELLS if not name.startswith("dash")]
WITH_BRACKETED_PASTE = [name for name in WITH_HOOK if name != "bash-unmarked"]
READLINE = shlex.join([sys.executable, "-c", "import readline\nprint('ready')\nwhile True: print(input('> '), '\\n')"])
ECHOING_PROGRAMS = {
    "no prompt": program("reader", "", "LINE\n"),
    "prompt": program("reader", "in> ", "LINE\n"),
    "readline": READLINE,
}
START_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish", "dash": ".dashrc"}


def use_shell(world, name, more=""):
    shell = name.partition("-")[0]
    world.env["ENV"] = str(world.write(START_FILES[shell], SHELLS[name] + more))
    world.env["SHELL"] = shutil.which(shell)
    (world.home / ".local/share/fish/generated_completions").mkdir(parents=True)  # or fish sets about making them


def finish(world, repo="a"):
    """Return once the shell has run all it was given, and the watcher has read all that it printed."""
    count = world.bodies().count("end")
    world.shell(repo, r"printf '\nT%s: end\n\n' o:b")
    world.until(lambda: world.bodies().count("end") > count)
    wait_prompt(world, repo)
    return [(message["origin"], message["body"]) for message in world.history() if message["body"] != "end"]


def print_file(world, data, repo="a"):
    """Have a worker in the repo's shell print this."""
    (world.repos[repo] / "out").write_bytes(data if isinstance(data, bytes) else data.encode())
    world.shell(repo, "dd status=none if=out")


def nothing_ran(world):
    return not list(world.root.rglob("ran")) and not re.search("not found|Unknown command", world.screen("a"))


def wait_prompt(world, repo="a"):
    world.until(lambda: re.search(r"\$ *(right|\[[\d:]+\])?$", cursor_row(world, repo)))


def cursor_row(world, repo="a"):
    pane = world.pane(repo)
    shown = world.tmux("display", "-pt", pane, "#{cursor_y}", ";", "capture-pane", "-pt", pane)
    y, *rows = shown.split("\n")
    return rows[int(y)]


def rows_of_terminal(world):
    return int(world.run("stty", "-F", world.show("a", "#{pane_tty}"), "size").stdout.split()[0])
