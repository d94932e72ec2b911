"""Calls tmux. Arguments go as a list, and text that users wrote goes through a buffer or an option."""

import os
import re
import subprocess
from collections.abc import Sequence

from tamq_hooks.errors import TamqError
from tamq_hooks.system import spawn

OLDEST = (3, 2)
INSTALL_HINT = "install tmux 3.2 or later (`apt install tmux`, `dnf install tmux` or `brew install tmux`)"

Command = Sequence[str]


class TmuxError(TamqError):
    pass


class Tmux:
    """One server: the one at `socket`, or else the one that plain `tmux` would use."""

    def __init__(self, socket: str = "", program: str = "") -> None:
        self.socket = socket
        self.program = program or _find_tmux()
        self.keep_fds: tuple[int, ...] = ()  # Each tmux client inherits these descriptors.

    def executable(self) -> str:
        if not self.program:
            raise TmuxError(f"tmux is not on the PATH; {INSTALL_HINT}")
        return os.path.abspath(self.program)

    def argv(self, *commands: Command) -> list[str]:
        # tmux takes a final semicolon for the end of the command.
        words = [word for command in commands for word in (";", *(re.sub(r";\Z", r"\\;", arg) for arg in command))]
        return [self.executable(), *(["-S", self.socket] if self.socket else []), *words[1:]]

    def run(self, *commands: Command, stdin: bytes = b"") -> str:
        """Run the commands as one request: no pane's output and no key comes between them."""
        program, *arguments = self.argv(*commands)
        try:
            # Without -u, tmux prints _ for all that is not ASCII unless the locale says UTF-8.
            done = spawn.run([program, "-u", *arguments], stdin, self.keep_fds)
        except subprocess.TimeoutExpired:
            raise TmuxError(f"tmux did not answer within {spawn.TIMEOUT} s; see whether its server hangs") from None
        if done.returncode:
            raise TmuxError(f"tmux failed: {done.stderr.decode(errors='replace').strip() or done.returncode}")
        return done.stdout.decode(errors="replace")

    def ask(self, *commands: Command, stdin: bytes = b"") -> str:
        """Run commands that print. A client whose server is shutting down runs none, and exits as if it had."""
        if not (answer := self.run(*commands, stdin=stdin)):
            raise TmuxError("the tmux server is shutting down; try again")
        return answer

    def source(self, commands: Sequence[Command]) -> str:
        """Like `run`, for more than fits in one request's 16 KB. The server must be running."""
        return self.run(["source-file", "-"], stdin=os.fsencode("".join(f"{script(c)}\n" for c in commands)))

    def show(self, text: str, target: str = "") -> str:
        """Expand a format."""
        return self.ask(["display-message", "-p", *(["-t", target] if target else []), text]).removesuffix("\n")

    def read(self, *commands: Command) -> str:
        """Like `run`, for text that is to be given back to tmux: a binding or an option's value."""
        version, _, printed = self.ask(["display-message", "-p", "#{version}"], *commands).partition("\n")
        return as_stored(printed, version_number(version)).removesuffix("\n")

    def option(self, name: str) -> str:
        """A global option's value, or "" if it is not set."""
        return self.read(["show-options", "-gqv", name])

    def server_pid(self) -> int:
        return int(self.show("#{pid}"))

    def socket_path(self) -> str:
        return self.show("#{socket_path}")

    def server_version(self) -> str | None:
        """The running server's version, or None if none runs."""
        try:
            return self.show("#{version}")
        except TmuxError:
            return None

    def kill_server(self) -> None:
        self.run(["kill-server"])

    def version(self) -> str:
        """Raises TmuxError if tmux is missing or too old."""
        name = self.run(["-V"]).strip()
        if version_number(name) < OLDEST:
            raise TmuxError(f"{name} is too old; {INSTALL_HINT}")
        return name


def _find_tmux() -> str:
    from shutil import which  # A watcher is told where tmux is, and is spared this import.

    return which("tmux") or ""


def version_number(name: str) -> tuple[int, int]:
    """A build from master has no number, and counts as the newest."""
    match = re.search(r"(\d+)\.(\d+)", name)
    return (int(match[1]), int(match[2])) if match else (99, 0)


def as_stored(printed: str, version: tuple[int, int]) -> str:
    """Text as tmux holds it, from the way tmux printed it. 3.4 puts a backslash before `$name`."""
    return re.sub(r"\\(?=\$[A-Za-z_{])", "", printed) if version == (3, 4) else printed


def script(*commands: Command) -> str:
    """Commands in tmux's own language, for `if-shell`, `bind-key` and hooks."""
    return " ; ".join(" ".join(map(quoted, command)) for command in commands)


def quoted(word: str) -> str:
    if re.fullmatch(r"[\w@:.,/=+-]+", word, re.ASCII):
        return word
    return '"' + re.sub(r'([\\"$~])', r"\\\1", word).replace("\n", "\\n") + '"'


def literal(text: str) -> str:
    """Text for an argument in which tmux expands formats."""
    # tmux leaves a run of # alone if [ follows it.
    return re.sub(r"#+(?![#\[])", lambda run: run[0] * 2, text)
