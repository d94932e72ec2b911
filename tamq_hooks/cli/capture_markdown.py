"""Ledger events as Markdown for a person to review.

Every line starts with a mark of the report's own, so no line is routable, wherever the report is cut.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby

from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import timestamp
from tamq_hooks.store.ledger import Event

# An underscore inside a word is plain text, and names like awaiting_ack read better unescaped.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_NOT_DETAILS = {"time", "event", "message_id", "from", "to", "body", "seq", "order", "created", "due", "backfilled"}


def markdown(
    events: list[Event], states: Mapping[str, int], filters: Mapping[str, str | None], is_cut: bool, now: float
) -> str:
    """`states` counts the events' messages by the state that they are in now."""
    given = ", ".join(f"{name} {_text(value)}" for name, value in filters.items() if value)
    lines = [
        "# TAMQ protocol capture",
        "",
        f"- Captured: {timestamp(now)} (all times are UTC)",
        f"- Filters: {given or 'none'}",
        f"- Events: {f'the newest {len(events)}; `--limit` reaches further back' if is_cut else len(events)}",
        "",
        "## Summary",
        "",
        "| Topic | In these events |",
        "|---|---|",
        *(f"| {topic} | {found} |" for topic, found in _summary(events, states).items()),
        "",
        "## Events",
    ]
    for day, of_day in groupby(events, key=lambda event: event["time"][:10]):
        lines += ["", f"### {_text(day)}", "", *(line for event in of_day for line in _item(event))]
    return "\n".join(lines if events else [*lines, "", "None match."]) + "\n"


def _summary(events: list[Event], states: Mapping[str, int]) -> dict[str, str]:
    def values(name: str, field: str) -> list[str]:
        return [str(event.get(field, "not recorded")) for event in events if event["event"] == name]

    # Reading an inbox, or an answer, is an attempt and its completion in one event.
    completed = values("delivery.completed", "mode")
    attempts = len(values("delivery.attempted", "mode")) + completed.count("inbox") + completed.count("ask")
    omitted: Counter[str] = Counter()
    for kind, count in zip(values("refusals.omitted", "kind"), values("refusals.omitted", "count"), strict=True):
        omitted[kind] += int(count) if count.isdecimal() else 0
    return {
        "Provenance of accepted messages": _tally(values("message.accepted", "origin")),
        "Delivery attempts": f"{attempts} made, {len(completed)} completed",
        "Failures": _tally(values("delivery.failed", "reason")),
        "Worker blocks closed": _tally(values("block.closed", "reason")),
        "Limit blocks": _tally(values("limit.blocked", "reason")),
        "Rejected messages": _tally(values("message.rejected", "reason")),
        "Commands applied": _tally(values("command.applied", "command")),
        "Commands refused": _tally(values("command.refused", "reason")),
        **({"Refusals that were only counted": _tally(omitted)} if omitted else {}),
        "Outcomes (each message's state now)": _tally(states),
    }


def _tally(values: Iterable[str]) -> str:
    """Each kind with its count, commonest first. A reason's advice, after its semicolon, is left to the event."""
    counts: Counter[str] = Counter()
    for value, count in Counter(values).items():
        counts[value.partition(";")[0]] += count
    return "; ".join(f"{count} × {_text(kind)}" for kind, count in counts.most_common()) or "none"


def _item(event: Event) -> Iterator[str]:
    words = [f"- {_text(event['time'][11:-1])}", f"**{_text(event['event'])}**"]
    if "message_id" in event:
        words.append(_text(str(event["message_id"])))
    words += [f"{end} {_text(str(event[end]))}" for end in ("from", "to") if end in event]
    details = [
        _text(name if value is True else f"{name}: {value}")
        for name, value in event.items()
        if name not in _NOT_DETAILS and (name, value) != ("attempts", 0)
    ]
    if event.get("backfilled"):
        details.append("*backfilled from the spool*")
    if event.get("body") == "":
        details.append("*body purged*")
    yield " ".join(words) + (f" ({', '.join(details)})" if details else "")
    if body := event.get("body"):
        # The fence keeps the body from being read as Markdown, and the quote keeps it from being routed.
        fence = "`" * max(len(run) + 1 for run in ["``", *re.findall("```+", body)])
        yield from (f"  > {line}" for line in (f"{fence}text", *map(visible, body.split("\n")), fence))


@lru_cache(maxsize=1024)
def _text(value: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(value))
