"""slow_link.py LAG GAP: stands in for ssh. Keys reach a shell LAG seconds late, and at least GAP seconds apart."""

import os
import pty
import queue
import re
import sys
import termios
import threading
import time
import tty
from contextlib import suppress

KEY = re.compile(rb"\x1b(?:\[[0-?]*[@-~]|[]P].*?(?:\x07|\x1b\\))|.", re.DOTALL)
lag, gap = map(float, sys.argv[1:])
keys = queue.SimpleQueue()


def take_keys():
    while typed := os.read(0, 1 << 20):
        for key in KEY.findall(typed):
            keys.put((time.monotonic() + lag, key))


def pass_keys():
    while True:
        due, key = keys.get()
        time.sleep(max(due - time.monotonic(), 0))
        os.write(shell, key)
        time.sleep(gap)


pid, shell = pty.fork()
if not pid:
    os.execl(os.environ["SHELL"], os.environ["SHELL"])
termios.tcsetwinsize(shell, termios.tcgetwinsize(0))
tty.setraw(0)
for job in (take_keys, pass_keys):
    threading.Thread(target=job, daemon=True).start()
with suppress(OSError):
    while output := os.read(shell, 65536):
        os.write(1, output)
