"""The optional config.yaml."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tamq_hooks.protocol.message import Mode, Policy
from tamq_hooks.store import files
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.paths import settings_file


class Settings(NamedTuple):
    mode: str = Mode.OUTPUT
    policy: str = Policy.TERMINAL_WRITE
    max_lines: int = 400
    max_bytes: int = 65536
    lines_per_minute: int = 2000
    loop_limit: int = 50
    max_attempts: int = 5
    ack_timeout: float = 300.0
    startup_grace: float = 1.0
    teach: bool = True


def load(root: str, path: str = "") -> Settings:
    """The settings, or TamqError if the file is wrong.

    The last good reading is kept in the state folder `root`, so that a send need not import PyYAML.
    """
    path = path or settings_file()
    data = files.read(path)
    return _settings_in(data, path, root) if data else Settings()


@lru_cache(maxsize=1)
def _settings_in(data: bytes, path: str, root: str) -> Settings:
    source, settings = _remembered(root)
    if source != data.hex():
        from tamq_hooks.store.settings_file import parse

        settings = Settings(**parse(data, path, Settings._field_defaults))
        with logged("keeping a copy of the settings", OSError):
            files.make_folder(f"{root}/run")
            files.replace(f"{root}/run/settings.json", json.dumps([data.hex(), settings._asdict()]).encode())
    return settings


def last_good(root: str) -> Settings:
    """What a watcher goes on with while the file is broken, so that no message is lost to a typing slip."""
    return _remembered(root)[1]


def _remembered(root: str) -> tuple[str, Settings]:
    with suppress(OSError, ValueError, TypeError):
        source, values = json.loads(files.read(f"{root}/run/settings.json"))
        return source, Settings(**values)
    return "", Settings()
