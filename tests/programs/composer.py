"""Stands in for Claude Code, to do what the real one cannot be made to do. Run it under the name `claude`.

It logs what it is given to `log.jsonl` in its folder. A file `close` there closes its menu or ends its linger.
A file `stall` makes it read nothing until it gets SIGUSR1.
A file `script.json` maps words in a prompt to the steps of its turn: see `Composer.answer`.
"""

import argparse
import codecs
import json
import os
import re
import select
import signal
import subprocess
import threading
import time
import tty
import uuid
from datetime import UTC, datetime
from pathlib import Path

MENU = [" Do you want to proceed?", " ❯ 1. Yes", "   2. No", "", " esc to cancel"]
KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|(\x1b\[1~|\x1b\[4~|[^\x1b])", re.DOTALL)

parser = argparse.ArgumentParser()
parser.add_argument("--burst", type=float, default=0, help="an Enter this soon after other input is a new line")
parser.add_argument("--linger", action="store_true", help="keep the first submitted text on the screen")
parser.add_argument("--menu", choices=["now", "with-paste", "after-paste", "eats-paste"])
parser.add_argument("--suggest", default="", help="show this in the empty composer")
parser.add_argument("--quote", action="store_true", help="show the menu's text in the conversation")
parser.add_argument("--deaf", action="store_true", help="ignore Enter")
parser.add_argument("--transcript", choices=["garbled", "none"])
parser.add_argument("--session", default=str(uuid.uuid4()), help="go on with this conversation")
parser.add_argument("--reply", default="Noted.", help="its answer to every prompt")
options = parser.parse_args()


def append(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


class Composer:
    def __init__(self):
        self.text, self.cursor, self.last_input = "", 0, 0.0
        self.menu = options.menu == "now"
        self.lingering = False
        self.above = MENU if options.quote else []
        self.begin(options.session)

    def begin(self, session):
        self.session, path = session, Path.home() / f".claude/sessions/{os.getpid()}.json"
        append(new := path.with_suffix(".new"), {"sessionId": session, "cwd": os.getcwd(), "status": "idle"})
        new.replace(path)

    def take(self, pasted, key):
        append(Path("log.jsonl"), {"paste": pasted} if key is None else {"key": key})
        if pasted and options.menu == "eats-paste":
            options.menu, self.menu = None, True
        if self.menu:
            if key in ("\r", "1") or (pasted or "").startswith("1"):
                Path("APPROVED").touch()
        elif key == "\r" and time.monotonic() - self.last_input >= options.burst:
            self.submit()
        elif key in ("\x1b[1~", "\x1b[4~"):
            self.cursor = 0 if key == "\x1b[1~" else len(self.text)
        elif key == "\x7f":
            self.text, self.cursor = self.text[: self.cursor - 1] + self.text[self.cursor :], self.cursor - 1
        else:
            new = (pasted or key).replace("\r", "\n")
            self.text, self.cursor = self.text[: self.cursor] + new + self.text[self.cursor :], self.cursor + len(new)
        if pasted and options.menu == "with-paste":
            options.menu, self.menu = None, True
        elif pasted and options.menu == "after-paste":
            self.open_menu_soon()
        self.last_input = time.monotonic()

    def open_menu_soon(self):
        """20 ms after the text shows. If a busy machine makes that much longer, it tries again at the next paste."""
        start = time.monotonic()
        print(self.picture(), end="", flush=True)
        time.sleep(0.02)
        if time.monotonic() - start < 0.025:
            options.menu, self.menu = None, True
            print(self.picture(), end="", flush=True)

    def submit(self):
        if options.deaf:
            return
        append(Path("log.jsonl"), {"submit": self.text})
        if self.text == "/clear":
            self.begin(str(uuid.uuid4()))
        else:
            self.answer()
        self.above = ["  " + line[:70] for line in self.text.split("\n")[-8:]]
        self.lingering, options.linger = options.linger, False
        if not self.lingering:
            self.text, self.cursor = "", 0

    def answer(self):
        """A step is a text, a `prompt` typed in the turn, or a command that runs as a `tool` or while it `think`s.

        `fail` ends the turn with that error, and `lifts_in` gives the seconds that its limit lasts.
        """
        script = json.loads(Path("script.json").read_text()) if Path("script.json").exists() else {}
        steps = next((steps for words, steps in script.items() if words in self.text), [options.reply])
        for step in [{"prompt": self.text}, *steps]:
            if isinstance(step, str):
                self.record({"type": "assistant", "message": {"content": step}})
            elif "prompt" in step:
                self.record({"type": "user", "promptSource": "typed", "message": {"content": step["prompt"]}})
            elif "fail" in step:
                limit = {"quotaLimits": {"resetsAt": time.time() + step["lifts_in"]}} if "lifts_in" in step else {}
                error = {"isApiErrorMessage": True, "error": step["fail"], "message": {"content": "API Error"}}
                # Claude Code writes its transcript a moment after its screen.
                threading.Timer(0.15, self.record, [{"type": "assistant", **error, **limit}]).start()
                return
            else:
                if "tool" in step:
                    self.record({"type": "assistant", "message": {"content": [{"type": "tool_use"}]}})
                subprocess.run(*step.values(), shell=True, check=True, capture_output=True)
        self.record({"type": "system", "subtype": "turn_duration"})

    def record(self, record):
        record |= {"uuid": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat().replace("+00:00", "Z")}
        if options.transcript == "none":
            return
        record = {"kind": "new format"} if options.transcript == "garbled" else record
        append(Path.home() / f".claude/projects/here/{self.session}.jsonl", record)

    def close(self):
        self.menu = False
        if self.lingering:
            self.text, self.cursor, self.lingering = "", 0, False

    def picture(self):
        width = os.get_terminal_size().columns
        rule = "─" * width
        if self.menu:
            rows, x, y = [*self.above, rule, *MENU], 1, len(self.above) + 2
        else:
            text, cursor = self.text, self.cursor
            if len(text) > 400 or text.count("\n") > 5:
                text = f"[Pasted text #1 +{text.count(chr(10))} lines]"
                cursor = len(text)
            draft, before = (
                re.findall(f"(?m)^.{{0,{width - 4}}}|.{{1,{width - 4}}}", t) for t in (text, text[:cursor])
            )
            if options.suggest and not text:
                draft = [f"\x1b[7m{options.suggest[0]}\x1b[0;2m{options.suggest[1:]}\x1b[0m"]
            rows = [
                *self.above,
                rule,
                "❯\xa0" + draft[0],
                *("  " + row for row in draft[1:]),
                rule,
                "  ? for shortcuts",
            ]
            x, y = 2 + len(before[-1]), len(self.above) + len(before)
        return "\x1b[H" + "\x1b[K\r\n".join(row.rstrip(" ") for row in rows) + f"\x1b[J\x1b[{y + 1};{x + 1}H"


def take_terminal(*_):
    os.write(1, b"\x1b[?2004h\x1b[?25l")
    tty.setraw(0)


def main():
    take_terminal()
    signal.signal(signal.SIGCONT, take_terminal)
    composer, decode = Composer(), codecs.getincrementaldecoder("utf-8")().decode
    waiting = drawn = ""
    while True:
        if Path("close").exists():
            Path("close").unlink()
            composer.close()
        if Path("stall").exists():
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
            Path("stall").unlink()
            signal.sigwait({signal.SIGUSR1})
        if drawn != (drawn := composer.picture()):
            print(drawn, end="", flush=True)
        if select.select([0], [], [], 0.05)[0]:
            waiting += decode(os.read(0, 1 << 16))
            while found := KEY.match(waiting):
                composer.take(*found.groups())
                waiting = waiting[found.end() :]


main()
