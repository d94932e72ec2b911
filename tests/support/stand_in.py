"""A window whose program passes for an agent: tests/programs/composer.py."""

import json
import shlex
import sys

from tests.support.world import PROGRAMS


def stand_in_command(world, *flags):
    if not (link := world.root / "claude").exists():
        link.symlink_to(PROGRAMS / "composer.py")
    return shlex.join([sys.executable, str(link), *flags])


class StandIn:
    def __init__(self, world, *flags, mode="trigger", teach=False, **settings):
        self.world, self.folder = world, world.repos["b"]
        world.configure(teach=teach, **settings)
        # Without its guide, as if it had been started before TAMQ.
        self.command = "env -u CLAUDE_CODE_PLUGIN_DIRS " * teach + stand_in_command(world, *flags)
        world.start("b", command=self.command, mode=mode)
        world.wait_screen("b", "───")

    def logged(self, kind):
        log = self.folder / "log.jsonl"
        records = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else [])
        return [record[kind] for record in records if kind in record]

    def lines(self):
        """Every line that was submitted. Waiting messages may share a prompt."""
        return [line.rstrip() for text in self.logged("submit") for line in text.split("\n") if line.strip()]

    def wait_for(self, line):
        self.world.until(lambda: line in self.lines())

    def close(self):
        (self.folder / "close").touch()
