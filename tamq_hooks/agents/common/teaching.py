"""Gives agents the guide through their environment, beside whatever the user has there."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from tamq_hooks.agents.common import files
from tamq_hooks.system import process as processes
from tamq_hooks.system.process import Process

FOLDER = "tamq-guide"  # A path through a folder of this name is TAMQ's, here and in scripts/pane.sh.
_GUIDE = "guide.md"
_HOOK = {"type": "command", "command": f'cat "$CLAUDE_PLUGIN_ROOT/{_GUIDE}"'}
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_MANAGED_PLIST = "/Library/Managed Preferences/com.anthropic.claudecode.plist"


def contents(guide: str) -> dict[str, str]:
    """The files of a guide's folder, which is also a plugin for Claude Code."""
    return {
        _GUIDE: guide,
        ".claude-plugin/plugin.json": json.dumps({"name": FOLDER, "description": "Says how to message other repos"}),
        "hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [_HOOK]}]}}),
    }


def variables(folder: str | None, repo_folder: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """What to set for Claude Code and opencode. A guide inherited from another pane goes, even with no `folder`."""
    plugins = [path for path in inherited.get("CLAUDE_CODE_PLUGIN_DIRS", "").split(":") if path and FOLDER not in path]
    if folder and ":" not in folder and _claude_runs_plugins(repo_folder, inherited):
        plugins.append(folder)
    found = {"CLAUDE_CODE_PLUGIN_DIRS": ":".join(plugins)}
    with suppress(ValueError, TypeError, AttributeError):  # The user's own may hold comments, and then stays as it is.
        config = json.loads(inherited.get("OPENCODE_CONFIG_CONTENT") or "{}")
        own = [path for path in config.get("instructions", []) if FOLDER not in path]
        if folder or own != config.get("instructions", []):
            ours = [f"{folder}/{_GUIDE}"] if folder else []
            found["OPENCODE_CONFIG_CONTENT"] = json.dumps(config | {"instructions": own + ours})
    return {name: value for name, value in found.items() if value != inherited.get(name, "")}


def for_aider(folder: str, repo_folder: str, command: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """`AIDER_READ` replaces any `read` setting. So it is set for one command, and only if there can be none."""
    if FOLDER not in inherited.get("AIDER_READ", FOLDER) or "AIDER_ENV_FILE" in inherited:
        return {}
    if re.search(r"[;&|]|\s(-c|--conf|--read|--env)", command):
        return {}
    paths = [
        f"{place}/{name}" for place in (repo_folder, inherited.get("HOME")) for name in (".aider.conf.yml", ".env")
    ]
    has_own = _any_holds(paths, rb"(?m)^[^#\n]*(\bread['\"]?\s*:|AIDER_READ)")
    return {} if has_own else {"AIDER_READ": f"{folder}/{_GUIDE}"}


def is_in(process: Process, variable: str) -> bool:
    """Whether a process started with the guide in this variable."""
    return FOLDER in processes.environment(process.pid).get(variable, "")


def _claude_runs_plugins(repo_folder: str, inherited: Mapping[str, str]) -> bool:
    """Claude Code refuses to start with a plugin that policy forbids, and with hooks off the plugin says nothing."""
    home = inherited.get("CLAUDE_CONFIG_DIR") or f"{inherited.get('HOME')}/.claude"
    paths = [_MANAGED_PLIST, f"{home}/remote-settings.json", f"{home}/settings.json"]
    paths += [f"{repo_folder}/.claude/{name}" for name in ("settings.json", "settings.local.json")]
    for folder in _MANAGED:
        paths.append(f"{folder}/managed-settings.json")
        with suppress(OSError):  # Claude Code cannot read it either.
            paths += [f"{folder}/managed-settings.d/{name}" for name in files.names(f"{folder}/managed-settings.d")]
    return not _any_holds(paths, rb'(disableSideloadFlags|disableAllHooks|allowManagedHooksOnly)(?!"\s*:\s*false)')


def _any_holds(paths: Iterable[str], pattern: bytes) -> bool:
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), open(path, "rb") as file:  # The agent cannot read it either.
            if re.search(pattern, file.read()):
                return True
    return False
