"""How the repos stand, in `tamq status` and in tmux's status line, and changes to their modes."""
