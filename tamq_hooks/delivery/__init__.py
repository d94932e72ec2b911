"""Accepting a message, what happens to it afterwards, and how that is shown."""
