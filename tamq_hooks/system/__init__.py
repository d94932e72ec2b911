"""Processes, terminals and shared memory, on Linux and macOS."""
