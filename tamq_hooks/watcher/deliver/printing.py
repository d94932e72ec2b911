"""Prints mail above the prompt. The occupant gets no input."""

from binascii import crc32

from tamq_hooks.protocol.envelope import envelope
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.deliver.route import Route
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held


class PrintRoute(Route):
    """The write carries a tag that names the attempt. If that comes back through the pipe, the mail was shown."""

    name = "print"
    batch = 200

    def ready(self, occupant: Occupant, attempt: Attempt) -> None:
        if self.pane.tty.is_stopped():
            raise Held("the pane's output is stopped; Ctrl-Q starts it", poll=True)
        if not self.pane.wait(lambda: not self.pane.is_redrawing(), 0.1, every=0.002):
            raise Held("the pane is being drawn again", retry_in=0.02)

    def deliver(self, occupant: Occupant, attempt: Attempt) -> None:
        pane = self.pane
        if pane.saved.own_writes.last_tag in [_tag(f"{m.id}.{m.attempts + 1}") for m in attempt.messages]:
            pane.saved.own_writes.last_tag = 0  # `tamq retry` counts attempts anew, so a tag can come again.
            pane.save()
        attempt.take()
        lines = [line for message in attempt.messages for line in envelope(message, attempt.policy)]
        pane.print_above(lines, _tag(attempt.tokens[-1]))
        attempt.complete()

    def recover(self, attempt: Attempt) -> bool:
        # A kill may have come after some of a batch were completed, so the tag names its last message.
        own_writes, tags = self.pane.saved.own_writes, set(map(_tag, attempt.tokens))
        if own_writes.last_tag not in tags and not self.pane.catch_up():
            raise Held("the pane's output is stopped or far behind", poll=True)
        if own_writes.last_tag in tags:
            attempt.complete()
        else:
            attempt.give_back("nothing had been written when its delivery was cut short", counts=False)
        return False


def _tag(token: str) -> int:
    return crc32(token.encode()) or 1
