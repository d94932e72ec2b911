"""OpenAI's Codex CLI. One daemon writes every pane's rollouts, so they are matched by folder and screen."""

import json
import os
import re
import time

from tamq_hooks.agents.base import Agent, Composer, Kind, Record, Showing
from tamq_hooks.agents.common import drafts, files, launch
from tamq_hooks.agents.common.ownership import Entry, SharedFolderAgent
from tamq_hooks.terminal.screen import Screen

_KINDS = {"UserMessage": Kind.PROMPT, "AgentMessage": Kind.REPLY}


class Codex(SharedFolderAgent):
    name = "codex"
    not_interactive = frozenset(
        {"exec", "e", "review", "login", "logout", "mcp", "mcp-server", "app-server", "apply", "queue", "sandbox"}
    )
    submit_key = b"\t"  # unlike Enter, it answers no dialog and cuts no reply short
    settle = 0.01
    placeholder = r"\[Pasted Content \d+ chars\]( #\d+)?"

    def prepare(self) -> None:
        super().prepare()
        self.root = self.home("CODEX_HOME", ".codex")
        self.folder = os.path.realpath(os.path.join(self.folder, launch.option(self.arguments, "-C", "--cd")))
        self.listed = self.since  # when the open threads were last listed
        self.unwritten: dict[str, float] = {}  # open threads with no rollout yet, and since when
        self.tails: dict[str, files.Tail | None] = {}  # None: a sub-agent's, or another folder's

    def is_rival(self, other: Agent) -> bool:
        return self.runs_as(other.process) and other.folder == self.folder

    def entries(self) -> list[Entry]:
        # Only open threads have a lock, which spares a search through every rollout there has ever been.
        now = time.time()
        locks = files.names(os.path.join(self.root, "thread-writer-locks"))
        threads = {name.removesuffix(".lock") for name in locks if not name.startswith(".")}
        self.unwritten |= dict.fromkeys(threads - self.tails.keys() - self.unwritten.keys(), self.listed)
        self.listed = now
        for thread in list(self.unwritten):
            self._open(thread)
        found = [entry for thread, tail in self.tails.items() if tail for entry in self._follow(thread, tail)]
        self.tails = {thread: tail for thread, tail in self.tails.items() if thread in threads}
        self.unwritten = {thread: since for thread, since in self.unwritten.items() if thread in threads}
        return found

    def _open(self, thread: str) -> None:
        born = int(thread[:13].replace("-", ""), 16) / 1000  # a UUIDv7 starts with its time
        for shift in (-86400, 0, 86400):  # the folder is named in Codex's time zone
            day = os.path.join(self.root, "sessions", time.strftime("%Y/%m/%d", time.gmtime(born + shift)))
            for name in files.names(day):
                if name.endswith(f"{thread}.jsonl"):
                    with open(os.path.join(day, name), "rb") as file:
                        first = file.readline()
                    if first.endswith(b"\n"):
                        since, self.tails[thread] = self.unwritten.pop(thread), None
                        if self._is_conversation_here(json.loads(first)["payload"]):
                            self.tails[thread] = files.Tail(file.name, since)
                    return

    def _is_conversation_here(self, header: files.Json) -> bool:
        started_by = (header["originator"], header.get("thread_source"))
        return started_by == ("codex-tui", "user") and os.path.realpath(header["cwd"]) == self.folder

    def _follow(self, thread: str, tail: files.Tail) -> list[Entry]:
        found = []
        for line in tail.lines():
            try:
                record = json.loads(line)
                item = record["payload"].get("item", {}) if record["type"] == "event_msg" else {}
                if item.get("type") in _KINDS and (when := files.time_of(record)) >= tail.since:
                    text = "".join(files.texts(item["content"]))
                    found.append(Entry(thread, when, Record(_KINDS[item["type"]], text)))
            except files.SURPRISES as error:
                self.cannot_read(error)
        return found

    def escape(self, text: str) -> str:
        """`$name` attaches the skill of that name, even after a backslash. Other dollar signs are left alone."""
        if "$" not in text:
            return text
        homes = [self.root, f"{self.home('HOME', '')}/.agents", f"{self.folder}/.agents", f"{self.folder}/.codex"]
        folders = [*(f"{home}/skills" for home in homes), f"{self.root}/skills/.system"]
        skills = [re.escape(name) for folder in filter(os.path.isdir, folders) for name in files.names(folder)]
        link = r"[^]\s]+\]\("
        return re.sub(rf"\$(?={'|'.join([link, *skills])})", r"$\\", text)

    def composer(self, screen: Screen) -> Composer:
        rows = screen.rows()
        if not screen.cursor_visible:
            chosen = any(re.match(r" *› (\d+\.|○)", row) for row in rows)
            return Composer(Showing.DIALOG if chosen or "Action Required" in screen.title else Showing.UNKNOWN)
        top = drafts.row_above(rows, screen.cursor_y, "[›!]( |$)")
        if top is None:
            return Composer(Showing.UNKNOWN)
        # Rules frame the composer, or shaded empty rows where the terminal has told Codex its colours.
        ruled = drafts.RULE.fullmatch(rows[top - 1])
        below = range(screen.cursor_y + 1, len(rows))
        end = next((row for row in below if (drafts.RULE.fullmatch(rows[row]) if ruled else not rows[row])), None)
        if end is None or (rows[top - 1] and not ruled):
            return Composer(Showing.DIALOG)  # the cursor is in a search or a form
        footer = "\n".join(rows[end:])
        if re.match("[⠀-⣿]", screen.title) or "esc to interrupt" in footer:
            return Composer(Showing.BUSY)
        text = drafts.typed(screen, top, end, 2)
        if rows[top].startswith("!"):
            return Composer(Showing.DRAFT, "!" + text)
        if text or (screen.cursor_x, screen.cursor_y) != (2, top):
            return Composer(Showing.DRAFT, text, scrolled=end - top >= min(len(rows) // 3, 8))
        # While it starts it draws a composer with no status under it, and ignores Tab.
        return Composer(Showing.UNKNOWN if footer.strip("─ \n") in ("", "? for shortcuts") else Showing.EMPTY)


AGENT = Codex
