"""Gemini CLI. Its chats are kept by folder and name no process, so they are matched by the screen."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress

from tamq_hooks.agents.common import drafts, errors, files, launch
from tamq_hooks.agents.common.agent import Composer, ComposerState, Kind, Record
from tamq_hooks.agents.common.ownership import Entry, SharedFolderAgent
from tamq_hooks.system import process as processes
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.vt.screen import Screen

REPLAY_SECONDS = 0.3  # A replayed prompt is followed this soon by the reply that gives it away.
_PLACEHOLDERS = ("  Type your message", "  Press 'Esc' for NORMAL mode")
_LIMIT = re.compile(
    r"│ ((?:Usage limit reached|We are currently experiencing high demand)[^│]*)│[^╰]*(Keep trying|Stop)"
)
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
    not_interactive = (
        "-p --prompt mcp extensions extension skills skill hooks hook gemma models --acp --experimental-acp "
        "-l --list-extensions --list-models --list-sessions --delete-session -v"
    )
    switches = r"-[dsy]|--(debug|sandbox|yolo|skip-trust|screen-reader)"
    lists = r"-e|--(extensions|include-directories|(admin-)?policy|allowed-.*)"
    placeholder = r"\[Pasted Text: \d+ (lines|chars)( #\d+)?\]"
    mention = r"(?<!\\)(?=@\S)"  # Gemini attaches a file even in the middle of a word.
    settle = 0.06  # Gemini takes an Enter within 40 ms of a paste, by its own busy clock, for a new line.
    records_ends = False
    guide_files: tuple[str, ...] = ("GEMINI.md",)

    def prepare(self) -> None:
        super().prepare()
        home = self.home("GEMINI_CLI_HOME", "")
        self.roots = (f"{home}/.gemini", f"{home}/.cache/.gemini")  # Its macOS sandbox writes to the second.
        self._follow_into_worktree()
        for folder in (self.roots[0], os.path.join(self.folder, ".gemini")):
            with suppress(*files.READ_ERRORS):  # The setting is seldom there.
                names = files.load(os.path.join(folder, "settings.json"))["context"]["fileName"]
                self.guide_files = (names,) if isinstance(names, str) else tuple(names)
        self.chats_folders: dict[tuple[str, str], str] = {}  # The key is a root and a working folder.
        self.looked_for_limit = 0.0
        self.chats: dict[str, Chat] = {}
        self.scanned = self.since
        self.next_scan = 0.0
        self.first_drawn = 0.0

    def _follow_into_worktree(self) -> None:
        if launch.flags(self.arguments) & {"-w", "--worktree"}:
            own = [member for member in processes.family(self.process.pid) if self.name in launch.names(member)]
            self.folder = (own and processes.folder(own[:2][-1].pid)) or self.folder  # It starts itself once more.

    def read(self, look: Callable[[], Screen]) -> list[Record]:
        """At a usage limit Gemini records nothing, and asks in a dialog whether to keep trying."""
        found = super().read(look)
        if self.in_turn and not found and time.time() - self.looked_for_limit > 1:
            self.looked_for_limit = time.time()
            with suppress(TmuxError, OSError):  # The pane may have closed.
                asked = _LIMIT.search("\n".join((screen := look()).rows()))
                if asked and self.composer(screen).state is ComposerState.DIALOG:
                    self.in_turn = False
                    return [Record(Kind.FAILURE, errors.describe("", asked[1]), self.mine[-1] if self.mine else "")]
        return found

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
        self._follow_into_worktree()
        if not (folders := [folder for root in self.roots if (folder := self._chats_folder(root))]):
            return
        since = max(self.since, self.scanned - 1)  # A record is stamped before it is written.
        names = [f"{folder}/{name}" for folder in folders for name in files.names(folder)]
        for path in names:
            if path.endswith(".jsonl") and path not in self.chats and files.changed(path) >= since:
                self.chats[path] = Chat(path, since)
        if len(self.chats) > 8:
            idle = [name for name, chat in self.chats.items() if files.changed(chat.tail.path) < since - 60]
            self.chats = {name: chat for name, chat in self.chats.items() if name not in idle}
        self.scanned, self.next_scan = now, now + min(len(names) / 2000, 0.7)

    def _chats_folder(self, root: str) -> str | None:
        known = self.chats_folders.get((root, self.folder))
        if not known and (project := files.load(f"{root}/projects.json").get("projects", {}).get(self.folder)):
            known = self.chats_folders[root, self.folder] = f"{root}/tmp/{project}/chats"
        return known

    def composer(self, screen: Screen) -> Composer:
        rows = screen.rows()
        if "Action Required" in screen.title:
            return Composer(ComposerState.DIALOG)
        # The prompt is `*` when every action is approved, and `!` in shell mode. Voice mode puts a sign before it.
        top = drafts.row_above(rows, screen.cursor_y, r" (🎤 )?[>*!]( |$)")
        above = range(top - 1, max(top - 6, -1), -1) if top else ()
        rule = next((row for row in above if drafts.RULE.fullmatch(rows[row])), None)
        if top and rule is None and not rows[top - 1].strip("▄ "):
            rule = top - 1  # The focus view has only the composer's own padding.
        if top is None or rule is None or screen.cursor_x < 3:
            boxed = any(row.lstrip().startswith("╰") for row in rows[max(screen.cursor_y - 3, 0) :])
            return Composer(ComposerState.DIALOG if boxed else ComposerState.UNKNOWN)
        status = "\n".join(rows[max(rule - 2, 0) : top])
        if screen.title.startswith(("✦", "⏲")) or re.search(r"(?m)^ ?[⠀-⣿] ", status):
            return Composer(ComposerState.BUSY)
        indent = 6 if rows[top].startswith(" 🎤") else 3
        end = next((y for y in range(screen.cursor_y + 1, len(rows)) if not rows[y].startswith("   ")), len(rows))
        start = indent - (indent > 3)  # The sign is one character in two columns.
        text = drafts.typed(screen, top, end, start)
        if rows[top][start - 2 : start - 1] == "!":
            return Composer(ComposerState.DRAFT, "!" + text)
        # The placeholder is grey rather than dim, so it is known by its words.
        if rows[top].startswith(_PLACEHOLDERS, start) and (screen.cursor_x, screen.cursor_y) == (indent, top):
            return Composer(ComposerState.BUSY if self._resuming(rows[:rule]) else ComposerState.EMPTY)
        return Composer(ComposerState.DRAFT, text, scrolled=end - top >= 10)

    def _resuming(self, rows: list[str]) -> bool:
        """Its composer comes before the resumed history, and a prompt given then is left out of the conversation."""
        if self.replied or not {"-r", "--resume"} & launch.flags(self.arguments):
            return False
        self.first_drawn = self.first_drawn or time.time()
        return time.time() - self.first_drawn < 5 and not any(row.startswith("✦ ") for row in rows)


AGENT = Gemini
