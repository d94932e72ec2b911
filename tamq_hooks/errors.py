"""Failures that a user can act on. Each message names the cause and the fix."""


class TamqError(Exception):
    exit_code = 1


class UsageError(TamqError):
    exit_code = 2


class TimedOut(TamqError):
    exit_code = 124


class OverLimit(TamqError):
    """Input past a limit of size or rate."""
