"""Turns what a user names, a slug or a path, into a repo that gita knows."""

import os
import sys
from typing import NamedTuple

from tamq_hooks.errors import TamqError
from tamq_hooks.mail import identity
from tamq_hooks.mail.accept import check_slug
from tamq_hooks.store import registry
from tamq_hooks.system import spawn


class Repo(NamedTuple):
    slug: str
    folder: str


def resolve(words: list[str]) -> list[Repo]:
    """All or nothing: one wrong word registers none of the paths."""
    known = registry.repos()
    paths = {word: os.path.abspath(word) for word in words if word not in known and _is_git_repo(word)}
    for word in words:
        if word not in known and word not in paths and os.sep in word and os.path.isdir(word):
            raise TamqError(f"{word} is not the top of a git repo; name that, or run `git init` there")
        if word not in paths:
            _checked(identity.registered(word))
    if new := [path for path in dict.fromkeys(paths.values()) if not _slug_at(path)]:
        _register(new)
    return list(dict.fromkeys(_checked(_slug_at(paths[word]) if word in paths else word) for word in words))


def _checked(slug: str) -> Repo:
    check_slug(slug)
    folder = registry.repos()[slug]
    if not os.path.isdir(folder):
        raise TamqError(f"{slug}'s folder {folder} is missing; put it back, or `gita add` the repo where it is now")
    return Repo(slug, folder)


def _is_git_repo(path: str) -> bool:
    is_bare = all(os.path.exists(os.path.join(path, name)) for name in ("HEAD", "objects", "refs"))
    return bool(path) and (os.path.exists(os.path.join(path, ".git")) or is_bare)


def _slug_at(path: str) -> str:
    real = os.path.realpath(path)
    return next((slug for slug, folder in registry.repos().items() if os.path.realpath(folder) == real), "")


def _register(paths: list[str]) -> None:
    done = spawn.run([sys.executable, "-E", "-P", "-X", "utf8", "-m", "gita", "add", *paths])
    for path in paths:
        if not _slug_at(path):
            said = (done.stderr or done.stdout).decode(errors="replace").strip().rpartition("\n")[2]
            raise TamqError(f"gita did not register {path} ({said}); see what `gita add` says about it")
