"""Where things are."""

import os

# The variables that decide these places. A watcher gets them from whoever started it.
LOCATING_VARIABLES = ("HOME", "TAMQ_STATE_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "GITA_PROJECT_HOME")


def state_folder() -> str:
    chosen = os.environ.get("TAMQ_STATE_DIR") or _xdg("XDG_STATE_HOME", "~/.local/state") + "/tamq"
    return os.path.abspath(os.path.expanduser(chosen))


def watcher_lock(root: str, repo: str) -> str:
    """It lies in the folder that holds all else about a repo's watcher."""
    return f"{root}/run/repos/{folder_name(repo)}/watcher.lock"


def start_lock(root: str) -> str:
    return f"{root}/run/start.lock"


def bin_folder(root: str) -> str:
    """It holds a `tamq` script for the panes, if the PATH has none."""
    return f"{root}/run/bin"


def settings_file() -> str:
    return _xdg("XDG_CONFIG_HOME", "~/.config") + "/tamq/config.yaml"


def gita_folder() -> str:
    return (os.environ.get("GITA_PROJECT_HOME") or _xdg("XDG_CONFIG_HOME", "~/.config")) + "/gita"


def bundled(name: str) -> str:
    """A file of the plugin bundle: inside an installed package, or beside the package in a clone."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed = f"{package}/bundle"
    return os.path.join(installed if os.path.isdir(installed) else os.path.dirname(package), name)


def shell_hooks() -> str:
    return os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + "/shell"


def folder_name(slug: str) -> str:
    """A slug as a file name that differs from every other slug's, even where case does not count."""
    name = "".join(
        char if char in "-_." or (char.isalnum() and char == char.casefold()) else _escaped(char) for char in slug
    )
    return _escaped(".") + name[1:] if name.startswith(".") else name


def slug_of(name: str) -> str:
    head, *escapes = os.fsencode(name).split(b"%")
    return os.fsdecode(head + b"".join(bytes.fromhex(part[:2].decode()) + part[2:] for part in escapes))


def _escaped(char: str) -> str:
    return "".join(f"%{byte:02X}" for byte in os.fsencode(char))


def _xdg(variable: str, default: str) -> str:
    return os.environ.get(variable) or os.path.expanduser(default)
