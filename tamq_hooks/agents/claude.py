"""Claude Code. A file named after its process says which conversation it is in, and what it is doing."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tamq_hooks.agents.common import drafts, errors, files, keys, launch, teaching
from tamq_hooks.agents.common.agent import ENDS, Agent, Composer, ComposerState, Kind, Record
from tamq_hooks.agents.common.ownership import Entry, SharedFolderAgent
from tamq_hooks.system import process as processes
from tamq_hooks.system.process import Process
from tamq_hooks.vt.screen import Screen

_PASTE = re.compile(r"\n*<pasted_content[^>\n]*>\n(.*?)\n</pasted_content[^>\n]*>\n?", re.DOTALL)
_SPINNER = re.compile(r"[·✢✳✶✻✽*] \S.*…")
_TYPED = ("typed", "queued", "suggestion_accepted")
_NOT_NEW = ("isSidechain", "isMeta", "isAbortedMidStream", "isCompactSummary", "forkedFrom")


class Claude(Agent):
    name = "claude"
    not_interactive = (
        "-p --print --output-format --input-format --bg --background -v auth auto-mode daemon doctor gateway import "
        "install kill logs mcp plugin plugins purge respawn rm setup-token stop ultrareview update upgrade"
    )
    switches = r"-c|--(continue|verbose|bare|brief|ide|chrome|safe-mode|restricted|(no|allow|dangerously|strict)-.*)"
    lists = r"--(add-dir|(dis)?allowed(T|-t)ools|betas|file|mcp-config|tools)"
    guide_files = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
    placeholder = r"\[Pasted text #\d+( \+\d+ lines?)?\]"
    mention = r"(?<![^\s。、？！\ufeff])(?=@\S)"

    @classmethod
    def reader_for(cls, process: Process) -> type[Agent]:
        return Namespaced if processes.is_namespaced(process.pid) else cls

    def prepare(self) -> None:
        self.root = self.home("CLAUDE_CONFIG_DIR", ".claude")
        self.session = ""
        self.was_busy = False
        self.checked = self.since  # `session` was last known to be the current one at this time.
        self.tail: files.Tail | None = None
        self.read_ids: list[str] = []  # A fork copies the latest records, which must not count twice.
        self.only_background = False  # The turn is over, and sub-agents that it started are still at work.
        self.state_pid = 0  # Its state file has been found under this id.
        self.submit_key = _submit_key(os.path.join(self.root, "keybindings.json"))
        has_hooks = launch.flags(self.arguments).isdisjoint(("--bare", "--safe-mode"))
        self.has_guide = has_hooks and teaching.is_in(self.process, "CLAUDE_CODE_PLUGIN_DIRS")

    def _own_state(self, folder: str) -> files.Json:
        """The process may be a launcher of the same name, whose child has the file."""
        family = () if self.state_pid else processes.family(self.process.pid)
        for pid in [member.pid for member in family if member.group == self.process.group] or [self.state_pid]:
            if state := files.load(os.path.join(folder, f"{pid}.json")):
                self.state_pid = pid
                return state
        return {}

    def _session_file(self) -> files.Json:
        folder = os.path.join(self.root, "sessions")
        state = self._own_state(folder)
        if job := state.get("parkedJobId"):
            # The agents view (left arrow) hands the conversation to a background process.
            states = (files.load(os.path.join(folder, name)) for name in files.names(folder) if name.endswith(".json"))
            return next((other for other in states if other.get("jobId") == job), {"jobId": job})
        return state

    def records(self, look: Callable[[], Screen]) -> list[Record]:
        now, state = time.time(), self._session_file()
        found = self._follow()
        if self.was_busy and state.get("status") != "busy":
            self.reply_due = now + 0.2  # Claude Code writes its transcript about 0.1 s after its screen.
        self.was_busy = state.get("status") == "busy"
        if "sessionId" in state:
            if state["sessionId"] != self.session:
                self.session, self.tail, self.since = state["sessionId"], None, max(self.since, self.checked - 1)
            self.checked = now
            if not self.tail and (path := self._transcript(state["cwd"])):
                self.tail = files.Tail(path, self.since)
                found += self._follow()
        if found and found[-1].kind in ENDS:
            self.reply_due = 0
        return found

    def _transcript(self, folder: str) -> str | None:
        projects = os.path.join(self.root, "projects")
        usual = _project(folder)
        # A conversation resumed from another folder, or from a very long path, is filed elsewhere.
        paths = (f"{projects}/{project}/{self.session}.jsonl" for project in (usual, *files.names(projects)))
        return next(filter(os.path.exists, paths), None)

    def conversation_now(self) -> str | None:
        return self.session or None

    def _follow(self) -> list[Record]:
        entries = self.parse_each(self.tail.lines(), partial(self._parse, self.session)) if self.tail else []
        return [entry.record for entry in entries]

    def _parse(self, session: str, line: bytes) -> list[Entry]:
        said = _said(record := json.loads(line), session)
        if said or record.get("type") == "user":
            self.only_background = bool(record.get("pendingBackgroundAgentCount"))
        if not said or files.time_of(record) < self.since or record["uuid"] in self.read_ids:
            return []
        self.read_ids = [*self.read_ids[-31:], record["uuid"]]
        return [Entry(files.time_of(record), one) for one in said]

    def composer(self, screen: Screen) -> Composer:
        try:
            state = self._session_file()
        except files.READ_ERRORS:  # `records` meets the same error, and warns of it.
            state = {}
        rows = screen.rows()
        if state.get("status") == "waiting" or screen.title.endswith("claude agents"):
            return Composer(ComposerState.DIALOG)
        top = drafts.row_above(rows, screen.cursor_y, r"[❯!](\s|$)|─+ ↑ \d+ more")
        scrolled = top is not None and rows[top].startswith("─")
        top = top and top + scrolled
        end = len(rows) if top is None else drafts.end_of_draft(rows, top, 2)
        if not top or end == len(rows) or not all(drafts.RULE.fullmatch(rows[row]) for row in (top - 1, end)):
            chosen = rows[screen.cursor_y].lstrip().startswith("❯")
            return Composer(ComposerState.DIALOG if chosen else ComposerState.UNKNOWN)
        if "jobId" in state and f" {state.get('name')} " not in rows[top - 1]:
            return Composer(ComposerState.UNKNOWN)  # The pane shows some other background conversation.
        if any(re.match(r"\W*◯ main\b", row) for row in rows[end:]):
            return Composer(ComposerState.UNKNOWN)  # A prompt would go to the sub-agent that is on view.
        spins = state.get("status") in ("busy", None) and any(map(_SPINNER.match, rows[max(top - 8, 0) : top]))
        in_turn = spins or (state.get("status") == "busy" and not self.only_background)
        if in_turn or any("esc to interrupt" in row for row in rows[end:]):
            return Composer(ComposerState.BUSY)
        text = drafts.typed(screen, top, end, 2)
        if rows[top].startswith("!"):
            return Composer(ComposerState.DRAFT, "!" + text)
        if text or (screen.cursor_x, screen.cursor_y, end) != (2, top, top + 1):
            return Composer(ComposerState.DRAFT, text, scrolled)
        return Composer(ComposerState.EMPTY)


class Namespaced(SharedFolderAgent, Claude):
    """Sandboxes give every Claude Code the same process id, and so one state file. These go by folder and screen."""

    def prepare(self) -> None:
        Claude.prepare(self)
        super().prepare()
        self.tails: dict[str, files.Tail] = {}
        self.next_scan = 0.0

    def _session_file(self) -> files.Json:
        return {}

    def conversation_now(self) -> str | None:
        return None

    def _parse(self, session: str, line: bytes) -> list[Entry]:
        """A `claude -p` in this folder may be the agent's own tool, and then its reply shows on this screen."""
        return [] if b'"entrypoint":"sdk-' in line else super()._parse(session, line)

    def entries(self) -> list[Entry]:
        if (now := time.time()) >= self.next_scan:  # Any old conversation can be resumed, so each is looked at.
            self.folder = processes.folder(self.process.pid) or self.folder  # `--worktree` changes it.
            names = files.names(project := f"{self.root}/projects/{_project(self.folder)}")
            for name in names:
                session, since = name.removesuffix(".jsonl"), max(self.since, self.checked - 1)
                if session != name and session not in self.tails and files.changed(f"{project}/{name}") >= since:
                    self.tails[session] = files.Tail(f"{project}/{name}", since)
            self.checked, self.next_scan = now, now + min(len(names) / 2000, 0.7)
        parsed = (self.parse_each(tail.lines(), partial(self._parse, name)) for name, tail in self.tails.items())
        return [entry for entries in parsed for entry in entries]


def _project(folder: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "-", folder)


def _said(record: files.Json, session: str) -> list[Record]:
    if any(map(record.get, _NOT_NEW)):
        return []
    if record.get("subtype") == "turn_duration":
        return [Record(Kind.TURN_END, "", session)]
    if record["type"] == "assistant":
        texts = files.texts(content := record["message"]["content"])
        if record.get("isApiErrorMessage"):
            lifts_at = (record.get("quotaLimits") or {}).get("resetsAt")
            return [Record(Kind.FAILURE, errors.describe(record.get("error"), " ".join(texts)), session, lifts_at)]
        calls = [part for part in content if isinstance(part, dict) and part.get("type", "").endswith("tool_use")]
        return [Record(Kind.REPLY, text, session) for text in texts] + [Record(Kind.TOOL, "", session) for _ in calls]
    if record["type"] == "user" and record.get("promptSource") in _TYPED:
        content = record["message"]["content"]
    elif record["type"] == "attachment" and _typed_mid_turn(record["attachment"]):
        content = record["attachment"]["prompt"]
    else:
        return []
    return [Record(Kind.PROMPT, _PASTE.sub(r"\1", text), session) for text in files.texts(content)]


def _submit_key(path: str) -> bytes:
    """Enter, unless the user has given it another job and submitting to another key."""
    bound = {b"\r": "chat:submit"}
    with suppress(*files.READ_ERRORS):  # Most users have no such file, and Claude Code passes over a bad one.
        for block in files.load(path)["bindings"]:
            if block["context"] == "Chat":
                bound |= {keys.sequence(name): action for name, action in block["bindings"].items()}
    return next((key for key, action in bound.items() if key and action == "chat:submit"), b"\r")


def _typed_mid_turn(attachment: files.Json) -> bool:
    return attachment.get("type") == "queued_command" and attachment.get("origin", {}).get("kind") == "human"


AGENT = Claude
