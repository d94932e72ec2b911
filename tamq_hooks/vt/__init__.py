"""Turns a terminal's bytes into lines, and lines into bytes. It does no I/O."""
