"""The only code that builds a tmux command."""
