"""Acts on an agent's turn: sends its blocks, ties them to the mail that began it, and says what was not sent."""

from contextlib import closing

from tamq_hooks.agents.common.agent import Agent, Kind, Record
from tamq_hooks.agents.common.ownership import letters, samples
from tamq_hooks.mail.accept import Draft
from tamq_hooks.protocol.address import split
from tamq_hooks.protocol.blocks import Block, BlockEvent, InertCommand, NearMiss
from tamq_hooks.protocol.message import Message, Origin
from tamq_hooks.protocol.reply import blocks_in
from tamq_hooks.store import registry
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.store import Store
from tamq_hooks.vt.screen import Screen
from tamq_hooks.vt.text import fingerprint
from tamq_hooks.watcher.conversation import Conversation, Turn
from tamq_hooks.watcher.outbox import Outbox, block_draft
from tamq_hooks.watcher.pane import WatchedPane

_SHORTEST_SAMPLE = 4
_RECENT_MESSAGES = 50


class Replies:
    def __init__(self, pane: WatchedPane, store: Store, outbox: Outbox) -> None:
        self.pane, self.store, self.outbox = pane, store, outbox

    @property
    def conversation(self) -> Conversation:
        return self.pane.saved.conversation

    def read(self, agent: Agent, record: Record) -> None:
        """Every record comes here. A prompt then goes to one of the `began_by_` methods too."""
        conversation = self.conversation
        if record.kind is Kind.UNTIED:
            self._untied(record.text)
            return
        if record.conversation != conversation.name:
            conversation.begin(record.conversation)
            conversation.turn = Turn()
        if pieces := {piece for piece in samples(record) if len(piece) >= _SHORTEST_SAMPLE}:
            conversation.last_words[record.kind.value] = pieces
        if record.kind is Kind.REPLY:
            self._reply(agent, record.text)
        elif record.kind is Kind.TOOL:
            conversation.is_hop = False
        elif record.kind is Kind.TURN_END:
            self._end_turn()

    def began_by_mail(self, message_id: str, is_alone: bool) -> None:
        conversation = self.conversation
        mail = conversation.placed.get(message_id)
        conversation.turn, conversation.is_hop = Turn((mail,) if mail else ()), True
        conversation.turn.question = mail if mail and mail.asks and is_alone else None
        conversation.is_taught |= bool(mail and mail.has_lesson)

    def began_by_note(self) -> None:
        # The note may say that an answer was refused. The asker still waits, so the next try must reach it.
        self.conversation.turn = Turn(tuple(mail for mail in self.conversation.turn.mail if mail.asks))

    def began_by_operator(self, has_sent: bool) -> None:
        """Before a turn has ended well, the operator's words only steer it or take it up again."""
        conversation = self.conversation
        if conversation.turn.has_ended:
            conversation.turn = Turn()
        conversation.turn.question, conversation.is_hop = None, False
        conversation.turn.has_sent |= has_sent

    def notice_clearing(self, agent: Agent, screen: Screen) -> None:
        """Most transcripts show `/clear` only with the next prompt, which is too late to put the lesson in it.

        The latest words have left the screen by then. If they left for another reason, the lesson is only repeated.
        """
        conversation = self.conversation
        if (name := agent.conversation_now()) is not None:
            conversation.is_taught &= name == conversation.name
        elif conversation.is_taught:
            page = letters("".join(screen.rows()))
            conversation.is_taught = any(piece in page for text in conversation.last_words.values() for piece in text)

    def events_in(self, text: str) -> list[BlockEvent]:
        return blocks_in(text, self.pane.stream.collector.max_bytes, self.outbox.names_a_repo)

    def _reply(self, agent: Agent, text: str) -> None:
        turn = self.conversation.turn
        turn.last_text = text if turn.question and text.strip() else turn.last_text
        events = [event for event in self.events_in(text) if not _is_echo(event, agent.operator_said)]
        for event in events:
            if isinstance(event, Block):
                self._block(event)
            elif isinstance(event, NearMiss):
                self._near_miss(event)
        self.outbox.from_worker([event for event in events if isinstance(event, InertCommand)])

    def _block(self, block: Block) -> None:
        conversation, turn, name = self.conversation, self.conversation.turn, _address(block.text)
        is_several = name not in registry.repos()  # `accept` finds out whom a list or a group reaches.
        answers = tuple(mail.id for mail in turn.mail if is_several or mail.sender == name)
        if turn.question and turn.question.sender in self.outbox.reached_by(block.text):
            turn.question = None
        is_cut = block.lines_left > (1 if conversation.knows_of_cuts else 0)
        if block.lines_left and not is_cut:
            self.outbox.tell(f"the line after the message to {name} was not part of it")
        self.outbox.tell_if_unclosed(block)
        self._send(block_draft(self.pane.repo, block)._replace(answers=answers, more_may_follow=is_cut))

    def _send(self, draft: Draft) -> None:
        self.conversation.turn.has_sent = True
        if self.conversation.is_hop:
            self.store.endpoint(self.pane.repo).renew_chain()
        self.outbox.add(draft._replace(by_agent=True))

    def _near_miss(self, miss: NearMiss) -> None:
        name = _address(miss.text)
        self.outbox.tell(reason := f"not sent to {name}: {miss.why}")
        if miss.seems_meant:
            self._record_refusal(reason)
            self.conversation.turn.near_miss = (
                f"a line of your reply was {reason}. If it was meant as a new message, "
                f"start a plain line with To:{name}: and its text. If not, do nothing."
            )

    def _untied(self, text: str) -> None:
        blocks = [event for event in self.events_in(text) if isinstance(event, Block)]
        if names := ", ".join(dict.fromkeys(_address(b.text) for b in blocks if self.outbox.names_a_repo(b.text))):
            reason = f"not sent to {names}: a reply may be this pane's or that of another agent in the same folder"
            self._record_refusal(reason)
            # In a tie both agents' copies come here, and an agent that was told twice would send twice.
            is_new = fingerprint(text) != self.conversation.last_untied
            self.conversation.last_untied = fingerprint(text)
            self.outbox.tell(f"{reason}. If you wrote it, send it again. If not, do nothing.", agent_too=is_new)

    def _end_turn(self) -> None:
        turn = self.conversation.turn
        if (turn.question or (turn.near_miss and not turn.has_sent)) and not self.conversation.is_hop:
            by_tools = self._sent_by_tools(turn)
            turn.has_sent |= bool(by_tools)
            if turn.question and any(message.reply_to == turn.question.id for message in by_tools):
                turn.question = None
        if turn.question and turn.last_text:
            text = f"{turn.question.sender}:\n{turn.last_text.strip(chr(10)).rstrip()}"
            self._send(Draft(self.pane.repo, text, Origin.WORKER, reply_to=turn.question.id))
        elif turn.question:
            self.outbox.tell(f"{turn.question.id} from {turn.question.sender} has no answer: the turn had no text")
        if turn.near_miss and not turn.has_sent:
            self.outbox.tell_agent(turn.near_miss)
        # An agent can begin a turn by itself, and that one answers nothing but a question that is still open.
        self.began_by_note()
        self.conversation.turn.has_ended = True

    def _sent_by_tools(self, turn: Turn) -> list[Message]:
        """What the turn sent with `tamq send`, `tamq reply` or an MCP tool."""
        with logged("looking for what a turn sent", OSError), closing(History(self.store)) as history:
            recent = history.newest(self.pane.repo, limit=_RECENT_MESSAGES)
            answers = history.replies(turn.question.id) if turn.question else []
            sent = [m for m in recent if m.origin is Origin.CLI and m.created >= turn.began] + answers
            return [message for message in sent if message.sender == self.pane.repo]
        return []

    def _record_refusal(self, reason: str) -> None:
        if self.pane.saved.budget.allows_refusal():
            self.store.record("message.rejected", {"from": self.pane.repo, "origin": Origin.WORKER, "reason": reason})


def _address(text: str) -> str:
    return split(text, registry.repos())[0]


def _is_echo(event: BlockEvent, said: list[str]) -> bool:
    """An agent that repeats its operator's line is not sending it again."""
    texts = (event.text, event.text.partition("\n")[0]) if said and isinstance(event, Block | NearMiss) else ()
    return any("".join(text.split()) in said for text in texts)
