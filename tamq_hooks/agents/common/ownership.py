"""Tells this pane's conversation from others in the same folder, where the transcript names no process.

A turn is this pane's when its text appears on this pane's screen as it is recorded.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tamq_hooks.agents.common import launch
from tamq_hooks.agents.common.agent import Agent, Composer, ComposerState, Kind, Record
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.vt.screen import Screen

FRESH_SECONDS = 5.0  # A turn in this pane makes output, which has the transcript read within this time.
TIE_SECONDS = 0.7  # If another agent was given the same words, this pane's own record appears within this time.
SAMPLE_SIZE = 120  # This many letters of a text are looked for on the screen.
SHORTEST_SAMPLE = 8  # Fewer letters could be on any screen.
_TEXTS = (Kind.PROMPT, Kind.REPLY)


class Entry(NamedTuple):
    time: float
    record: Record


def letters(text: str) -> str:
    """What is left of a text however it is wrapped, framed and rendered."""
    return re.sub(r"[\W_]+", "", text) or "".join(text.split())


def samples(record: Record) -> set[str]:
    """The pieces of a text to look for. A reply's are from its end, which is drawn only as it is recorded."""
    if record.kind not in _TEXTS:
        return set()
    if record.kind is Kind.PROMPT:
        whole = letters(record.text)
        return {whole[:SAMPLE_SIZE], whole[-SAMPLE_SIZE:]} - {""}
    whole = letters(re.sub(r"(?m)^ *```.*", "", record.text))
    return {whole[-SAMPLE_SIZE:], whole[-SAMPLE_SIZE // 6 :]} - {""}


class SharedFolderAgent(Agent):
    """An agent whose conversations are found by folder. Subclasses give `entries`."""

    def prepare(self) -> None:
        self.mine: list[str] = []  # The latest turn of these conversations began here. The newest is last.
        self.unassigned: dict[str, list[Entry]] = {}
        self.matched_at: dict[str, float] = {}  # The text of these unassigned conversations appeared at these times.
        self.tied: set[str] = set()  # Several conversations said this, so only a reply can tell them apart.
        self.foreign: list[str] = []  # The latest prompt of these conversations never appeared here.
        self.doubted: set[str] = set()  # These unassigned conversations have a reply that may be this pane's.
        self.recent: list[tuple[str, str]] = []  # This pane's latest texts are kept as (conversation, sample).
        self.rival_search = (0.0, False)  # The search is slow, so its time and its result are kept.
        self.pasted = ""  # The end of TAMQ's last paste is kept, since it may scroll off at once.
        self.reads = 0

    def entries(self) -> list[Entry]:
        """The new records of every conversation in this folder, each conversation's in order."""
        raise NotImplementedError

    def conversation_rows(self, screen: Screen) -> list[str]:
        return screen.rows()

    def is_rival(self, other: Agent) -> bool:
        return other.folder == self.folder

    def may_have_unseen_rival(self) -> bool:
        """Whether a conversation in this folder may be held by something other than this agent's program."""
        return False

    def shows_paste(self, composer: Composer, text: str) -> bool:
        self.pasted = letters(text)[-SAMPLE_SIZE:]
        return super().shows_paste(composer, text)

    def records(self, look: Callable[[], Screen]) -> list[Record]:
        found: list[Record] = []
        for entry in self.entries():
            name = entry.record.conversation
            # Every prompt is checked: a conversation can be resumed in another terminal.
            if entry.record.kind is not Kind.PROMPT and name in self.mine and name not in self.unassigned:
                found += self._take([entry])
            elif entry.record.kind in _TEXTS or name in self.unassigned:
                self.unassigned.setdefault(name, []).append(entry)
                if entry.record.kind is Kind.PROMPT and name in self.foreign:
                    self.foreign.remove(name)
        if self.unassigned:
            page, is_idle = "", False
            with suppress(TmuxError, OSError):  # The pane may have closed just after the agent's last reply.
                page = self._page(screen := look())
                is_idle = self.composer(screen).state in (ComposerState.EMPTY, ComposerState.DRAFT)
            page += f" {self.pasted}"
            found += self._assign(page)
            self.doubted = {name for name in self.unassigned if self._is_in_doubt(name, page, is_idle)}
            found += self._expire(page)
        else:
            self.tied.clear()
        expiries = [self.unassigned[name][-1].time + FRESH_SECONDS for name in self.doubted]
        self.read_due = max(min(expiries), time.time()) + 0.1 if expiries else None
        self.reads += 1
        return found

    def _page(self, screen: Screen) -> str:
        page = letters("\n".join(self.conversation_rows(screen)))
        composer = self.composer(screen)
        if composer.state is ComposerState.DRAFT and (draft := letters(composer.text)):
            before, _, after = page.rpartition(draft)
            return before + after
        return page

    def _assign(self, page: str) -> list[Record]:
        found: list[Record] = []
        now = time.time()
        for name in [name for name in self.unassigned if name in self.mine]:
            entries = self.unassigned[name]
            # A prompt is often recorded just before it is drawn; that is not worth a search for rivals.
            due = entries[-1].record.kind is not Kind.PROMPT or now - entries[0].time > TIE_SECONDS
            if self._shown(entries, page) or (due and now - entries[0].time < FRESH_SECONDS and self._alone()):
                found += self._take(self.unassigned.pop(name))

        matches = [name for name in self.unassigned if name not in self.mine and self._matches(name, page, now)]
        self.matched_at = {name: self.matched_at.get(name, now) for name in matches}
        if len(matches) > 1:
            self._warn_of_doubt()
            self.matched_at = {}
            shown = [sample for name in matches for sample in set(self._shown(self.unassigned[name], page))]
            self.tied = {sample for sample in shown if shown.count(sample) > 1} | self.tied
        elif matches and (now - self.matched_at[matches[0]] > TIE_SECONDS or self._alone()):
            found += self._take(self.unassigned.pop(matches[0]))
        return found

    def _is_in_doubt(self, name: str, page: str, is_idle: bool) -> bool:
        """Whether an unassigned conversation has a reply that is not plainly another pane's."""
        prompts, replies = ([entry for entry in self.unassigned[name] if entry.record.kind is kind] for kind in _TEXTS)
        if not replies:
            return False
        if name in self.doubted or name in self.mine:
            return True
        if name not in self.foreign and (shown := self._shown(replies, page)):
            return not prompts or bool(self._shown(prompts, page)) or self._is_distinctive(name, shown)
        return not is_idle and self._alone()  # A menu or a pager may cover the turn.

    def _expire(self, page: str) -> list[Record]:
        """Gives up on the conversations that did not appear in time."""
        untied: list[Record] = []
        for name, entries in list(self.unassigned.items()):
            if time.time() - entries[-1].time > FRESH_SECONDS and name not in self.matched_at:
                del self.unassigned[name]
                if entries[0].record.kind is Kind.PROMPT and not self._shown(entries[:1], page):
                    self.foreign = [*self.foreign[-15:], name]
                if name in self.mine:
                    self.mine.remove(name)
                    self._warn_of_doubt()
                if name in self.doubted:
                    self.doubted.remove(name)
                    untied += [e.record._replace(kind=Kind.UNTIED) for e in entries if e.record.kind is Kind.REPLY]
        return untied

    def _matches(self, name: str, page: str, now: float) -> bool:
        """Whether the screen says that a conversation which was not this pane's has become so."""
        entries = [entry for entry in self.unassigned[name] if entry.record.kind in _TEXTS]
        fresh = [
            entry for entry in entries if self.matched_at.get(name, now) - entry.time < FRESH_SECONDS or not self.reads
        ]
        if not fresh:  # The watcher was held up, or this is what a neighbour did while the pane was quiet.
            replies = [entry for entry in entries if entry.record.kind is Kind.REPLY]
            return self._is_distinctive(name, self._shown(replies[-1:], page)) and self._alone()
        shown = [sample for sample in self._shown(fresh, page) if sample not in self.tied]
        if not shown or self._alone():
            return bool(shown)
        prompts = [entry for entry in fresh if entry.record.kind is Kind.PROMPT]
        if prompts and not self._shown(prompts[-1:], page):
            # Only a reply too long for the screen can have pushed its prompt off it.
            reply = letters(fresh[-1].record.text)
            if fresh[-1] is prompts[-1] or reply[:SAMPLE_SIZE] in page:
                return False
        if name in self.foreign:
            return False
        if not self._is_distinctive(name, shown) and not self.mine and fresh[-1].record.kind is Kind.REPLY:
            self._warn_of_doubt()
        return self._is_distinctive(name, shown)

    def _shown(self, entries: list[Entry], page: str) -> list[str]:
        return [sample for entry in entries for sample in samples(entry.record) if sample in page]

    def _is_distinctive(self, name: str, shown: list[str]) -> bool:
        """Whether these are on the screen for no other reason than that conversation."""
        known = [sample for conversation, sample in self.recent if conversation != name]
        return any(len(sample) >= SHORTEST_SAMPLE and not any(sample in text for text in known) for sample in shown)

    def _alone(self) -> bool:
        if self.may_have_unseen_rival():
            return False
        if time.time() - self.rival_search[0] > TIE_SECONDS:
            rivals = (type(self)(other, self.since) for other in launch.others(self.process, self.name))
            self.rival_search = (time.time(), any(map(self.is_rival, rivals)))
        return not self.rival_search[1]

    def _warn_of_doubt(self) -> None:
        self.warning = f"cannot tell this {self.name} from another in the same folder; its last turn sent nothing"

    def _take(self, entries: list[Entry]) -> list[Record]:
        name = entries[0].record.conversation
        if any(self.pasted in samples(entry.record) for entry in entries):
            self.pasted = ""
        self.mine = [*(other for other in self.mine[-3:] if other != name), name]
        self.recent = [*self.recent, *((name, sample) for entry in entries for sample in samples(entry.record))][-24:]
        return [entry.record for entry in entries]
