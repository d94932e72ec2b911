"""The Enter binding runs this in a pane whose shell has no hook, or runs a program: enter.py FOLDER REQUEST [TYPED]

It asks the pane's watcher about the key. Only an exit status of 0 lets the key through, so any fault holds it back.
The keyboard waits for this script, so it imports next to nothing.
"""

import os
import select
import sys

WAKING_TIMEOUT, ANSWER_TIMEOUT = 2, 5  # seconds


def may_pass(folder: str, request: str, typed: str = "") -> bool:
    reply = f"{folder}/enter.{os.getpid()}"
    watcher = os.open(f"{folder}/wake", os.O_WRONLY | os.O_NONBLOCK)  # This fails at once if there is no watcher.
    os.mkfifo(reply, 0o600)
    try:
        answers = os.open(reply, os.O_RDWR)
        os.write(watcher, f"key {os.getpid()} {request} {typed}\n".encode())
        # The watcher writes one byte when it has the request, and another when it has decided.
        for timeout in (WAKING_TIMEOUT, ANSWER_TIMEOUT):
            if not select.select([answers], [], [], timeout)[0]:
                return False
            answer = os.read(answers, 1)
        return answer == b"y"
    finally:
        os.unlink(reply)


try:
    code = 0 if may_pass(*sys.argv[1:]) else 1
except OSError:
    code = 1
os._exit(code)
