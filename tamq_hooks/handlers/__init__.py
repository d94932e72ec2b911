"""What pipe-pane, hooks and keys run."""
