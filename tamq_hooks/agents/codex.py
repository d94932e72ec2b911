"""OpenAI's Codex CLI. One daemon writes every pane's rollouts, so they are matched by folder and screen."""

import json
import os
import re
import time
from contextlib import suppress
from functools import partial

from tamq_hooks.agents.common import drafts, errors, files, keys, launch
from tamq_hooks.agents.common.agent import Agent, Composer, ComposerState, Kind, Record
from tamq_hooks.agents.common.ownership import Entry, SharedFolderAgent
from tamq_hooks.vt.screen import Screen

_KINDS = {"UserMessage": Kind.PROMPT, "AgentMessage": Kind.REPLY}
_KINDS |= {"user_message": Kind.PROMPT, "agent_message": Kind.REPLY}  # A thread from an older version has these.


class Codex(SharedFolderAgent):
    name = "codex"
    not_interactive = (
        "exec e review login logout mcp mcp-server app-server apply queue sandbox plugin remote-control completion "
        "update doctor debug archive unarchive delete exec-server features help -V"
    )
    switches = r"--(oss|search|yolo|full-auto|cloud|worktree|approve-for-me|(no|dangerously|strict)-.*)"
    lists = r"-i|--image"
    submit_key = b"\t"  # Unlike Enter, Tab answers no dialog and cuts no reply short.
    settle = 0.01
    guide_files: tuple[str, ...] = ("AGENTS.md",)
    placeholder = r"\[Pasted Content \d+ chars\]( #\d+)?"

    def prepare(self) -> None:
        super().prepare()
        self.root = self.home("CODEX_HOME", ".codex")
        self.folder = os.path.realpath(os.path.join(self.folder, launch.option(self.arguments, "-C", "--cd")))
        if os.path.exists(os.path.join(self.folder, "AGENTS.override.md")):
            self.guide_files = ("AGENTS.override.md",)
        self.lifts_at: float | None = None  # Codex records its limits apart from the error, and just before it.
        self.submit_key = _submit_key(os.path.join(self.root, "config.toml"))
        self.imported: set[str] = set()  # The desktop app or an editor began these threads, and may still have them.
        self.listed = self.since  # The open threads were last listed at this time.
        self.unwritten: dict[str, float] = {}  # These threads have been open with no rollout since these times.
        self.tails: dict[str, files.Tail | None] = {}  # A sub-agent's thread, or another folder's, has None.

    def is_rival(self, other: Agent) -> bool:
        return self.is_interactive(other.arguments) and other.folder == self.folder

    def may_have_unseen_rival(self) -> bool:
        return not self.imported.isdisjoint(self.tails)

    def entries(self) -> list[Entry]:
        # Only open threads have a lock, which spares a search through every rollout there has ever been.
        now = time.time()
        locks = files.names(os.path.join(self.root, "thread-writer-locks"))
        threads = {name.removesuffix(".lock") for name in locks if not name.startswith(".")}
        self.unwritten |= dict.fromkeys(threads - self.tails.keys() - self.unwritten.keys(), self.listed)
        self.listed = now
        for thread in list(self.unwritten):
            self._open(thread)
        found: list[Entry] = []
        for thread, tail in self.tails.items():
            found += self.parse_each(tail.lines(), partial(self._parse, thread, tail.since)) if tail else []
        self.tails = {thread: tail for thread, tail in self.tails.items() if thread in threads}
        self.unwritten = {thread: since for thread, since in self.unwritten.items() if thread in threads}
        return found

    def _parse(self, thread: str, since: float, line: bytes) -> list[Entry]:
        record = json.loads(line)
        if record["type"] == "event_msg" and (limits := record["payload"].get("rate_limits")):
            windows = [limits.get(name) or {} for name in ("primary", "secondary")]
            resets = [window.get("resets_at") or 0 for window in windows if window.get("used_percent", 0) >= 100]
            self.lifts_at = max(resets, default=None)
        if not (said := _said(record, thread)) or (when := files.time_of(record)) < since:
            return []
        return [Entry(when, said._replace(lifts_at=self.lifts_at) if said.kind is Kind.FAILURE else said)]

    def _open(self, thread: str) -> None:
        for day in self._days(thread):
            for name in files.names(day):
                if name.endswith(f"{thread}.jsonl"):
                    with open(os.path.join(day, name), "rb") as file:
                        first = file.readline()
                    if first.endswith(b"\n"):
                        since, self.tails[thread] = self.unwritten.pop(thread), None
                        if self._is_conversation_here(header := json.loads(first)["payload"]):
                            self.tails[thread] = files.Tail(file.name, since)
                            self.imported |= {thread} if header["originator"] != "codex-tui" else set()
                    return

    def _days(self, thread: str) -> list[str]:
        """The folders that may hold a thread's rollout."""
        sessions = os.path.join(self.root, "sessions")
        if thread[14] != "7":  # An early version gave its threads random ids.
            return [folder for folder, _, _ in os.walk(sessions)]
        born = int(thread[:13].replace("-", ""), 16) / 1000  # A UUIDv7 starts with its time.
        # The folder is named in Codex's time zone.
        return [f"{sessions}/{time.strftime('%Y/%m/%d', time.gmtime(born + shift))}" for shift in (-86400, 0, 86400)]

    def _is_conversation_here(self, header: files.Json) -> bool:
        """A sub-agent's `source` is an object. A one-shot run may be this agent's own tool, and show on its screen."""
        is_one_shot = header["originator"] == "codex_exec" or header.get("source") in ("exec", "mcp")
        is_users = header.get("thread_source") in ("user", None) and not isinstance(header.get("source"), dict)
        return is_users and not is_one_shot and os.path.realpath(header["cwd"]) == self.folder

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
            asks = "Action Required" in screen.title or any(re.match(r" *› (\d+\.|○)", row) for row in rows)
            return Composer(ComposerState.DIALOG if asks else ComposerState.UNKNOWN)
        top = drafts.row_above(rows, screen.cursor_y, "[›»!]( |$)")
        if top is None:
            return Composer(ComposerState.UNKNOWN)
        # Rules frame the composer, or shaded empty rows where the terminal has told Codex its colours.
        ruled = drafts.RULE.fullmatch(rows[top - 1])
        below = range(screen.cursor_y + 1, len(rows))
        end = next((row for row in below if (drafts.RULE.fullmatch(rows[row]) if ruled else not rows[row])), None)
        if end is None or (rows[top - 1] and not ruled):
            return Composer(ComposerState.DIALOG)  # The cursor is in a search or a form.
        footer = "\n".join(rows[end:])
        if re.match("[⠀-⣿]", screen.title) or "esc to interrupt" in footer:
            return Composer(ComposerState.BUSY)
        text = drafts.typed(screen, top, end, 2)
        if rows[top].startswith("!"):
            return Composer(ComposerState.DRAFT, "!" + text)
        if text or (screen.cursor_x, screen.cursor_y) != (2, top):
            return Composer(ComposerState.DRAFT, text, scrolled=end - top >= min(len(rows) // 3, 8))
        # While Codex starts it draws a composer with no status under it, and ignores Tab.
        is_starting = footer.strip("─ \n") in ("", "? for shortcuts")
        return Composer(ComposerState.UNKNOWN if is_starting else ComposerState.EMPTY)


def _submit_key(path: str) -> bytes:
    """The key that queues a prompt, or else the one that submits it. Enter comes last, as it answers dialogs."""
    bound = {"queue": ["tab"], "submit": ["enter"]}
    with suppress(*files.READ_ERRORS), open(path, encoding="utf-8") as file:  # Most users rebind nothing.
        if "keymap" in (text := file.read()):
            import tomllib  # Only those who do pay for this import.

            keymap = tomllib.loads(text)["tui"]["keymap"]
            given = keymap.get("global", {}) | keymap.get("composer", {})
            bound = {action: given.get(action, default) for action, default in bound.items()}
    names = [name for names in bound.values() for name in ([names] if isinstance(names, str) else names)]
    return next((key for key in map(keys.sequence, names) if key not in (b"", b"\r")), b"\r")


def _said(record: files.Json, thread: str) -> Record | None:
    if record["type"] == "response_item" and record["payload"].get("type", "").endswith("_call"):
        return Record(Kind.TOOL, "", thread)
    event = record["payload"] if record["type"] == "event_msg" else {}
    if (item := event.get("item", {})).get("type") in _KINDS:
        return Record(_KINDS[item["type"]], "".join(files.texts(item["content"])), thread)
    if event.get("type") in _KINDS:
        return Record(_KINDS[event["type"]], event["message"], thread)
    if event.get("type") != "task_complete":
        return None
    if error := event.get("error"):
        return Record(Kind.FAILURE, errors.describe(error.get("codex_error_info"), error["message"]), thread)
    return Record(Kind.TURN_END, "", thread)


AGENT = Codex
