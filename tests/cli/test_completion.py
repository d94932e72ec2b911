import shutil

import pytest

from tamq_hooks.mail import lifecycle
from tests.support import post

SHELLS = {
    "bash": (".bashrc", 'eval "$(tamq completion bash)"', "PS1='ready> '"),
    "zsh": (".zshrc", 'autoload -U compinit; compinit -u -D; eval "$(tamq completion zsh)"', "PS1='ready> '"),
    "fish": (
        ".config/fish/config.fish",
        "tamq completion fish | source",
        # Without that folder, fish starts indexing every manual page.
        "mkdir -p $__fish_user_data_dir/generated_completions $__fish_cache_dir/generated_completions 2>/dev/null",
        "set fish_autosuggestion_enabled 0; function fish_prompt; echo 'ready> '; end",
    ),
}


def offers(world, line):
    answer = world.root / "offers"
    asking = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line)), "_ARGCOMPLETE_SHELL": "fish"}
    done = world.tamq(env={**asking, "_ARGCOMPLETE_STDOUT_FILENAME": str(answer), "_ARGCOMPLETE_SUPPRESS_SPACE": "1"})
    assert done.stdout + done.stderr == ""
    return set(filter(None, answer.read_text().split("\v")))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tamq a", {"a", "ack", "allow", "ask"}),
        ("tamq a ", {"a", "b"}),
        ("tamq --mode ", {"output", "inbox", "pushy", "trigger"}),
        ("tamq --ver", {"--version"}),
        ("tamq ./rep", {"./repos/"}),
        ("tamq history --repo ", {"a", "b"}),
        ("tamq send --key ", set()),
        ("tamq send ", {"To:a:", "To:b:", "To:@all:"}),
        ("tamq ask --from a 'to:a,", {"to:a,b:", "to:a,@all:"}),
        ("tamq reply m-1 ", set()),
    ],
)
def test_offers(world, line, expected):
    assert offers(world, line) == expected


def test_ids_are_those_that_the_command_can_act_on(inside):
    failed, pending = post.send_many(["one", "two"])
    post.apply(lifecycle.cancel, failed)
    assert offers(inside, "tamq inspect ") == {failed, pending}
    assert offers(inside, "tamq retry m") == {failed}
    assert offers(inside, f"tamq thread {pending[:-1]}") == {pending}


def test_an_unusable_state_folder_offers_nothing(world):
    world.write(".local/state/tamq", "a file")
    assert offers(world, "tamq inspect ") == set()


@pytest.mark.parametrize("shell", SHELLS)
def test_in_a_real_shell(inside, shell):
    program = shutil.which(shell)
    assert program, f"{shell} is not installed; `make test` sees to that"
    inside.add_repo("flex-auth")
    message_id = post.send("hello")
    startup, *lines = SHELLS[shell]
    inside.write(startup, "\n".join(lines))
    inside.tmux("new-session", "-d", "-x", "120", program, "-i")

    def shows(text):
        inside.until(lambda: text in inside.tmux("capture-pane", "-p").replace("\\:", ":"))

    shows("ready>")
    for typed, completed in (
        ("tamq hist", "tamq history"),
        ("tamq fl", "tamq flex-auth"),
        ("tamq a fl", "tamq a flex-auth"),
        ("tamq inbox --repo fl", "tamq inbox --repo flex-auth"),
        ("tamq send To:fl", "tamq send To:flex-auth:"),
        ("tamq ask 'To:fl", "tamq ask 'To:flex-auth:"),
        ("tamq inspect m-", f"tamq inspect {message_id}"),
    ):
        inside.tmux("send-keys", "C-u", typed, "Tab")
        shows(completed)
