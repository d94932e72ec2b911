"""Where a pane's messages come from: its output, its operator's keys, or its agent's transcript."""
