"""unprivileged.py COMMAND...: run a command that file modes bind, even if the tests run as root."""

import ctypes
import os
import sys

CAPABILITY_VERSION_3 = 0x20080522
PR_SET_NO_NEW_PRIVS = 38  # or exec would give root its capabilities back

if os.geteuid() == 0:
    libc = ctypes.CDLL(None)
    header, none = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == libc.capset(header, none) == 0
os.execvp(sys.argv[1], sys.argv[1:])
