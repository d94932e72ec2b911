"""`tamq mcp`."""

from tamq_hooks.cli import options
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TamqError
from tamq_hooks.mail import identity


def mcp_arguments(parser: Parser) -> None:
    options.add_repo(parser, "the repo that the tools act for (default: the pane's repo, else the folder's)")


def mcp(args: Args) -> None:
    try:
        from tamq_hooks.cli.mcp_tools import server_for
    except ImportError as error:
        raise TamqError(f"`tamq mcp` needs the MCP SDK, 2.4 or later ({error}); run: {_install_command()}") from None
    with options.opened_store() as store:
        repo = identity.own_repo(store, "--repo") if args.repo is None else identity.registered(args.repo)
        server = server_for(store, repo)
    server.run("stdio")


def _install_command() -> str:
    """Adds the SDK to the environment that TAMQ runs in. Those that uv and pipx make may have no pip."""
    import os
    import shlex
    import sys
    from importlib.util import find_spec

    if os.path.exists(f"{sys.prefix}/pipx_metadata.json"):
        installer = ["pipx", "inject", os.path.basename(sys.prefix)]
    elif find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*installer, "mcp>=2.4"])
