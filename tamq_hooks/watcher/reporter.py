"""What a watcher tells people: notices in its pane, and the report that `tamq status` reads."""

import os

from tamq_hooks.protocol.envelope import note
from tamq_hooks.protocol.message import Mode, Policy
from tamq_hooks.store import wake
from tamq_hooks.store.endpoint import Report
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.store import Store
from tamq_hooks.watcher.occupant import Kind
from tamq_hooks.watcher.pane import WatchedPane


class Reporter:
    def __init__(self, pane: WatchedPane, store: Store) -> None:
        self.pane, self.store = pane, store
        self.published = Report()
        self._last_notice = ""

    def show_notices(self) -> None:
        pane = self.pane
        notices = list(pane.saved.notices)
        if (kind := pane.occupant().kind) is Kind.NOTHING:
            return  # A dead pane's terminal may be another pane's by now.
        if kind not in (Kind.AGENT, Kind.FULL_SCREEN) and (pane.tty.is_stopped() or pane.is_redrawing()):
            return
        try:
            if kind in (Kind.AGENT, Kind.FULL_SCREEN):
                self._last_notice = notices[-1]  # Nobody may be attached, so `tamq status` shows it too.
                pane.control.flash(note("; ".join(notices)))
            else:
                pane.pump()
                pane.print_above([note(notice) for notice in notices])
        finally:  # After a kill, a notice is better shown twice than not at all.
            del pane.saved.notices[: len(notices)]
            pane.save()

    def publish(self, occupant: str, reason: str | None, *warnings: str | None) -> None:
        control = self.pane.control
        if not self.pane.saved.agent and not self.pane.stream.full_screen:
            self._last_notice = ""
        report = Report(
            socket=control.tmux.socket,
            pane=control.id,
            server=control.info.server,
            pid=os.getpid(),
            mode=Mode(control.info.mode),
            policy=Policy(control.info.policy),
            occupant=occupant,
            reason=reason,
            warning="; ".join(text for text in (*warnings, self._last_notice) if text and text not in (reason or ""))
            or None,
            guide_files=self.pane.saved.agent.guide_files if self.pane.saved.agent else None,
        )
        if report != self.published:
            with logged("publishing a watcher's report", OSError):
                self.store.endpoint(self.pane.repo).publish(report)
                self.published = report
                wake.poke_listeners(self.store.listeners)
