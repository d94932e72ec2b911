"""Puts the guide where the agents that start in a pane will find it."""

import os

from tamq_hooks import agents
from tamq_hooks.agents.common import teaching
from tamq_hooks.mail import identity
from tamq_hooks.protocol.guide import guide_text
from tamq_hooks.session.repos import Repo
from tamq_hooks.store import files, settings
from tamq_hooks.store.store import Store


def environment(store: Store, repo: Repo, command: str) -> dict[str, str]:
    """The variables to set for the repo's pane, on top of this process's own."""
    if not settings.load(store.root).teach:
        return teaching.variables(None, repo.folder, os.environ)
    folder = os.path.join(store.endpoint(repo.slug).folder, teaching.FOLDER)
    for name, text in teaching.contents(guide_text(repo.slug, identity.peers(store, repo.slug))).items():
        if files.read(path := os.path.join(folder, name)) != (data := text.encode(errors="replace")):
            files.make_folder(os.path.dirname(path), durable=False)  # Each start writes it again.
            files.replace(path, data)
    found = teaching.variables(folder, repo.folder, os.environ)
    if agents.named_in(command) == "aider":
        found |= teaching.for_aider(folder, repo.folder, command, os.environ)
    return found
