from tamq_hooks.cli.main import run

run()
