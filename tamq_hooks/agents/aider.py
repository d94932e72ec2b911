"""aider. Its transcript is Markdown with no ids, times or escapes, shared by every aider in the repo."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from tamq_hooks.agents.common import drafts, errors, files, launch, teaching
from tamq_hooks.agents.common.agent import Agent, Composer, ComposerState, Kind, Record
from tamq_hooks.agents.common.ownership import letters, samples
from tamq_hooks.store.error_log import logged
from tamq_hooks.system import process as processes
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.vt.screen import Screen

_STARTED = "# aider chat started at "
_OWN_END = "  \n"  # aider ends its own lines so. A reply ends in an empty line.
_USAGE = re.compile(r"> Tokens: [\d.,]+k? sent")
_TOOL = re.compile(r"> (Applied edit to|Running) ")
_ERROR = re.compile(r"> litellm\.(\w+): (?:\w+: )?(.*)")
_REASONING = re.compile(r"(?s)\A.*</(think|thinking|reasoning|thinking-content-\w+)>\s*")
_PROMPT = re.compile(r"([a-z-]*(?: multi)?)>(?: |$)")


class History(files.Tail):
    def start(self, file: BinaryIO, size: int) -> int:
        """At this aider's own heading if it has just written one, otherwise at the end."""
        offset = file.seek(max(size - (1 << 20), 0))
        for heading in reversed(list(re.finditer(rf"(?m)^{_STARTED}([\d: -]{{19}})$".encode(), file.read()))):
            started = time.mktime(time.strptime(heading[1].decode(), "%Y-%m-%d %H:%M:%S"))
            return offset + heading.start() if self.since - 1 <= started <= time.time() else size
        return size


class Aider(Agent):
    name = "aider"
    not_interactive = "-m --message --msg -f --message-file --gui --browser --commit --apply --exit --list-models"
    records_ends = False  # After a reply or an error it may ask the model again.

    def prepare(self) -> None:
        self.history = History(self._setting("chat-history-file", ".aider.chat.history.md"), self.since)
        self.typed_log = self._setting("input-history-file", ".aider.input.history")
        self.block: list[str] = []  # These lines are of the prompt, notice or reply that is being read.
        self.inside = ""  # This names which of the three it is.
        self.clears = 0
        self.has_guide = teaching.is_in(self.process, "AIDER_READ") and "--read" not in launch.flags(self.arguments)
        read = launch.option(self.arguments, "--read") or self._configured("read") or []
        self.guide_files = tuple(map(str, read if isinstance(read, list) else [read]))
        self.was_asked = False  # The last input was a prompt for the model, and not a command such as `/run`.
        self.rivals: list[int] | None = None
        self.headings = 0 if self.since - processes.started(self.process.pid) < 2 else 1

    def _root(self) -> str:
        root = self.folder
        while root != os.path.dirname(root) and not os.path.exists(os.path.join(root, ".git")):
            root = os.path.dirname(root)
        return self.folder if root == os.path.dirname(root) else root

    def _configured(self, name: str) -> object:
        paths = (
            os.path.join(folder, ".aider.conf.yml") for folder in (self.folder, self._root(), self.home("HOME", ""))
        )
        return next(filter(None, (_settings_in(path).get(name) for path in paths)), None)

    def _setting(self, name: str, default: str) -> str:
        variable = "AIDER_" + name.upper().replace("-", "_")
        value = launch.option(self.arguments, f"--{name}") or processes.environment(self.process.pid).get(variable)
        path = str(value or self._configured(name) or os.path.join(self._root(), default))
        return os.path.realpath(os.path.join(self.folder, path))

    def records(self, look: Callable[[], Screen]) -> list[Record]:
        lines = [line.decode(errors="replace") for line in self.history.lines()]
        headings = sum(line.startswith(_STARTED) for line in lines)
        # Another aider may have come and gone while this pane was quiet.
        shared = bool(self.rivals) or (headings > 0 and self.headings + headings > 1)
        self.headings += headings
        if headings or self.rivals is None:  # Every aider writes a heading as it starts.
            others = (Aider(other, self.since) for other in launch.others(self.process, self.name))
            self.rivals = [other.process.pid for other in others if other.history.path == self.history.path]
        elif self.rivals:
            self.rivals = [pid for pid in self.rivals if processes.family(pid)]
            self.warning = None
        if self.rivals:
            self.warning = (
                "another aider writes to the same chat history, so nothing is sent from this one; "
                "end it, or give it its own --chat-history-file"
            )
        found = [record for line in lines for record in self._step(line)] + self._end_prompt()
        if not (shared or self.rivals):
            return found
        if not self.rivals:  # What is half read may be the other's.
            self.block, self.inside = [], ""
        replies, page = [record for record in found if record.kind is Kind.REPLY], ""
        with suppress(TmuxError, OSError):  # The pane may have closed.
            page = letters("".join(look().rows())) if replies else ""
        return [reply._replace(kind=Kind.UNTIED) for reply in replies if any(s in page for s in samples(reply))]

    def _record(self, kind: Kind, text: str = "") -> Record:
        return Record(kind, text, self.conversation_now())

    def conversation_now(self) -> str:
        return f"{self.process.pid}-{self.clears}"

    def _step(self, line: str) -> list[Record]:
        is_prompt = line.startswith("#### ") and line.endswith(_OWN_END)
        found = [] if is_prompt else self._end_prompt()
        if self.inside == "reply":
            if _USAGE.match(line) and self.block[-1] == "\n":
                reply = _REASONING.sub("", "".join(self.block)).strip()
                found += [self._record(Kind.REPLY, reply), self._record(Kind.TURN_END)]
            elif not (line.startswith("> Retrying in ") or (is_prompt and self.block[-2:] == ["\n", "\n"])):
                self.block.append(line)
                return found
            self.block, self.inside = [], ""  # A reply with no token count after it was cut off.
        if self.inside == "notice" or line.startswith(">"):
            starts_reply = self.inside == "" and self.block == ["\n"] and not line.endswith(_OWN_END)
            if not starts_reply:  # Only the first line of a notice is marked.
                if error := _ERROR.match(line):
                    found.append(self._record(Kind.FAILURE, errors.describe(error[1], error[2])))
                elif _TOOL.match(line) and self.was_asked:
                    found += [self._record(Kind.TOOL), self._record(Kind.TURN_END)]
                self.block, self.inside = [], "" if line.endswith(_OWN_END) else "notice"
                return found
        if is_prompt:
            self.block = [*self.block, line] if self.inside == "prompt" else [line]
            self.inside = "prompt"
        elif line == "\n" or line.startswith(_STARTED):
            self.block = [line]
        else:
            self.block, self.inside = [line], "reply"
        return found

    def _end_prompt(self) -> list[Record]:
        """A model can write `#### ` lines too, so a prompt counts only if the log of typed input has it."""
        if self.inside != "prompt":
            return []
        lines = [line[5:].removesuffix(_OWN_END) for line in self.block]
        self.block, self.inside = [], ""
        entry = "".join(f"+{line.rstrip()}\n" for line in lines)
        with suppress(FileNotFoundError), open(self.typed_log, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - len(entry.encode()) - (1 << 17), 0))
            typed = "".join(f"{line.rstrip()}\n" for line in file.read().decode(errors="replace").split("\n"))
            if f"\n{entry}" in typed:
                self.clears += lines[0].strip() in ("/clear", "/reset")
                self.was_asked = not lines[0].startswith(("/", "!"))
                return [self._record(Kind.PROMPT, "\n".join(lines))] if self.was_asked else []
        return []

    def composer(self, screen: Screen) -> Composer:
        rows = screen.rows()
        row = rows[screen.cursor_y]
        if not screen.cursor_visible or not row:
            return Composer(ComposerState.BUSY)
        prompt = _PROMPT.match(row)
        if not prompt:
            asks = re.search(r"\[(Yes|No)\]:", "".join(rows[max(screen.cursor_y - 1, 0) : screen.cursor_y + 1]))
            return Composer(ComposerState.DIALOG if asks else ComposerState.UNKNOWN)
        if "multi" in prompt[1]:
            return Composer(ComposerState.UNKNOWN)  # In multi-line mode Enter only starts a new line.
        # A program that it runs for `/run` can show the same prompt.
        if any(child.front_group != self.process.front_group for child in processes.family(self.process.pid)):
            return Composer(ComposerState.BUSY)
        prefix, top, end = prompt[1] + ">", screen.cursor_y, screen.cursor_y + 1
        while top and rows[top - 1].startswith(prefix):  # Every row of a draft repeats the prompt.
            top -= 1
        while end < len(rows) and rows[end].startswith(prefix):
            end += 1
        text = drafts.typed(screen, top, end, len(prefix) + 1)
        if text or end - top > 1 or screen.cursor_x != len(prefix) + 1:
            return Composer(ComposerState.DRAFT, text, scrolled=top == 0)
        return Composer(ComposerState.EMPTY)


def _settings_in(path: str) -> files.Json:
    if not os.path.exists(path):
        return {}
    import yaml  # This import takes 20 ms, so a pane pays for it only if there is a file to read.

    with (
        logged(f"reading {path} as a YAML mapping", OSError, ValueError, TypeError, yaml.YAMLError),
        open(path, "rb") as file,
    ):
        return dict(yaml.safe_load(file) or {})
    return {}


AGENT = Aider
