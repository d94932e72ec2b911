"""What a watcher does with its pane: read it, hear its operator, and deliver to it."""
