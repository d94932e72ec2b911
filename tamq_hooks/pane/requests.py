"""The lines that other processes write to a watcher's FIFO. An empty one means "look at the spool"."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from tamq_hooks.store import wake
from tamq_hooks.store.endpoint import Endpoint


class Requests:
    def __init__(self, endpoint: Endpoint) -> None:
        self._folder = endpoint.folder
        self.fd = wake.listen(endpoint.fifo)  # while this is open, the repo counts as watched
        self.waiting: list[str] = []

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1

    def receive(self) -> None:
        self.waiting += wake.drain(self.fd).decode(errors="replace").split("\n")[:-1]

    def take(self, request: str) -> bool:
        """Whether this request has come. Several of one kind count as one."""
        found = request in self.waiting
        if found:
            self.waiting = [other for other in self.waiting if other != request]
        return found

    def take_fresh(self, request: str) -> bool:
        """The same, counting what has come since the watcher woke."""
        self.receive()
        return self.take(request)

    def enters(self) -> Iterator[tuple[str, bool, Callable[[bool], object]]]:
        """For each Enter that scripts/enter.py holds: the cursor then, whether a colon was typed, and how to answer."""
        known = ("", "fed", "notes", "reload")
        lines = [line.split(" ") for line in self.waiting if line.startswith("enter ")]
        self.waiting = [line for line in self.waiting if line in known]
        for _, pid, cursor, *colon in lines:
            reply = f"{self._folder}/enter.{os.path.basename(pid)}"
            if wake.poke(reply, b""):  # or it gave up waiting, and the key has gone on
                yield cursor, any(colon), partial(_answer, reply)


def _answer(path: str, dealt_with: bool) -> None:
    wake.poke(path, b"y" if dealt_with else b"n")
