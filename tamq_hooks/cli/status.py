"""`tamq status`."""

from tamq_hooks.cli import options, output
from tamq_hooks.cli.options import Args
from tamq_hooks.cli.tables import print_table
from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.status import overview
from tamq_hooks.tmux.client import Tmux

status_arguments = options.add_json


def status(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        repos = overview.statuses(history, Tmux())
    if args.json:
        output.write_now(output.as_json({"repos": [repo._asdict() for repo in repos]}))
    elif not repos:
        print("No repo has a window or mail yet. `tamq REPO...` starts some.")
    else:
        headings = ("repo", "window", "mode", "policy", "pending", "awaiting_ack", "failed", "runs")
        rows = [
            (r.repo, _window(r), r.mode, r.policy, r.pending, r.awaiting_ack, r.failed, r.occupant or "") for r in repos
        ]
        print_table(headings, rows)
        for repo in repos:
            for remark in filter(None, (repo.reason, repo.warning)):
                print(visible(f"- {repo.repo}: {remark}"))


def _window(repo: overview.RepoStatus) -> str:
    return "watched" if repo.watched else "not watched" if repo.live else "no window"
