"""The Enter binding runs this when an address is in sight: enter.py FOLDER CURSOR [COLON]

It asks the pane's watcher about the key. Exit 0: the watcher has dealt with it. Else tmux passes it on.
The keyboard waits for this, so it imports next to nothing and never blocks for long.
"""

import os
import select
import sys

PATIENCE = 8


def is_dealt_with(folder: str, cursor: str, colon: str = "") -> bool:
    reply = f"{folder}/enter.{os.getpid()}"
    watcher = os.open(f"{folder}/wake", os.O_WRONLY | os.O_NONBLOCK)  # fails at once if there is none
    os.mkfifo(reply, 0o600)
    try:
        answers = os.open(reply, os.O_RDWR)
        os.write(watcher, f"enter {os.getpid()} {cursor} {colon}\n".encode())
        # The write end becomes readable, with an error, only if the watcher dies.
        ready = select.select([answers, watcher], [], [], PATIENCE)[0]
        return answers in ready and os.read(answers, 1) == b"y"
    finally:
        os.unlink(reply)


try:
    code = 0 if is_dealt_with(*sys.argv[1:]) else 1
except OSError:
    code = 1
os._exit(code)
