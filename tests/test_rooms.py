"""Rules about the source that import-linter cannot state."""

import ast
import re

from tamq_hooks.tmux.options import GlobalOption, PaneOption, SessionOption
from tests.support.world import ROOT

PACKAGE = ROOT / "tamq_hooks"


def code_outside(*places):
    """Each node of the package's code, with its place. Docstrings are left out."""
    for path in sorted(PACKAGE.rglob("*.py")):
        if not any(path.is_relative_to(PACKAGE / place) for place in places):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            statements = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
            for node in nodes:
                if isinstance(node, ast.expr) and not (isinstance(node, ast.Constant) and id(node) in statements):
                    yield f"{path.relative_to(PACKAGE)}:{node.lineno}", node


def strings_outside(*places):
    found = ((where, node.value) for where, node in code_outside(*places) if isinstance(node, ast.Constant))
    return [(where, value) for where, value in found if isinstance(value, str)]


def test_only_the_tmux_room_builds_a_tmux_command(world):
    commands = set(world.tmux("start-server", ";", "list-commands", "-F", "#{command_list_name}").split())
    assert "set-option" in commands
    is_format = re.compile(r"#\{\D").search  # `#{1,6}` is a regular expression.
    spelt = [where for where, text in strings_outside("tmux") if text.partition(" ")[0] in commands or is_format(text)]
    raw_calls = [
        where
        for where, node in code_outside("tmux")
        if isinstance(node, ast.Attribute) and re.search(r"tmux\.(run|ask|show|read|argv)$", ast.unparse(node))
    ]
    assert spelt + raw_calls == []


def test_code_takes_option_names_from_the_list():
    assert [(where, text) for where, text in strings_outside("tmux/options.py") if "@tamq_" in text] == []


def test_the_list_has_every_option_that_a_script_or_comment_names():
    paths = [*PACKAGE.rglob("*.py"), *PACKAGE.glob("shell/tamq.*"), *ROOT.glob("scripts/*.*"), ROOT / "tamq.tmux"]
    named = {name for path in paths for name in re.findall(r"@tamq_\w+", path.read_text())}
    assert named == {*PaneOption, *SessionOption, *GlobalOption}


def test_only_the_store_knows_the_folders_in_the_state_folder():
    assert [where for where, text in strings_outside("store") if re.match(r"/(run|spool|damaged)(/|$)", text)] == []
