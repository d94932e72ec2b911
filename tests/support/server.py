"""A user's tmux server, and what they see of it."""

import re

PREFIX = "\x02"


def start(world, *conf):
    """Start the server with these lines as tmux.conf. Its one session, `work`, is none of TAMQ's."""
    path = world.write(".tmux.conf", "".join(f"{line}\n" for line in conf))
    world.tmux("new-session", "-d", "-s", "work", "cat")
    return path


def plugin_line(world):
    return world.tamq("plugin").stdout.strip()


def keys(world):
    """The view that each key opens."""
    return dict(re.findall(r"-T prefix +(\S+) .*ui --view (\w+)", world.tmux("list-keys", "-T", "prefix")))


def problem(world):
    return world.tmux("show-options", "-gqv", "@tamq_problem")


def bar(world, session="tamq"):
    """The status line's text, without its styles."""
    drawn = world.tmux("display-message", "-p", "-t", f"={session}:", "#{T:status-format[0]}")
    return re.sub(r"#\[[^]]*\]", "", drawn)


def sees(world, client, text):
    """Wait until the client has drawn these words."""

    def drawn():
        return "".join(re.sub(r"\x1b(\[[\d;?>]*[a-zA-Z]|\(B)", "", client.text()).split())

    world.until(lambda: "".join(text.split()) in drawn())
