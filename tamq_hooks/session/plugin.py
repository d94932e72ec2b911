"""What loading the plugin does: two keys and the status line. Windows need none of it."""

import re
import shlex
import sys

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.address import unknown
from tamq_hooks.session import programs, session_options
from tamq_hooks.status import status_line
from tamq_hooks.store.paths import bundled
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import bindings, plugin, window_counts
from tamq_hooks.tmux.client import Tmux, TmuxError

DEFAULT_KEYS = {"inbox": "Q", "status": "G"}

_SIZE = (r"[1-9]\d{1,3}|([1-9]\d|100)%", "a number of cells like 120, or a share like 90%")
_KEY = (r"\S+", "a key like Q or C-q, or none")
# Each option has a default, a pattern for its values, and that pattern in words.
_OPTIONS = {
    "@tamq-inbox-key": ("", *_KEY),
    "@tamq-status-key": ("", *_KEY),
    "@tamq-popup-width": ("90%", *_SIZE),
    "@tamq-popup-height": ("90%", *_SIZE),
    window_counts.OPTION: ("on", "(?i)on|off", "on or off"),
}
_OURS = re.compile(r"tamq_hooks ui --view (\w+)")


def config_line() -> str:
    return plugin.config_line(shlex.join([bundled("tamq.tmux"), sys.executable]))


def load(tmux: Tmux) -> None:
    """Loading can be repeated. A wrong option spoils only itself, and the error lists every one."""
    tmux.version()
    options, wrong = _options(tmux)
    wrong += _bind_keys(tmux, options)
    session_options.install(tmux)
    status_line.follow(Store(), tmux)
    if wrong:
        raise TamqError("; ".join(wrong))


def popup_keys(tmux: Tmux) -> dict[str, str]:
    """The view that each of TAMQ's keys opens."""
    return _ours_among(bindings.bindings(tmux, "prefix"))


def _ours_among(bindings: dict[str, str]) -> dict[str, str]:
    return {key: ours[1] for key, line in bindings.items() if (ours := _OURS.search(line))}


def _options(tmux: Tmux) -> tuple[dict[str, str], list[str]]:
    """Each option's value, and what is wrong."""
    values, wrong = {name: default for name, (default, *_) in _OPTIONS.items()}, []
    for name, value in plugin.user_options(tmux).items():
        if name not in _OPTIONS:
            wrong.append(str(unknown("option", name, _OPTIONS, "docs/install.md lists them")))
        elif re.fullmatch(_OPTIONS[name][1], value):
            values[name] = value
        elif value:
            wrong.append(_bad_value(name, value))
    return values, wrong


def _bad_value(name: str, value: str) -> str:
    return f"{name} is '{value}'; set it to {_OPTIONS[name][2]}"


def _bind_keys(tmux: Tmux, options: dict[str, str]) -> list[str]:
    bound = bindings.bindings(tmux, "prefix")
    ours = _ours_among(bound)
    chosen = {view: options[f"@tamq-{view}-key"] for view in DEFAULT_KEYS}
    taken = {*(bound.keys() - ours.keys()), *chosen.values()}
    keys = {view: chosen[view] or ("none" if default in taken else default) for view, default in DEFAULT_KEYS.items()}
    tmux.source([plugin.unbind(key) for key in ours.keys() - keys.values()])
    wrong, size = [], (options["@tamq-popup-width"], options["@tamq-popup-height"])
    for view, key in keys.items():
        try:
            if key.lower() != "none":
                plugin.bind_popup(tmux, key, f"Show TAMQ's {view}", programs.tamq("ui", "--view", view), *size)
        except TmuxError:
            wrong.append(_bad_value(f"@tamq-{view}-key", key))
    return wrong
