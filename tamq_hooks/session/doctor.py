"""What `tamq doctor` looks at. It repairs nothing, and each finding that is not `ok` names its fix."""

import os
import platform
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from enum import StrEnum

from tamq_hooks import __version__
from tamq_hooks.errors import TamqError
from tamq_hooks.mail.accept import check_slug
from tamq_hooks.session import plugin, round_trip
from tamq_hooks.status import overview
from tamq_hooks.store import error_log, files, registry, repair, settings_file
from tamq_hooks.store.paths import bundled, gita_folder, state_folder
from tamq_hooks.store.paths import settings_file as settings_path
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store, explain, has_state
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Tmux
from tamq_hooks.tmux.options import GlobalOption

_ERRORS_SHOWN = 10


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"  # TAMQ works, but the user may want to know.
    FAIL = "FAIL"


Findings = Iterator[tuple[Verdict, str]]


def findings() -> Iterator[tuple[str, Verdict, str]]:
    failed: set[str] = set()
    for subject, (check, needs) in _CHECKS.items():
        try:
            for verdict, text in () if needs & failed else check():
                failed |= {subject} if verdict is Verdict.FAIL else set()
                yield subject, verdict, text
        except (TamqError, OSError) as error:
            failed.add(subject)
            yield subject, Verdict.FAIL, str(explain(error, state_folder()))


def _tamq() -> Findings:
    yield Verdict.OK, f"{__version__} on Python {platform.python_version()}, {platform.system()}; {sys.executable}"
    if not shutil.which("tamq"):
        folder = shlex.quote(os.path.dirname(sys.executable))
        clone = os.path.exists(bundled("Makefile"))
        fix = f"run `make -C {shlex.quote(bundled(''))} install`" if clone else f"add {folder} to it"
        yield Verdict.NOTE, f"`tamq` is not on the PATH; {fix}"


def _tmux() -> Findings:
    tmux = Tmux()
    name = tmux.version()
    yield Verdict.OK, f"{name.removeprefix('tmux ')}; {tmux.program}"
    if (running := tmux.server_version()) and not name.endswith(running):
        yield Verdict.NOTE, f"the running server is {running}; when you can, restart it with `tmux kill-server`"


def _settings() -> Findings:
    path = settings_path()
    values = settings_file.parse(files.read(path), path, Settings._field_defaults)
    yield Verdict.OK, f"{path} sets {', '.join(values)}" if values else f"the defaults; {path} can change them"
    for name in () if os.path.exists(path) else files.names(os.path.dirname(path)):
        if name.lower() in ("config.yml", "config.yaml", "config.yaml.txt"):
            yield Verdict.NOTE, f"{name} in that folder is not read; rename it config.yaml"


def _state() -> Findings:
    root = nearest = state_folder()
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    try:
        # Some file systems, such as a Windows drive under WSL, take files but no FIFOs.
        with tempfile.TemporaryDirectory(dir=nearest) as folder:
            os.mkfifo(f"{folder}/fifo")
    except OSError as error:
        fix = "make it a writable folder on a local disk, or set TAMQ_STATE_DIR to one"
        raise TamqError(f"cannot use {root} ({nearest}: {error.strerror}); {fix}") from None
    if not has_state():
        yield Verdict.OK, f"{root} will hold the messages"
        return
    Store().require_room()
    if os.stat(root).st_mode & 0o077:
        yield Verdict.NOTE, f"other users can look into {root}; run `chmod 700 {shlex.quote(root)}`"
    else:
        yield Verdict.OK, root


def _repos() -> Findings:
    if not (known := registry.repos()):
        yield Verdict.NOTE, "gita knows no repo yet; `tamq PATH` registers one and starts its window"
        return
    yield Verdict.OK, f"{len(known)} in {gita_folder()}/repos.csv"
    for slug, folder in known.items():
        try:
            check_slug(slug)
        except TamqError as error:
            yield Verdict.NOTE, str(error)
        if not os.path.isdir(folder):
            yield Verdict.NOTE, f"{slug}'s folder {folder} is missing; put it back, or `gita add` its new place"


def _plugin() -> Findings:
    tmux = Tmux()
    if not tmux.server_version():
        yield Verdict.NOTE, "no tmux server runs; run this again inside tmux to check the keys and the status line"
    elif problem := tmux.option(GlobalOption.PROBLEM).strip():
        yield Verdict.FAIL, f"{problem.removeprefix('tamq: ')}; then load tmux.conf again"
    elif not (root := tmux.option(GlobalOption.FOLLOWS)):
        yield Verdict.NOTE, f"not loaded; for the keys and the status line, put in tmux.conf: {plugin.config_line()}"
    else:
        keys = plugin.popup_keys(tmux)
        yield Verdict.OK, "; ".join(["loaded", *(f"prefix {key} opens the {view}" for key, view in keys.items())])
        for view, default in plugin.DEFAULT_KEYS.items():
            if view not in keys.values() and not tmux.option(f"@tamq-{view}-key"):
                yield Verdict.NOTE, f"prefix {default} was taken; choose another with `set -g @tamq-{view}-key KEY`"
        if root != state_folder():
            fix = f"tmux set-environment -g TAMQ_STATE_DIR {shlex.quote(state_folder())}"
            yield Verdict.NOTE, f"it shows the messages in {root}; run `{fix}` and load tmux.conf again"


def _windows() -> Findings:
    tmux = Tmux()
    if not (panes.managed(tmux) or has_state()):
        return
    with repair.opened(Store()) as history:
        statuses = overview.statuses(history, tmux)
    if watched := [status.repo for status in statuses if status.watched]:
        yield Verdict.OK, f"watched: {', '.join(watched)}"
    for status in statuses:
        if status.live and not status.watched:
            yield Verdict.FAIL, f"{status.repo}: {status.reason}"
        elif status.reason:
            yield Verdict.NOTE, f"{status.repo} has {status.pending} waiting: {status.reason}"
        if status.warning:
            yield Verdict.NOTE, f"{status.repo}: {status.warning}"
        if os.path.exists(log := history.store.endpoint(status.repo).crash_log):
            yield Verdict.NOTE, f"{status.repo}'s watcher has crashed before; report {log}, then delete it"


def _errors() -> Findings:
    if lines := error_log.lines():
        yield Verdict.NOTE, f"TAMQ went on after {len(lines)} error(s), listed in {error_log.path()}; the newest:"
        yield from ((Verdict.NOTE, line) for line in lines[-_ERRORS_SHOWN:])


def _round_trip() -> Findings:
    round_trip.check()
    yield Verdict.OK, "two windows on a scratch tmux server exchanged a question and its answer"


# Each check is skipped if one that it depends on has failed.
_CHECKS: dict[str, tuple[Callable[[], Findings], set[str]]] = {
    "tamq": (_tamq, set()),
    "tmux": (_tmux, set()),
    "settings": (_settings, set()),
    "state": (_state, set()),
    "repos": (_repos, set()),
    "plugin": (_plugin, {"tmux"}),
    "windows": (_windows, {"tmux", "state"}),
    "errors": (_errors, {"state"}),
    "round trip": (_round_trip, {"tmux"}),
}
