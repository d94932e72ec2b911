"""How each repo stands, and why a message waits."""

from collections.abc import Collection
from typing import NamedTuple

from tamq_hooks.protocol.message import Message, Mode, State
from tamq_hooks.store.endpoint import ANSWER_SECONDS, Report, unresponsive
from tamq_hooks.store.history import History
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Tmux


class RepoStatus(NamedTuple):
    repo: str
    live: bool  # The repo has a pane.
    watched: bool  # That pane's watcher runs and answers.
    mode: str
    policy: str
    pending: int
    awaiting_ack: int
    failed: int
    reason: str | None  # This says why its mail waits.
    occupant: str | None
    warning: str | None
    pane: str | None


def stuck_repos(store: Store, repos: Collection[str] | None = None) -> set[str]:
    """The repos whose watcher is stopped or stuck. Finding a new one takes ANSWER_SECONDS."""
    return unresponsive(map(store.endpoint, store.repos_with_endpoint() if repos is None else repos))


def statuses(history: History, tmux: Tmux, stuck: Collection[str] | None = None) -> list[RepoStatus]:
    """A caller that must not wait gives `stuck`, from an earlier `stuck_repos`."""
    store = history.store
    stuck = stuck_repos(store) if stuck is None else stuck
    managed, counts = panes.managed(tmux), history.counts()
    started, with_damage = set(store.repos_with_endpoint()), store.repos_with_damage()
    found = []
    for repo in sorted({*managed, *counts, *started, *with_damage}):
        pane, count = managed.get(repo), counts.get(repo, {})
        report = store.endpoint(repo).report() if repo in started else Report()
        watched = repo in started and store.endpoint(repo).is_watched() and not (pane and pane.dead)
        live = watched or bool(pane and not pane.dead)
        pending = count.get(State.PENDING, 0)
        reason = _reason(repo, report if watched else None) if pending else None
        if watched and repo in stuck:
            watched, reason = False, _stuck_reason(report)
        elif live and not watched:
            reason = f"its pane is not watched (another plugin may have taken its pipe); `tamq {repo}` repairs it"
        warnings = [report.warning] if watched and report.warning else []
        if repo in with_damage and (damaged := store.spool(repo).set_aside_paths()):
            warnings.append(f"{len(damaged)} damaged or foreign file(s) set aside in {store.spool(repo).aside}")
        status = RepoStatus(
            repo=repo,
            live=live,
            watched=watched,
            mode=(pane and pane.mode) or report.mode,
            policy=(pane and pane.policy) or report.policy,
            pending=pending,
            awaiting_ack=count.get(State.AWAITING_ACK, 0),
            failed=count.get(State.FAILED, 0),
            reason=reason,
            occupant=report.occupant if watched else None,
            warning="; ".join(warnings) or None,
            pane=pane.id if pane else None,
        )
        found.append(status)
    return found


def with_reasons(store: Store, messages: list[Message], stuck: Collection[str] | None = None) -> list[Message]:
    """The messages, each pending one with the reason why it waits at this moment."""
    reasons = {}
    repos = {message.to for message in messages if message.state is State.PENDING}
    stuck = stuck_repos(store, repos) if stuck is None else stuck
    for repo in repos:
        endpoint = store.endpoint(repo)
        report = endpoint.report() if endpoint.is_watched() else None
        reasons[repo] = _stuck_reason(report) if report and repo in stuck else _reason(repo, report)
    return [m._replace(reason=reasons[m.to]) if m.state is State.PENDING else m for m in messages]


def _stuck_reason(report: Report) -> str:
    fix = f"`kill -CONT {report.pid}` resumes a stopped one, and `kill -9 {report.pid}` has it replaced"
    return f"its watcher has not answered for {ANSWER_SECONDS} s; {fix if report.pid else 'look again soon'}"


def _reason(repo: str, report: Report | None) -> str | None:
    if report is None:
        return f"no watched window; `tamq {repo}` starts one"
    return "inbox mode; `tamq inbox` reads it" if report.mode is Mode.INBOX else report.reason
