"""gita's registry, read from its files: asking gita itself takes several times as long as a send."""

import csv
import os
import time

from tamq_hooks.errors import TamqError
from tamq_hooks.store import files
from tamq_hooks.store.paths import gita_folder

_REWRITE_SECONDS = 0.05
_cache: dict[str, tuple[object, list[list[str]]]] = {}


def repos() -> dict[str, str]:
    """Each slug's folder. As in gita, the last row for a name wins."""
    return {row[1]: row[0] for row in _rows("repos.csv", ",") if len(row) > 1 and row[1]}


def groups() -> dict[str, list[str]]:
    known = repos()
    rows = (row for row in _rows("groups.csv", ":") if len(row) > 1)
    return {row[0]: _members(row[1].split(" "), known) for row in rows}


def repo_around(folder: str) -> str | None:
    """The innermost registered repo that holds the folder."""
    slugs = {}
    for slug, path in repos().items():
        try:
            status = os.stat(path)
        except OSError:
            continue
        slugs[status.st_dev, status.st_ino] = slug
    folder = os.path.realpath(folder)
    while True:
        if os.path.isdir(folder) and (found := slugs.get((os.stat(folder).st_dev, os.stat(folder).st_ino))):
            return found
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def wait_for_rewrite() -> bool:
    """gita rewrites its files in place. If it may be doing so now, give it a moment and return True."""
    age = time.time() - files.version(f"{gita_folder()}/repos.csv")[0] / 1e9
    if not 0 <= age < _REWRITE_SECONDS:
        return False
    time.sleep(_REWRITE_SECONDS)
    return True


def _members(words: list[str], known: dict[str, str]) -> list[str]:
    """gita joins members with spaces, though a slug may hold one; the longest slug wins."""
    members = []
    while words:
        length = next((n for n in range(min(len(words), 8), 0, -1) if " ".join(words[:n]) in known), 0)
        if length:
            members.append(" ".join(words[:length]))
        words = words[length or 1 :]
    return members


def _rows(name: str, delimiter: str) -> list[list[str]]:
    path = f"{gita_folder()}/{name}"
    version = files.version(path)
    if path not in _cache or _cache[path][0] != version:
        text = os.fsdecode(files.read(path)).removeprefix("\ufeff")
        try:
            _cache[path] = version, list(csv.reader(text.splitlines(keepends=True), delimiter=delimiter))
        except csv.Error as error:
            raise TamqError(f"cannot read gita's registry {path}: {error}; mend or remove that file") from error
    return _cache[path][1]
