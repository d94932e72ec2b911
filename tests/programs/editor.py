"""editor.py FRAME: stands in for an agent that TAMQ does not know. Ctrl-J starts a new line, and Enter submits.

FRAME is `rules`, `prompt` or `none`. Each submitted text is logged to ./read.log.
"""

import os
import re
import sys
import tty

frame, text, is_pasting = sys.argv[1], "", False
tty.setraw(0)
os.write(1, b"\x1b[?1049h\x1b[?2004h")
while True:
    rows = text.split("\n")
    if frame == "prompt":
        rows = [("... " if number else "> ") + row for number, row in enumerate(rows)]
    rule = "─" * 40 if frame == "rules" else ""
    picture = "\r\n".join(["ready", rule, *rows, rule])
    os.write(1, f"\x1b[H\x1b[J{picture}\x1b[{len(rows) + 2};{len(rows[-1]) + 1}H".encode())
    for key in re.findall(r"\x1b\[20[01]~|.", os.read(0, 65536).decode(), re.DOTALL):
        if key.startswith("\x1b"):
            is_pasting = key == "\x1b[200~"
        elif key == "\r" and not is_pasting:
            with open("read.log", "a") as log:
                print(repr(text), file=log)
            text = ""
        else:
            text += key.replace("\r", "\n")
