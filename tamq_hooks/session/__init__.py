"""Starting, adopting and ending managed panes, and wiring TAMQ into tmux."""
