"""`tamq guide`."""

import os

from tamq_hooks.cli import marked_section, options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TamqError
from tamq_hooks.mail import identity
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.guide import guide_text
from tamq_hooks.store import files, registry
from tamq_hooks.store.endpoint import Report

_FILES = ("AGENTS.md", "CLAUDE.md")


def guide_arguments(parser: Parser) -> None:
    options.add_repo(parser, "whose guide (default: the pane's repo, else the folder's)")
    parser.add_argument(
        "--write",
        nargs="?",
        const="",
        metavar="FILE",
        help="keep it in a marked section of FILE; a bare name is in the repo (default: the one that its agent reads)",
    )


def guide(args: Args) -> None:
    with options.opened_store() as store:
        repo = identity.own_repo(store, "--repo") if args.repo is None else args.repo
        text = guide_text(identity.registered(repo), identity.peers(store, repo))
        report = store.endpoint(repo).report() if store.endpoint(repo).is_watched() else Report()
    if args.write is None:
        output.write_now(text)
        return
    for path in _targets(repo, args.write, report):
        print(visible(f"{'wrote the' if marked_section.keep(path, text) else 'no change to the'} guide in {path}"))


def _targets(repo: str, given: str, report: Report) -> list[str]:
    if os.sep in given:
        return [given]
    folder = registry.repos()[repo]
    if not os.path.isdir(folder):
        raise TamqError(f"{repo}'s folder {folder} is gone; register its new place with `gita add PATH`")
    if given:
        return [os.path.join(folder, given)]
    paths = [os.path.join(folder, name) for name in dict.fromkeys((*(report.guide_files or ()), *_FILES))]
    marked = [path for path in paths if marked_section.is_in(files.read(path))]
    if report.guide_files is None:
        return marked or [next(filter(os.path.exists, paths), paths[0])]
    if not (read := paths[: len(report.guide_files)]):
        raise TamqError(f"{report.occupant} reads no file by itself; name one that it is set to read: --write FILE")
    return list(dict.fromkeys([next(filter(os.path.exists, read), read[0]), *marked]))
