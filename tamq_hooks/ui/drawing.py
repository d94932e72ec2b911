"""Messages and repos as styled text. What users wrote enters only through `plain`, so it is never markup."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from textual.content import Content

from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Message, Mode, Origin, State
from tamq_hooks.status.overview import RepoStatus
from tamq_hooks.store.ledger import Event

Repos = Mapping[str, RepoStatus]

# These are the terminal's own colours, and never black or white, so that any theme can show them.
ACCENT = "ansi_blue"
COUNTED = (State.PENDING, State.AWAITING_ACK, State.FAILED)
_STATE_STYLES = {
    State.PENDING: ("○", "ansi_yellow"),
    State.AWAITING_ACK: ("◐", "ansi_cyan"),
    State.INJECTED: ("✓", "ansi_green"),
    State.ACKNOWLEDGED: ("✓", "ansi_green"),
    State.FAILED: ("✗", "ansi_red"),
}
_HELD = "●"  # This marks pending mail that a watcher holds back, and that will go out by itself.
_MAX_SLUG_WIDTH = 16


def plain(text: str, style: str = "") -> Content:
    return Content.styled("\n".join(visible(line).expandtabs(4) for line in text.split("\n")), style)


def cell(text: Content, width: int) -> Content:
    return text.truncate(max(width, 1), ellipsis=True, pad=True)


def joined(parts: Sequence[Content], between: str = " · ") -> Content:
    return plain(between, "dim").join(part for part in parts if part)


def bar(left: Content, right: Content, width: int, fill: str = " ") -> Content:
    """One line with text at both ends. The left is cut if they do not fit."""
    edge = plain(fill * (fill != " "), "dim")
    right = Content.assemble(" ", right, " ", edge) if right else right
    left = Content.assemble(edge, " ", left, " ") if left else left
    left = left.truncate(max(width - right.cell_length, 1), ellipsis=True)
    return Content.assemble(left, (fill * (width - left.cell_length - right.cell_length), "dim"), right)


def keys(hints: Sequence[str], width: int = 1000) -> Content:
    """As many hints, each like "r reply", as fit."""
    line = Content()
    for hint in hints:
        key, _, meaning = hint.partition(" ")
        longer = joined([line, Content.assemble((key, f"bold {ACCENT}"), f" {meaning}")], "  ")
        line = longer if longer.cell_length <= width else line
    return line


def counts(repos: Sequence[RepoStatus]) -> dict[State, int]:
    found = {kind: sum(getattr(repo, kind) for repo in repos) for kind in COUNTED}
    return {kind: count for kind, count in found.items() if count}


def colour(kind: State) -> str:
    return _STATE_STYLES[kind][1]


def totals(repos: Sequence[RepoStatus]) -> Content:
    return joined([plain(f"{count:,} {kind}", colour(kind)) for kind, count in counts(repos).items()])


def badges(repo: RepoStatus) -> Content:
    return Content("").join(plain(f" {_symbol(kind, repo)}{n:,}", colour(kind)) for kind, n in counts([repo]).items())


def state(message: Message, repos: Repos) -> Content:
    return plain(f"{_symbol(message.state, repos.get(message.to))} {message.state}", colour(message.state))


def _symbol(kind: State, repo: RepoStatus | None) -> str:
    is_held = kind is State.PENDING and repo and repo.watched and repo.reason and repo.mode != Mode.INBOX
    return _HELD if is_held else _STATE_STYLES[kind][0]


def window(repo: RepoStatus) -> Content:
    if repo.watched:
        return plain(repo.occupant or "live")
    return plain("not watched", "ansi_red") if repo.live else plain("no window", "dim")


def when(stamp: str, exact: bool = False) -> str:
    moment, now = datetime.fromisoformat(stamp).astimezone(), datetime.now()
    day = "" if moment.date() == now.date() else "%b %d" if moment.year == now.year else "%Y-%m-%d"
    return moment.strftime(f"{day} %H:%M:%S".strip() if exact else day or "%H:%M")


def message_rows(messages: Sequence[Message], repos: Repos, both_ends: bool) -> list[Content]:
    columns = [
        [state(message, repos) for message in messages],
        [plain(when(message.created), "dim") for message in messages],
        [plain(message.sender, "bold") for message in messages],
    ]
    if both_ends:
        columns.append([Content.assemble(("→ ", "dim"), plain(message.to)) for message in messages])
    widths = [min(max((text.cell_length for text in column), default=0), _MAX_SLUG_WIDTH) for column in columns]
    widths[0] = len("✓ acknowledged")  # This is fixed, or the rows would shift as states change.
    return [
        Content(" ").join([*map(cell, row, widths), _summary(message)])
        for message, *row in zip(messages, *columns, strict=True)
    ]


def route(message: Message) -> Content:
    ends = Content.assemble(plain(message.sender, "bold"), " → ", plain(message.to, "bold"))
    marks = {
        "operator": message.origin is Origin.OPERATOR,
        "question": message.asks,
        "reply": message.reply_to,
        "urgent": message.urgent,
    }
    return joined([ends, *(plain(mark) for mark, applies in marks.items() if applies)])


def why(message: Message, repos: Repos) -> Content:
    """Why it waits or failed; nothing if there is nothing to explain."""
    unseen = "the agent's transcript does not show it" if message.confirmed is False else None
    reason = message.reason or unseen
    return Content.assemble(state(message, repos).stylize("bold"), ": ", plain(reason)) if reason else Content()


def body(message: Message, room: int, if_cut: str = "") -> Content:
    more = plain(f"… {if_cut}" if len(message.body) > room else "", "dim")
    return plain(message.body[:room]) + more if message.body else plain("(purged)", "dim")


def step(event: Event) -> Content:
    name = event["event"].partition(".")[2]
    return Content.assemble((when(event["time"], exact=True), "dim"), " ", plain(name))


def short_timeline(events: Sequence[Event], width: int) -> Content:
    """One line: the first step, and as many of the latest as fit."""
    steps = [step(event) for event in events]
    line = joined(steps, " → ")
    for cut in range(2, len(steps)):
        if line.cell_length > width:
            line = joined([steps[0], plain("…", "dim"), *steps[cut:]], " → ")
    return line


def _summary(message: Message) -> Content:
    marks = plain("! " * message.urgent, "bold ansi_red") + plain("↳ " * bool(message.reply_to), "dim")
    return Content.assemble(" ", marks, body(message._replace(body=" ".join(message.body[:400].split())), 400))
