"""Addresses, blocks, envelopes and states. Pure: no I/O, and the time is passed in."""
