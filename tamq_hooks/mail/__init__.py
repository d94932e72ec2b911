"""A message's life, from `accept` on. Nothing here knows of tmux."""
