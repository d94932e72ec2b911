"""Runs `tamq` in a fork of a process that has done its imports, which are most of what a start or a send costs.

The server is a process of its own, so that a command inherits none of a test's patches, threads, locks or files.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from importlib import import_module

PRELOADED = """
    tamq_hooks.cli.main tamq_hooks.cli.send tamq_hooks.cli.start tamq_hooks.session.pane tamq_hooks.session.start
    tamq_hooks.store.settings_file tmuxp.workspace.builder tmuxp.workspace.loader
""".split()


class ForkServer:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen([sys.executable, "-P", __file__], env={"LANG": "C.UTF-8"}, text=True, **pipes)
        self._lock = threading.Lock()

    def run(self, argv, stdin, env, cwd, timeout):
        """Like `subprocess.run`, for an `argv` that starts with the path of `tamq`."""
        with self._lock:
            print(json.dumps([argv, stdin, env, str(cwd), timeout]), file=self._process.stdin, flush=True)
            return subprocess.CompletedProcess(argv, *json.loads(self._process.stdout.readline()))

    def close(self):
        self._process.communicate()


def serve():
    for name in PRELOADED:
        import_module(name)
    for request in sys.stdin:
        argv, stdin, env, cwd, timeout = json.loads(request)
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            os.pwrite(given.fileno(), stdin.encode(), 0)
            if (child := os.fork()) == 0:
                signal.alarm(timeout)
                become_tamq(argv, env, cwd, (given, out, err))
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            out.seek(0)
            err.seek(0)
            print(json.dumps([code, out.read().decode(), err.read().decode()]), flush=True)


def become_tamq(argv, env, cwd, streams):
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream.fileno(), number)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = argv
        sys.modules["tamq_hooks.cli.main"].run()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    serve()
