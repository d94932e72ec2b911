"""Every message, from any source, is checked and committed here."""

import os
import re
import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tamq_hooks.errors import OverLimit, TamqError, UsageError
from tamq_hooks.protocol import address
from tamq_hooks.protocol.message import ID_LENGTH, ID_LETTERS, ID_PATTERN, Message, Origin, timestamp
from tamq_hooks.protocol.secrets import credential_in
from tamq_hooks.store import registry
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.ledger import Event
from tamq_hooks.store.paths import folder_name
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Change, NotSynced, Store, explain

if TYPE_CHECKING:
    from tamq_hooks.mail.budget import LineBudget
    from tamq_hooks.mail.links import Lookup

LONGEST_KEY = 200
_MOST_IDS = 200  # Only this many of the ids in one body are looked up.


class Draft(NamedTuple):
    sender: str
    text: str  # This is what follows `To:`.
    origin: Origin
    key: str | None = None
    first_use_of_key: bool = False  # The caller knows that there is no earlier message to look for.
    ttl: float | None = None
    urgent: bool = False
    reply_to: str | None = None
    answers: tuple[str, ...] = ()  # These ids count as named in the text, since their messages began its turn.
    more_may_follow: bool = False
    by_agent: bool = False  # The agent that wrote it is told what became of it.
    question_id: str | None = None  # A question's id is chosen ahead, so that its asker can listen first.
    events: tuple[tuple[str, Event], ...] = ()  # These events led to the draft, and are recorded with it.


class Sent(list[Message]):
    """The messages that one draft became, one for each recipient. They will be delivered."""

    warning: str | None = None  # The sender must be told this, if the disk failed after they were queued.


Outcome = Sent | TamqError


def new_id() -> str:
    return "m-" + "".join(ID_LETTERS[byte % len(ID_LETTERS)] for byte in os.urandom(ID_LENGTH))


def tidied(text: str) -> str:
    """Text as a user gives it, with plain line ends and no blank lines after it."""
    text = text.replace("\r\n", "\n")
    end = text.find("\n", len(text.rstrip()))
    return text if end < 0 else text[:end]


def text_after_to(text: str) -> str:
    """What follows `To:` in a whole message as a user gives it."""
    if "\x1b" in "".join(text.split(":", 2)[:2]):  # Coloured output is read as a pane would show it.
        text = re.sub(r"\x1b\[[0-9;:]*[mK]", "", text)
    rest = address.addressed(tidied(text).lstrip())
    if rest is None:
        raise TamqError("a message must start with its address, like 'To:audit-core: please review'")
    return rest


def reply_text(original: Message, body: str) -> str:
    """A draft's text for an answer to `original`."""
    return f"{original.sender}: {tidied(body)}"


def send(store: Store, settings: Settings, draft: Draft) -> Sent:
    """Accept one draft: a message for each recipient, durable by the time this returns."""
    (outcome,) = accept(store, settings, [draft])
    if isinstance(outcome, TamqError):
        raise outcome
    return outcome


def accept(
    store: Store,
    settings: Settings,
    drafts: Sequence[Draft],
    budget: "LineBudget | None" = None,
) -> list[Outcome]:
    """Accept or refuse each draft, in order. They share one commit, which is what makes a burst cheap."""
    outcomes: list[Outcome] = []
    for draft in drafts:
        try:
            outcomes.append(_messages_for(store, settings, draft, budget))
        except TamqError as refusal:
            outcomes.append(refusal)
    written = [message for outcome in outcomes if isinstance(outcome, list) for message in outcome]
    errors = store.write_drafts(written)
    for number, outcome in enumerate(outcomes):
        # A spool that cannot be written refuses its own mail, and not the rest of the batch.
        if isinstance(outcome, Sent) and (failed := [errors[m.id] for m in outcome if m.id in errors]):
            outcomes[number] = explain(failed[0], store.root)
    outcomes = _commit_all(store, drafts, outcomes, budget)
    kept = {message.id for outcome in outcomes if isinstance(outcome, Sent) for message in outcome}
    for message in written:
        if message.id not in kept:
            store.spool(message.to).remove_draft(message)
    return outcomes


def _commit_all(
    store: Store, drafts: Sequence[Draft], outcomes: list[Outcome], budget: "LineBudget | None"
) -> list[Outcome]:
    # A refusal that is past its budget is only counted, so a flood of them takes neither the lock nor a sync.
    recorded = [n for n, draft in enumerate(drafts) if _is_recorded(budget, draft, outcomes[n])]
    accepted = [(draft, outcome) for draft, outcome in zip(drafts, outcomes, strict=True) if isinstance(outcome, Sent)]
    committed = list(outcomes)

    def commit(change: Change, lookup: "Lookup | None") -> None:
        for number in recorded:
            committed[number] = _commit(change, lookup, drafts[number], outcomes[number])

    try:
        if linked := [(draft, sent) for draft, sent in accepted if _needs_history(draft)]:
            from tamq_hooks.mail import links  # SQLite is slow to import, and a plain send does without it.

            ids = {message_id for draft, _ in linked for message_id in _ids_named(draft)}
            links.with_lookup(store, [message for _, sent in linked for message in sent], ids, commit)
        elif recorded:
            with store.change(sync_ledger=bool(accepted)) as change:
                commit(change, None)
    except OSError as error:
        return [_after_failure(store, outcome, error) for outcome in committed]
    return committed


def _is_recorded(budget: "LineBudget | None", draft: Draft, outcome: Outcome) -> bool:
    return isinstance(outcome, Sent) or not budget or draft.origin is not Origin.WORKER or budget.allows_refusal()


def _after_failure(store: Store, outcome: Outcome, error: OSError) -> Outcome:
    """A failed commit is taken back. Where the disk refused that too, the message is in new/, and so it is sent."""
    if isinstance(outcome, TamqError):
        return outcome
    if isinstance(error, NotSynced) and outcome[0].seq:  # Without a `seq`, an earlier repair failed to sync.
        return _in_doubt(outcome, error)
    with logged("looking for a message after a failed commit", OSError):
        if queued := [message for message in outcome if store.spool(message.to).holds_new(message.id)]:
            return _in_doubt(queued, error)
    return explain(OSError(error.errno, error.strerror, error.filename), store.root)


def _in_doubt(messages: list[Message], error: OSError) -> Sent:
    sent = Sent(messages)
    sent.warning = (
        f"sent as {', '.join(f'{message.id} to {message.to}' for message in messages)}, but the disk then failed "
        f"({error.strerror}), so a power cut could lose it; check the disk, and do not resend"
    )
    return sent


def check_slug(slug: str) -> None:
    """gita takes any name at all; a few cannot stand in an address or name a folder."""
    if slug != slug.strip() or not slug.isprintable() or len(os.fsencode(folder_name(slug))) > 255 or slug[:1] == ":":
        raise TamqError(f"the slug {slug!a} cannot be addressed; give the repo a plainer one with `gita rename`")


def _messages_for(store: Store, settings: Settings, draft: Draft, budget: "LineBudget | None") -> Sent:
    # The size is checked first, so that nothing else has to cope with a huge text.
    slugs = registry.repos()
    name, body = address.split(draft.text, slugs)
    _check_body(body, settings)
    if kind := credential_in(f"{draft.text}\n{draft.key}"):
        raise TamqError(f"the message holds what looks like {kind}; say where the secret is kept instead")
    if draft.key is not None and not (0 < len(draft.key) <= LONGEST_KEY and draft.key.isprintable()):
        raise UsageError(f"a key must be 1 to {LONGEST_KEY} printable characters")
    if draft.ttl is not None and draft.ttl <= 0:
        raise UsageError("a ttl must be more than 0")
    try:
        recipients = recipients_of(store, name, draft.sender, slugs)
    except TamqError:
        if not registry.wait_for_rewrite():
            raise
        return _messages_for(store, settings, draft, budget)
    if draft.question_id and len(recipients) > 1:
        raise TamqError(f"a question goes to one repo, and '{name}' names {len(recipients)}; ask each in turn")
    if budget and draft.origin is Origin.WORKER:
        budget.spend(body.count("\n") + 1, settings.lines_per_minute, time.monotonic())
    now = time.time()
    hops = 1 if draft.origin is Origin.OPERATOR else store.endpoint(draft.sender).hops_so_far() + 1
    shared = Message("", draft.sender, "", draft.origin, body, timestamp(now), draft.reply_to, draft.key, hops)
    due = int((now + draft.ttl) * 1000) if draft.ttl is not None else 0
    shared = shared._replace(
        asks=bool(draft.question_id), urgent=draft.urgent, due=due, more_may_follow=draft.more_may_follow
    )
    return Sent(shared._replace(id=draft.question_id or new_id(), to=to) for to in recipients)


def recipients_of(store: Store, name: str, sender: str, slugs: Collection[str]) -> list[str]:
    found = address.recipients(name, sender, slugs, lambda: {**registry.groups(), "all": store.live_repos()})
    for slug in (sender, *found):
        check_slug(slug)
    return found


def _check_body(body: str, settings: Settings) -> None:
    fix = "put the detail in a file and send its path"
    if len(body.encode(errors="replace")) > settings.max_bytes:
        raise OverLimit(f"the message is larger than max_bytes ({settings.max_bytes}); {fix}")
    if body.count("\n") >= settings.max_lines:
        raise OverLimit(f"the message has more lines than max_lines ({settings.max_lines}); {fix}")
    if not body.strip():
        raise TamqError("the message is empty; write its text after the address")
    try:
        body.encode()
    except UnicodeEncodeError:
        raise TamqError("the message is not valid UTF-8; convert it, for example with iconv") from None


def _ids_named(draft: Draft) -> list[str]:
    named = re.findall(rf"\b{ID_PATTERN}\b", draft.text) if "m-" in draft.text else []
    return list(dict.fromkeys([draft.reply_to, *named] if draft.reply_to else named))[:_MOST_IDS] + list(draft.answers)


def _needs_history(draft: Draft) -> bool:
    return bool(_ids_named(draft) or (draft.key and not draft.first_use_of_key))


def _commit(change: Change, lookup: "Lookup | None", draft: Draft, outcome: Outcome) -> Outcome:
    if isinstance(outcome, list):
        if lookup is None or not _needs_history(draft):
            _record_draft_events(change, draft, outcome)
            return Sent(map(change.add, outcome))
        from tamq_hooks.mail import links

        try:
            earlier = {} if draft.first_use_of_key else links.sent_before(change, lookup, outcome)
            if not earlier:
                _record_draft_events(change, draft, outcome)
            named = _ids_named(draft)
            return Sent(earlier.get(m.to) or links.add_linked(change, lookup, m, named) for m in outcome)
        except TamqError as refusal:
            outcome = refusal
    _record_draft_events(change, draft, [])
    for event in ("limit.blocked", "message.rejected") if isinstance(outcome, OverLimit) else ("message.rejected",):
        change.record(event, {"from": draft.sender, "origin": draft.origin, "reason": str(outcome)})
    return outcome


def _record_draft_events(change: Change, draft: Draft, messages: list[Message]) -> None:
    to = messages[0].to if len(messages) == 1 else None
    for event, fields in draft.events:
        change.record(event, {"from": draft.sender, "to": to, **fields})
