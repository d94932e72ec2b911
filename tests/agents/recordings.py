"""Plays back what the real agents drew and wrote."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tamq_hooks.vt.screen import Screen

RECORDED = Path(__file__).parent / "recorded"
Write = tuple[float, Callable[[], object]]  # when a record was written, and how to write it again


def screen(name: str) -> Screen:
    head, _, styled = (RECORDED / "screens" / f"{name}.txt").read_text("utf-8").partition("\n")
    x, y, flag, width, title = re.findall(r"=(\d+) \w+=(\d+) \w+=(\d) \w+=(\d+) \w+=(.*)", head)[0]
    return Screen(styled.removesuffix("\n"), int(x), int(y), flag == "1", title, int(width))


def append(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def _lines(agent: str, folder: Path) -> Iterator[tuple[float, Path, str]]:
    """Each file's lines, with a time that never runs backwards."""
    for path in sorted((RECORDED / "transcripts" / agent).iterdir()):
        lines = path.read_text("utf-8").replace(f"/home/you/{agent}", str(folder)).splitlines(keepends=True)
        stamps = [json.loads(line).get("timestamp") for line in lines]
        times = [datetime.fromisoformat(stamp).timestamp() if stamp else 0 for stamp in stamps]
        copied = [when for when, line in zip(times, lines, strict=True) if "forkedFrom" in line]
        now = max(copied) + 0.5 if copied else next(filter(None, times))
        for when, line in zip(times, lines, strict=True):
            now = max(now, when)
            yield now, path, line


def codex(home: Path, folder: Path, pid: int) -> Iterator[Write]:
    def write(name: str, line: str) -> None:
        append(home / ".codex/thread-writer-locks" / f"{name[-42:-6]}.lock", "")
        append(home / ".codex/sessions" / name[8:18].replace("-", "/") / name, line)

    for when, path, line in _lines("codex", folder):
        yield when, lambda name=path.name, line=line: write(name, line)


def claude(home: Path, folder: Path, pid: int) -> Iterator[Write]:
    def write(path: Path, line: str) -> None:
        append(home / ".claude/projects" / re.sub(r"[\W_]", "-", str(folder)) / path.name, line)
        state = home / ".claude/sessions" / f"{pid}.json"
        state.parent.mkdir(exist_ok=True)
        state.write_text(json.dumps({"sessionId": path.stem, "cwd": str(folder), "status": "idle"}))

    for when, path, line in _lines("claude", folder):
        yield when, lambda path=path, line=line: write(path, line)


def gemini(home: Path, folder: Path, pid: int) -> Iterator[Write]:
    append(home / ".gemini/projects.json", json.dumps({"projects": {str(folder): "repo"}}))
    for when, path, line in _lines("gemini", folder):
        yield when, lambda path=path, line=line: append(home / ".gemini/tmp/repo/chats" / path.name, line)


def opencode(home: Path, folder: Path, pid: int) -> Iterator[Write]:
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)

    def run(*statements: tuple[str, tuple]) -> None:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for statement in statements:
                database.execute(*statement)

    run(
        ("CREATE TABLE event (id TEXT PRIMARY KEY, aggregate_id, type, data)", ()),
        ("CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, directory, time_created)", ()),
        ("CREATE TABLE message (id TEXT PRIMARY KEY, data)", ()),
        ("CREATE TABLE part (id TEXT PRIMARY KEY, message_id, data)", ()),
    )
    now = 0.0
    for number, line in enumerate((RECORDED / "transcripts/opencode/events.jsonl").read_text("utf-8").splitlines()):
        event = json.loads(line)
        thing = event.get("part") or event.get("info") or {}
        now = max(now, (event.get("time") or thing.get("time", {}).get("created", 0)) / 1000)
        rows = [("INSERT INTO event VALUES (?, ?, ?, ?)", (number, event["sessionID"], event["type"], line))]
        if event["type"] == "session.created.1":
            values = (thing["id"], thing.get("parentID"), str(folder), thing["time"]["created"])
            rows.append(("INSERT INTO session VALUES (?, ?, ?, ?)", values))
        elif event["type"] == "message.updated.1":
            rows.append(("REPLACE INTO message VALUES (?, ?)", (thing["id"], json.dumps(thing))))
        elif event["type"] == "message.part.updated.1":
            rows.append(("REPLACE INTO part VALUES (?, ?, ?)", (thing["id"], thing["messageID"], json.dumps(thing))))
        yield now, lambda rows=rows: run(*rows)


def aider(home: Path, folder: Path, pid: int) -> Iterator[Write]:
    append(folder / ".aider.input.history", (RECORDED / "transcripts/aider/input.history").read_text("utf-8"))
    history = (RECORDED / "transcripts/aider/chat.history.md").read_text("utf-8")
    started = datetime.fromisoformat(re.findall(r"started at (.*)", history)[0]).timestamp()
    # A prompt or a reply is one write, however many lines it has.
    for piece in re.findall(r"(?:#### .*  \n)+|.*  \n|(?:.*(?<!  )\n)+", history):
        yield started, lambda piece=piece: append(folder / ".aider.chat.history.md", piece)


def writes(agent: str, home: Path, folder: Path, pid: int) -> list[Write]:
    play = {"codex": codex, "claude": claude, "gemini": gemini, "opencode": opencode, "aider": aider}[agent]
    return sorted(play(home, folder, pid), key=lambda write: write[0])
