"""Tells this pane's conversation from others in the same folder, where the transcript names no process.

A turn is this pane's when its text appears on this pane's screen as it is recorded.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tamq_hooks.agents.base import Agent, Composer, Kind, Record, Showing
from tamq_hooks.agents.common import launch
from tamq_hooks.terminal.screen import Screen
from tamq_hooks.terminal.tmux import TmuxError

FRESH = 5.0  # seconds: a turn in this pane makes output, which has the transcript read by then
HEAD_START = 0.7  # seconds for this pane's own record to appear, if another agent was given the same words
SAMPLE = 120  # letters of a text that are looked for on the screen
TELLING = 8  # fewer letters could be on any screen


class Entry(NamedTuple):
    conversation: str
    time: float
    record: Record


def letters(text: str) -> str:
    """What is left of a text however it is wrapped, framed and rendered."""
    return re.sub(r"[\W_]+", "", text) or "".join(text.split())


def samples(record: Record) -> set[str]:
    """The pieces of a text to look for. A reply's are from its end, which is drawn only as it is recorded."""
    if record.kind is Kind.PROMPT:
        whole = letters(record.text)
        return {whole[:SAMPLE], whole[-SAMPLE:]} - {""}
    whole = letters(re.sub(r"(?m)^ *```.*", "", record.text))
    return {whole[-SAMPLE:], whole[-SAMPLE // 6 :]} - {""}


class SharedFolderAgent(Agent):
    """An agent whose conversations are found by folder. Subclasses give `entries`."""

    def prepare(self) -> None:
        self.mine: list[str] = []  # the conversations whose latest turn began here, newest last
        self.held: dict[str, list[Entry]] = {}
        self.claimed: dict[str, float] = {}  # when the text of a held conversation appeared on the screen
        self.tied: set[str] = set()  # what several of them said: only a reply can still tell them apart
        self.strangers: list[str] = []  # conversations whose latest prompt never did
        self.recent: list[tuple[str, str]] = []  # (conversation, sample) of this pane's latest texts
        self.company = (0.0, False)  # when the other processes were last searched, and whether one was found
        self.pasted = ""  # the end of what TAMQ last put in the composer, which may scroll off at once
        self.reads = 0

    def entries(self) -> list[Entry]:
        """The new records of every conversation in this folder, each conversation's in order."""
        raise NotImplementedError

    def conversation_rows(self, screen: Screen) -> list[str]:
        return screen.rows()

    def is_rival(self, other: Agent) -> bool:
        return other.folder == self.folder

    def shows_paste(self, composer: Composer, text: str) -> bool:
        self.pasted = letters(text)[-SAMPLE:]
        return super().shows_paste(composer, text)

    def records(self, look: Callable[[], Screen]) -> list[Record]:
        found: list[Record] = []
        for entry in self.entries():
            name = entry.conversation
            if entry.record.kind is Kind.REPLY and name in self.mine and name not in self.held:
                found += self._take([entry])
            else:  # every prompt is checked: a conversation can be resumed in another terminal
                self.held.setdefault(name, []).append(entry)
                if entry.record.kind is Kind.PROMPT and name in self.strangers:
                    self.strangers.remove(name)
        if self.held:
            page = ""
            with suppress(TmuxError, OSError):  # the pane may have closed just after the agent's last reply
                page = self._page(look())
            found += self._judge(f"{page} {self.pasted}")
        else:
            self.tied.clear()
        self.reads += 1
        return found

    def _page(self, screen: Screen) -> str:
        page = letters("\n".join(self.conversation_rows(screen)))
        composer = self.composer(screen)
        if composer.showing is Showing.DRAFT and (draft := letters(composer.text)):
            before, _, after = page.rpartition(draft)
            return before + after
        return page

    def _judge(self, page: str) -> list[Record]:
        found: list[Record] = []
        now = time.time()
        for name in [name for name in self.held if name in self.mine]:
            entries = self.held[name]
            # A prompt is often recorded just before it is drawn; that is not worth a search for company.
            due = entries[-1].record.kind is Kind.REPLY or now - entries[0].time > HEAD_START
            if self._shown(entries, page) or (due and now - entries[0].time < FRESH and self._alone()):
                found += self._take(self.held.pop(name))

        claims = [name for name in self.held if name not in self.mine and self._claims(name, page, now)]
        self.claimed = {name: self.claimed.get(name, now) for name in claims}
        if len(claims) > 1:
            self._doubt()
            self.claimed = {}
            shown = [sample for name in claims for sample in set(self._shown(self.held[name], page))]
            self.tied = {sample for sample in shown if shown.count(sample) > 1} | self.tied
        elif claims and (now - self.claimed[claims[0]] > HEAD_START or self._alone()):
            found += self._take(self.held.pop(claims[0]))

        for name, entries in list(self.held.items()):
            if now - entries[-1].time > FRESH and name not in self.claimed:
                del self.held[name]
                if entries[0].record.kind is Kind.PROMPT and not self._shown(entries[:1], page):
                    self.strangers = [*self.strangers[-15:], name]
                if name in self.mine:
                    self.mine.remove(name)
                    self._doubt()
        return found

    def _claims(self, name: str, page: str, now: float) -> bool:
        """Whether the screen says that a conversation which was not this pane's has become so."""
        entries = self.held[name]
        fresh = [entry for entry in entries if self.claimed.get(name, now) - entry.time < FRESH or not self.reads]
        if not fresh:  # the watcher was held up, or this is what a neighbour did while the pane was quiet
            replies = [entry for entry in entries if entry.record.kind is Kind.REPLY]
            return self._telling(name, self._shown(replies[-1:], page)) and self._alone()
        shown = [sample for sample in self._shown(fresh, page) if sample not in self.tied]
        if not shown or self._alone():
            return bool(shown)
        prompts = [entry for entry in fresh if entry.record.kind is Kind.PROMPT]
        if prompts and not self._shown(prompts[-1:], page):
            # Only a reply too long for the screen can have pushed its prompt off it.
            reply = letters(fresh[-1].record.text)
            if fresh[-1] is prompts[-1] or reply[:SAMPLE] in page:
                return False
        if name in self.strangers:
            return False
        if not self._telling(name, shown) and not self.mine and fresh[-1].record.kind is Kind.REPLY:
            self._doubt()
        return self._telling(name, shown)

    def _shown(self, entries: list[Entry], page: str) -> list[str]:
        return [sample for entry in entries for sample in samples(entry.record) if sample in page]

    def _telling(self, name: str, shown: list[str]) -> bool:
        """Whether these are on the screen for no other reason than that conversation."""
        known = [sample for conversation, sample in self.recent if conversation != name]
        return any(len(sample) >= TELLING and not any(sample in text for text in known) for sample in shown)

    def _alone(self) -> bool:
        if time.time() - self.company[0] > HEAD_START:
            rivals = (type(self)(other, self.since) for other in launch.others(self.process))
            self.company = (time.time(), any(map(self.is_rival, rivals)))
        return not self.company[1]

    def _doubt(self) -> None:
        self.warning = f"cannot tell this {self.name} from another in the same folder; its last turn sent nothing"

    def _take(self, entries: list[Entry]) -> list[Record]:
        name = entries[0].conversation
        if any(self.pasted in samples(entry.record) for entry in entries):
            self.pasted = ""
        self.mine = [*(other for other in self.mine[-3:] if other != name), name]
        self.recent = [*self.recent, *((name, sample) for entry in entries for sample in samples(entry.record))][-24:]
        return [entry.record for entry in entries]
