"""Prints a block, paints all again when it is resized, and prints the block anew for each line of input."""

import os
import signal
import sys
import textwrap

BLOCK = "To:b: a sentence that is long enough to be wrapped in a narrow pane"
count = 1


def say(text):
    os.write(1, text.encode())


def paint(*_):
    width = os.get_terminal_size().columns
    say("\x1b[2J\x1b[H" + f"{textwrap.fill(BLOCK, width)}\n\n" * count + f"painted at {width}\n")


signal.signal(signal.SIGWINCH, paint)
paint()
for _ in sys.stdin:
    count += 1
    say(f"{BLOCK}\n\n")
