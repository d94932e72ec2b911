"""The lines that other processes write to a watcher's FIFO. An empty one means "look at the spool"."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from tamq_hooks.store import wake
from tamq_hooks.store.endpoint import Endpoint


class Requests:
    def __init__(self, endpoint: Endpoint) -> None:
        self._folder, self._fifo = endpoint.folder, endpoint.fifo
        self.fd = wake.listen(endpoint.fifo)  # While this is open, the repo counts as watched.
        self.waiting: list[str] = []

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1

    def wake_loop(self) -> None:
        """Another thread may call this."""
        wake.poke(self._fifo, b"ping\n")

    def receive(self) -> None:
        if self.fd >= 0:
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

    def held_keys(self) -> Iterator[tuple[bool, bool, Callable[[bool], object]]]:
        """For each key that scripts/enter.py holds: whether it confirms, whether a colon was typed, and its answer."""
        known = ("", "fed", "notes", "reload")
        lines = [line.split(" ") for line in self.waiting if line.startswith("key ")]
        self.waiting = [line for line in self.waiting if line in known]
        for _, pid, request, *typed in lines:
            reply = f"{self._folder}/enter.{os.path.basename(pid)}"
            if wake.poke(reply, b"."):  # Otherwise it has given up waiting, and has held the key back.
                yield request == "send", any(typed), partial(_answer, reply)


def _answer(path: str, may_pass: bool) -> None:
    wake.poke(path, b"y" if may_pass else b"n")
