"""The tamq command."""
