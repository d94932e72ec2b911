"""Records what each shell set-up draws in a real pane, for test_recorded_shells.py: python -m tests.vt.record_shells

No watcher runs, so a recording holds only what the shell and its commands printed. Names on the command line, like
`zsh-vi`, choose set-ups.
"""

import getpass
import json
import os
import re
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tamq_hooks.store.paths import bundled, shell_hooks
from tests.support.shells import SHELLS, WITH_BRACKETED_PASTE, WITH_HOOK, use_shell
from tests.support.world import World

FOLDER = Path(__file__).parent / "recorded"
KEY = "0" * 32
WIDE = "Grüße 日本語 🙂 " * 8 + "end"
DRAFT = "To:b: it's " + "wide " * 16 + "日本語 line"
PASTED = "To:b: first $(false)\nsecond"
SCRIPTS = {
    "blocks": r"printf 'To:b: one\nmore\n\nTo:b: two\nTo:b: three\nlast\n'",
    "cut": "printf 'To:b: no newline'",
    "wide": rf"printf '\033[32mTo:b:\033[0m {WIDE}\n\n'",
    "pager": r"printf 'To:b: before\n\n'; printf 'first\nTo:b: only shown\n\nmore\n' | less",
    "job": r"read x <go; printf '\nTo:b: late\nmore\n\n'; exec sleep 600",
}
_QUIET_SECONDS = 0.4  # This is shorter than the second between two redraws of zsh-clock.


def path_of(setup, hooked):
    return FOLDER / f"{setup}{'' if hooked else '.no-hook'}.json"


def load(setup, hooked):
    """What the pane printed in each scene, in order."""
    return {scene: text.encode() for scene, text in json.loads(path_of(setup, hooked).read_text()).items()}


class Recorder:
    def __init__(self, world, setup, hooked):
        self.world, self.log, self.scenes, self._taken = world, world.root / "log", {}, 0
        use_shell(world, setup)
        for name, text in SCRIPTS.items():
            world.write(name, text)
        os.mkfifo(world.home / "go")
        self.log.touch()
        world.tmux("new-session", "-d", "-x", "80", "-y", "24", "sleep 600")
        if hooked:
            world.write(f".local/state/tamq/run/keys/{world.tmux('display', '-p', '#{pid}')}.0", f"{KEY}\n")
        shell, home = world.env["SHELL"], str(world.home)
        argv = ["/bin/sh", bundled("scripts/pane.sh"), home, "", shell, "", shell_hooks()] if hooked else ["env", shell]
        world.tmux("respawn-pane", "-k", "-c", home, *argv, ";", "pipe-pane", f"cat >{self.log}")

    def keys(self, *keys):
        self.world.tmux("send-keys", *keys)

    def type(self, text):
        """A few keys at a time, so that the editor draws the line as it grows."""
        for start in range(0, len(text), 12):
            self.keys("-l", "--", text[start : start + 12])
            time.sleep(0.03)

    def wait(self, pattern):
        """Until the scene's output matches, and the pane has come to rest."""

        def is_at_rest():
            before = self.log.read_bytes()
            time.sleep(_QUIET_SECONDS)
            return before == self.log.read_bytes() and re.search(pattern, before[self._taken :].decode(), re.DOTALL)

        self.world.until(is_at_rest)

    def cut(self, scene, pattern=r"\$ "):
        self.wait(pattern)
        data = self.log.read_bytes()
        self.scenes[scene], self._taken = self._anonymous(data[self._taken :].decode()), len(data)

    def _anonymous(self, text):
        text = re.sub(r"(?<=\x1b\]7;)[^\a\x1b]*", "file://host/home", text)
        text = re.sub(rf"(?<={KEY};)\d+\.\d+", "100.1", text)
        for private in (self.world.root.name, socket.gethostname(), getpass.getuser(), str(FOLDER.parents[2])):
            assert not re.search(rf"(?<!\w){re.escape(private)}(?!\w)", text), f"{private} is in {text!r}"
        return text


def play(pane, has_hook, has_paste):
    pane.cut("start")
    for script, last_word in (("blocks", "last"), ("cut", "newline"), ("wide", "end")):
        pane.keys(f"sh {script}", "Enter")
        pane.cut(script, rf"{last_word}.*\$ ")
    pane.keys("sh pager", "Enter")
    pane.wait(r"\(END\)")
    pane.keys("q")
    pane.cut("pager", r"\(END\).*\$ ")
    pane.keys("echo To:b: argument >/dev/null", "Enter")
    pane.cut("argument", r"\n.*\$ ")
    pane.type(DRAFT[:-1] + "X")
    pane.wait("X")
    pane.keys("BSpace", DRAFT[-1])
    pane.cut("draft", "X.*e")
    if has_hook:
        pane.keys("Enter")
        pane.cut("entered", ";line;")
        pane.keys("Up")
        pane.wait("wide")
        pane.keys("Enter")
        pane.cut("recalled", ";line;")
    else:
        pane.keys("C-u")
        pane.cut("erased", ".")
    if has_hook and has_paste:
        pane.world.tmux("set-buffer", PASTED, ";", "paste-buffer", "-p")
        pane.wait("second")
        pane.keys("Enter")
        pane.cut("pasted", ";line;")
    pane.keys("sh job &", "Enter")
    pane.cut("job started", r"\n.*\$ ")
    (pane.world.home / "go").write_text("\n")
    pane.cut("job", "more")


def record(setup, hooked):
    with World(repos=()) as world:
        pane = Recorder(world, setup, hooked)
        play(pane, hooked and setup in WITH_HOOK, setup in WITH_BRACKETED_PASTE)
    path_of(setup, hooked).write_text(json.dumps(pane.scenes, indent=0, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with ThreadPoolExecutor(7) as pool:
        jobs = [pool.submit(record, setup, hooked) for setup in sys.argv[1:] or SHELLS for hooked in (True, False)]
    for job in jobs:
        job.result()
