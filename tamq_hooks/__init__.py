"""TAMQ: durable messages between repo windows in tmux."""

__version__ = "0.1.0"
