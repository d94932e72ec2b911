"""opencode. One database logs the events of every session, so they are matched by folder and screen."""

import json
import os
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

from tamq_hooks.agents.common import errors, files, launch, teaching
from tamq_hooks.agents.common.agent import Composer, ComposerState, Kind, Record
from tamq_hooks.agents.common.ownership import Entry, SharedFolderAgent
from tamq_hooks.system import process as processes
from tamq_hooks.vt.screen import Screen

_PART = "message.part.updated.1"
# A fork copies messages with their old times, which puts them before their session.
_NEW_EVENTS = f"""
    SELECT event.data, message.data FROM event NOT INDEXED
    CROSS JOIN session ON session.id = event.aggregate_id
    CROSS JOIN message
      ON message.id = coalesce(json_extract(event.data, '$.part.messageID'), json_extract(event.data, '$.info.id'))
    WHERE event.rowid > ? AND event.rowid <= ? AND event.type IN ('{_PART}', 'message.updated.1')
      AND session.directory = ? AND session.parent_id IS NULL
      AND (json_extract(event.data, '$.part.type') IN ('text', 'tool')
        OR json_extract(event.data, '$.info.time.completed'))
      AND json_extract(message.data, '$.time.created') >= session.time_created
    ORDER BY event.rowid"""
_WHAT_FOLLOWED = """
    SELECT json_extract(data, '$.error') IS NOT NULL, json_extract(data, '$.time.completed'), EXISTS (
        SELECT 1 FROM part WHERE message_id = message.id AND id > ? AND json_extract(data, '$.type') != 'patch')
    FROM message WHERE id = ?"""


class Opencode(SharedFolderAgent):
    name = "opencode"
    not_interactive = (
        "run serve web acp auth providers mcp models stats export import upgrade uninstall completion debug agent "
        "github session plugin db -v"
    )
    switches = r"-c|--(continue|fork|auto|pure|mini|mdns|print-logs|no-.*)"
    lists = r"--cors"
    placeholder = r"\[Pasted ~\d+ lines\]"
    guide_files: tuple[str, ...] = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")

    def prepare(self) -> None:
        super().prepare()
        environment = processes.environment(self.process.pid)
        if environment.keys() & {"OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT"}:
            self.guide_files = ("AGENTS.md", "CONTEXT.md")
        name = environment.get("OPENCODE_DB") or "opencode.db"
        self.database = os.path.join(self.home("XDG_DATA_HOME", ".local/share"), "opencode", name)
        self.knows_database = "OPENCODE_DB" in environment
        self.has_guide = teaching.is_in(self.process, "OPENCODE_CONFIG_CONTENT")
        project = launch.first_operand(self.arguments, self.switches, self.lists)
        if os.path.isdir(os.path.join(self.folder, project)):
            self.folder = os.path.realpath(os.path.join(self.folder, project))
        self.last: tuple[int, str] | None = None  # These are the rowid and id of the last event read.
        self.read_ids: list[str] = []
        self.ended: list[tuple[str, str, Entry]] = []  # Each (part, message, text) may yet prove to be cut off.

    def entries(self) -> list[Entry]:
        if not self.knows_database:
            self._find_database()
        if not os.path.exists(self.database):
            return []
        with closing(sqlite3.connect(f"file:{quote(self.database)}?mode=ro", uri=True, timeout=0.2)) as database:
            try:
                database.execute("BEGIN")
                self._collect(database)
                return self._release(database)
            except sqlite3.OperationalError:
                if self.last:
                    raise
                return []  # opencode is still making its tables. If they never come, the silence is noticed.

    def _find_database(self) -> None:
        """Each release channel has a database of its own, and only the process knows its channel."""
        paths = (path for member in processes.family(self.process.pid) for path in processes.open_files(member.pid))
        if path := next((path for path in paths if re.search(r"/opencode(-[^/]+)?\.db$", path)), None):
            self.last = self.last if path == os.path.realpath(self.database) else None
            self.database, self.knows_database = path, True

    def _collect(self, database: sqlite3.Connection) -> None:
        newest = database.execute("SELECT rowid, id FROM event ORDER BY rowid DESC LIMIT 1").fetchone()
        if not newest or newest == self.last:
            return
        rows = database.execute(_NEW_EVENTS, (self._resume(database), newest[0], self.folder))
        self.ended += self.parse_each(rows, self._parse)
        self.last = newest

    def _resume(self, database: sqlite3.Connection) -> int:
        """The rowid to read on from. Deleting a session frees rowids for reuse; then the time has to do."""
        if self.last and database.execute("SELECT 1 FROM event WHERE rowid = ? AND id = ?", self.last).fetchone():
            return self.last[0]
        past = "SELECT rowid FROM event WHERE +type = ? AND json_extract(data, '$.time') < ? ORDER BY rowid DESC"
        row = database.execute(past + " LIMIT 1", (_PART, int(self.since * 1000))).fetchone()
        return int(row[0]) if row else 0

    def _parse(self, row: tuple[str, str]) -> list[tuple[str, str, Entry]]:
        event, message = map(json.loads, row)
        thing = event.get("part") or event["info"]
        when = (event["time"] if "part" in event else thing["time"]["completed"]) / 1000 + 0.001
        if thing.get("synthetic") or message.get("summary") is True or thing["id"] in self.read_ids:
            return []
        if when < self.since or not (said := _said(thing, message["role"], event["sessionID"])):
            return []
        self.read_ids = [*self.read_ids[-31:], thing["id"]]
        self.since = max(self.since, when - 1)
        return [(thing["id"], thing.get("messageID", ""), Entry(when, said))]

    def _release(self, database: sqlite3.Connection) -> list[Entry]:
        """An interrupted text ends like any other. It is whole once its message has gone on past it."""
        found, waiting = [], []
        for part, message, entry in self.ended:
            failed, completed, went_on = database.execute(_WHAT_FOLLOWED, (part, message)).fetchone() or (1, 0, 0)
            if entry.record.kind is not Kind.REPLY or went_on or (completed and not failed):
                found.append(entry)
            elif not failed:
                waiting.append((part, message, entry))
        self.ended = waiting[-8:]
        return found

    def conversation_rows(self, screen: Screen) -> list[str]:
        """Without the sidebar of a wide screen, whose words would come between those of a text."""
        rows = screen.rows()
        edge = frame[2] if (frame := _frame(screen, rows)) else screen.width
        return [re.sub(r"(?<=\S) {8,}\S.*", "", row[:edge]) if edge < screen.width - 8 else row for row in rows]

    def composer(self, screen: Screen) -> Composer:
        rows = screen.rows()
        if not (frame := _frame(screen, rows)):
            asks = not screen.cursor_visible and any(row.lstrip().startswith("┃") for row in rows[-4:])
            return Composer(ComposerState.DIALOG if asks else ComposerState.UNKNOWN)
        bottom, bar, edge = frame
        top = bottom
        while top and rows[top - 1][: bar + 1].lstrip() == "┃":
            top -= 1
        # The bar holds an empty row, the draft, an empty row, and the agent's and model's names.
        if not (screen.cursor_visible and top < screen.cursor_y < bottom - 2):
            return Composer(ComposerState.DIALOG)
        footer = "\n".join(rows[bottom + 1 :])
        if re.search(r"esc (again to )?interrupt|[⬝■]{4}", footer):
            return Composer(ComposerState.BUSY)
        text = "\n".join(row[bar + 3 : edge].rstrip() for row in rows[top + 1 : bottom - 2])
        if rows[bottom - 1][bar + 3 : edge].strip() == "Shell":
            return Composer(ComposerState.DRAFT, "!" + text)
        at_start = (screen.cursor_x, screen.cursor_y) == (bar + 3, top + 1)
        if at_start and re.fullmatch(r'(Ask anything(…|\.\.\.)( "[^"]*"?)?)?', text):
            # Until the model's name is there opencode is still starting, and drops what it is given.
            return Composer(ComposerState.EMPTY if " · " in rows[bottom - 1] else ComposerState.UNKNOWN)
        return Composer(ComposerState.DRAFT, text, scrolled=bottom - top - 3 >= 6)


def _frame(screen: Screen, rows: list[str]) -> tuple[int, int, int] | None:
    """The row under the composer, the column of its bar, and its right edge."""
    for y in range(len(rows) - 1, 2, -1):
        if foot := re.match("( *)╹(▀*)", rows[y]):
            return y, len(foot[1]), foot.end() if foot[2] else screen.width
    # A transparent theme draws no foot. The hints under the composer then show how wide it is.
    if not (screen.cursor_visible and (bar := re.match(" *┃", rows[screen.cursor_y]))):
        return None
    bottom = next((y for y in range(screen.cursor_y, len(rows) - 1) if not rows[y].startswith(bar[0])), None)
    hints = bottom and re.match(r".*? commands\b", rows[bottom + 1])
    return (bottom, bar.end() - 1, hints.end()) if bottom and hints else None


def _said(thing: files.Json, role: str, session: str) -> Record | None:
    """`thing` is a part of a message, or a message that is complete."""
    if thing.get("type") == "tool":
        return Record(Kind.TOOL, "", session)
    if thing.get("type") == "text":
        if role == "user":
            return Record(Kind.PROMPT, thing["text"], session)
        return Record(Kind.REPLY, thing["text"], session) if thing.get("time", {}).get("end") else None
    if not (error := thing.get("error")):
        return None if thing.get("finish") in (None, "tool-calls", "unknown") else Record(Kind.TURN_END, "", session)
    if error["name"] == "MessageAbortedError":
        return None
    data = error.get("data", {})
    return Record(
        Kind.FAILURE, errors.describe(data.get("statusCode", error["name"]), data.get("message", "")), session
    )


AGENT = Opencode
