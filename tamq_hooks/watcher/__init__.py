"""One process for each pane. It reads what the pane says, and delivers the repo's mail to it."""
