"""Tells with one stat whether the ledger knows all that a cur/ folder holds, however large it is.

A sealed folder's mtime is a whole second. The kernel breaks the seal at any change to the folder,
and TAMQ renews it only when its own change is in the ledger. So a crash, a full disk, a mail reader
and a stray file all leave it broken, until `repair` has been through the folder.
"""

import os

from tamq_hooks.store import files
from tamq_hooks.store.error_log import logged

_SECOND = 10**9


def is_intact(folder: str) -> bool:
    modified = files.version(folder)[0]
    return modified > 0 and modified % _SECOND == 0


def renew(folder: str) -> None:
    with logged("marking a spool as recorded", OSError):
        status = os.stat(folder)
        os.utime(folder, ns=(status.st_atime_ns, status.st_mtime_ns // _SECOND * _SECOND))
