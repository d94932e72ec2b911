"""Gemini CLI. Its chats are kept by folder and name no process, so they are matched by the screen."""

import json
import os
import re
import time
from contextlib import suppress

from tamq_hooks.agents.common import drafts, errors, files, launch
from tamq_hooks.agents.common.agent import Composer, ComposerState, Kind, Record
from tamq_hooks.agents.common.ownership import Entry, SharedFolderAgent
from tamq_hooks.vt.screen import Screen

REPLAY_SECONDS = 0.3  # A replayed prompt is followed this soon by the reply that gives it away.
_PLACEHOLDERS = ("  Type your message", "  Press 'Esc' for NORMAL mode")
_CONTEXT = ("<session_context>", "<state_snapshot>", "<hook_context>", "System: ")


class Chat:
    """One chat file. `/compress` and `/chat resume` write the history into it again, with new ids and times."""

    def __init__(self, path: str, since: float) -> None:
        self.name = os.path.basename(path).removesuffix(".jsonl")
        self.tail = files.Tail(path, since)
        self.read_ids: list[str] = []  # A record is written again each time one of its tool calls moves on.
        self.prompts: list[Entry] = []  # These prompts may yet prove to be replayed.
        self.replayed = 0.0  # The replay that is under way wrote its latest reply at this time.

    def take(self, line: bytes) -> list[Entry]:
        record = json.loads(line)
        if "removeIds" in record.get("$patch", ()):
            self.replayed = 0.0
        if record.get("type") not in ("user", "gemini", "error"):
            return []
        if record.get("toolCalls") and isinstance(record["content"], str):
            return self._take(record) + self._take({**record, "type": "tool", "id": f"{record['id']} tool"})
        return self._take(record)

    def _take(self, record: files.Json) -> list[Entry]:
        if not (record["content"] or record["type"] == "tool") or record["id"] in self.read_ids:
            return []
        when = files.time_of(record)
        if when < self.tail.since:
            return []
        self.read_ids = [*self.read_ids[-31:], record["id"]]
        self.tail.since = max(self.tail.since, when - 1)  # A copy may replace the file, and is read anew.
        if record["type"] == "user":
            text = next(iter(files.texts(record.get("displayContent") or record["content"])), "")
            if text and not text.startswith(_CONTEXT) and when - self.replayed > REPLAY_SECONDS:
                self.prompts.append(Entry(when, Record(Kind.PROMPT, text, self.name)))
            return []
        if isinstance(record["content"], str):
            return self.release(float("inf")) + [Entry(when, said) for said in self._said(record)]
        earlier = self.release(when - REPLAY_SECONDS)  # Only a replay writes a reply as a list.
        self.prompts, self.replayed = [], when
        return earlier

    def _said(self, record: files.Json) -> list[Record]:
        text = record["content"]
        if record["type"] == "gemini":
            return [Record(Kind.REPLY, text, self.name), Record(Kind.TURN_END, "", self.name)]
        if record["type"] == "tool":
            return [Record(Kind.TOOL, "", self.name)]
        # A mistyped command is an error too, but it fails no turn.
        return [Record(Kind.FAILURE, errors.describe("", text), self.name)] if text.startswith("[API Error") else []

    def release(self, before: float) -> list[Entry]:
        ready = [entry for entry in self.prompts if entry.time < before]
        self.prompts = self.prompts[len(ready) :]
        return ready


class Gemini(SharedFolderAgent):
    name = "gemini"
    not_interactive = frozenset({"-p", "--prompt", "mcp", "extensions", "skills", "hooks", "--list-sessions", "--acp"})
    placeholder = r"\[Pasted Text: \d+ (lines|chars)( #\d+)?\]"
    mention = r"(?<!\\)(?=@\S)"  # Gemini attaches a file even in the middle of a word.
    settle = 0.06  # Gemini takes an Enter within 40 ms of a paste, by its own busy clock, for a new line.
    records_ends = False
    guide_files: tuple[str, ...] = ("GEMINI.md",)

    def prepare(self) -> None:
        super().prepare()
        self.root = os.path.join(self.home("GEMINI_CLI_HOME", ""), ".gemini")
        for folder in (self.root, os.path.join(self.folder, ".gemini")):
            with suppress(*files.READ_ERRORS):  # The setting is seldom there.
                names = files.load(os.path.join(folder, "settings.json"))["context"]["fileName"]
                self.guide_files = (names,) if isinstance(names, str) else tuple(names)
        self.chats_folder = ""
        self.chats: dict[str, Chat] = {}
        self.scanned = self.since
        self.next_scan = 0.0
        self.first_drawn = 0.0

    def entries(self) -> list[Entry]:
        now = time.time()
        if now >= self.next_scan:
            self._scan(now)
        found = []
        for chat in self.chats.values():
            found += self.parse_each(chat.tail.lines(), chat.take) + chat.release(now - REPLAY_SECONDS)
        return found

    def _scan(self, now: float) -> None:
        """Looks for chats that have come to life. Any old one can be resumed, so this is rationed by its cost."""
        if not self.chats_folder:
            project = files.load(os.path.join(self.root, "projects.json")).get("projects", {}).get(self.folder)
            if not project:
                return
            self.chats_folder = os.path.join(self.root, "tmp", project, "chats")
        since = max(self.since, self.scanned - 1)  # A record is stamped before it is written.
        names = files.names(self.chats_folder)
        for name in names:
            path = f"{self.chats_folder}/{name}"
            if name.endswith(".jsonl") and name not in self.chats and files.changed(path) >= since:
                self.chats[name] = Chat(path, since)
        if len(self.chats) > 8:
            idle = [name for name, chat in self.chats.items() if files.changed(chat.tail.path) < since - 60]
            self.chats = {name: chat for name, chat in self.chats.items() if name not in idle}
        self.scanned, self.next_scan = now, now + min(len(names) / 2000, 0.7)

    def composer(self, screen: Screen) -> Composer:
        rows = screen.rows()
        if "Action Required" in screen.title:
            return Composer(ComposerState.DIALOG)
        # The prompt is `*` when every action is approved, and `!` in shell mode.
        top = drafts.row_above(rows, screen.cursor_y, r" [>*!]( |$)")
        above = range(top - 1, max(top - 6, -1), -1) if top else ()
        rule = next((row for row in above if drafts.RULE.fullmatch(rows[row])), None)
        if top is None or rule is None or screen.cursor_x < 3:
            boxed = any(row.lstrip().startswith("╰") for row in rows[max(screen.cursor_y - 3, 0) :])
            return Composer(ComposerState.DIALOG if boxed else ComposerState.UNKNOWN)
        status = "\n".join(rows[max(rule - 2, 0) : top])
        if screen.title.startswith(("✦", "⏲")) or re.search(r"(?m)^ [⠀-⣿] ", status):
            return Composer(ComposerState.BUSY)
        end = next((y for y in range(screen.cursor_y + 1, len(rows)) if not rows[y].startswith("   ")), len(rows))
        text = drafts.typed(screen, top, end, 3)
        if rows[top].startswith(" !"):
            return Composer(ComposerState.DRAFT, "!" + text)
        # The placeholder is grey rather than dim, so it is known by its words.
        if rows[top].startswith(_PLACEHOLDERS, 3) and (screen.cursor_x, screen.cursor_y) == (3, top):
            return Composer(ComposerState.BUSY if self._resuming(rows[:rule]) else ComposerState.EMPTY)
        return Composer(ComposerState.DRAFT, text, scrolled=end - top >= 10)

    def _resuming(self, rows: list[str]) -> bool:
        """Its composer comes before the resumed history, and a prompt given then is left out of the conversation."""
        if self.replied or not {"-r", "--resume"} & launch.argument_names(self.process):
            return False
        self.first_drawn = self.first_drawn or time.time()
        return time.time() - self.first_drawn < 5 and not any(row.startswith("✦ ") for row in rows)


AGENT = Gemini
