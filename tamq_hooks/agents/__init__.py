"""One module per coding agent: find its transcript, read its composer."""
