"""hcom, the fastest peer that installs from PyPI. Its only way in is its command."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measuring import now, read_until, timed
from tests.support.world import ROOT

HCOM = str(ROOT / ".tools/hcom/bin/hcom")


class Peer:
    def __init__(self, world, names=("alice", "bob")):
        self.env = {**world.env, "HCOM_DIR": str(world.home / ".hcom")}
        self.names = names
        world.write(".hcom/.tmp/flags/update_check", "")
        for name in names:
            timed([HCOM, "start", "--as", name], self.env, cwd=world.root)

    def send(self, text="hello", sender="alice", to="bob"):
        return timed([HCOM, "send", "--name", sender, f"@{to}", "--", text], self.env)

    def to_listener(self, text):
        """From the start of a send until a blocked listener prints it."""
        with self._blocked("listen", "--name", "bob", "--timeout", "60", "--json") as listener:
            start = now()
            argv = [HCOM, "send", "--name", "alice", "@bob", "--", text]
            with subprocess.Popen(argv, env=self.env, stdout=subprocess.DEVNULL):
                read_until(listener.stdout.fileno(), text.encode())
                return now() - start

    def to_waiter(self, text):
        """From the end of a send until a wait for that event returns."""
        with self._blocked("events", "--wait", "60", "--sql", f"msg_text = '{text}'") as waiter:
            self.send(text)
            start = now()
            assert text.encode() in waiter.stdout.read()
            return now() - start

    def rate(self, each):
        def send_all(sender, to):
            for number in range(each):
                self.send(f"number {number}", sender, to)

        start = now()
        with ThreadPoolExecutor(len(self.names)) as pool:
            list(pool.map(send_all, self.names, self.names[1:] + self.names[:1]))
        return each * len(self.names) / (now() - start)

    def _blocked(self, *arguments):
        process = subprocess.Popen([HCOM, *arguments], env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        time.sleep(random.uniform(0.1, 0.6))  # long enough to block, and in step with no polling of its own
        return process
