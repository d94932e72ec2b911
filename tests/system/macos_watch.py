"""The real watcher, made to believe that it runs on macOS."""

import ctypes
import os
import sys
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).parents[2]))
os.uname = lambda: SimpleNamespace(sysname="Darwin")

from tests.system.macos import LibSystem  # noqa: E402

ctypes.CDLL = lambda path: LibSystem()

from tamq_hooks.handlers import watch  # noqa: E402

watch.main(*sys.argv[1:])
