"""`tamq shell-init`."""

import shlex

from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.store.paths import shell_hooks


def shell_init_arguments(parser: Parser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="the shell to print the line for")
    parser.epilog = (
        "Put the line at the end of ~/.bashrc, ~/.zshrc or ~/.config/fish/config.fish, as with "
        "`tamq shell-init zsh >>~/.zshrc`. It does nothing outside tmux, nor on another machine."
    )


def shell_init(args: Args) -> None:
    path = f"{shell_hooks()}/tamq.{args.shell}"
    if args.shell == "fish":
        quoted = "'" + path.replace("\\", "\\\\").replace("'", "\\'") + "'"
        print(f"if test -r {quoted}; source {quoted}; end")
    else:
        print(f"if [ -r {shlex.quote(path)} ]; then . {shlex.quote(path)}; fi")
