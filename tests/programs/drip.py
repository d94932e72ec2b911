"""drip.py FILE: prints the file, one byte every 10 ms."""

import os
import sys
import time
from pathlib import Path

for byte in Path(sys.argv[1]).read_bytes():
    os.write(1, bytes([byte]))
    time.sleep(0.01)
