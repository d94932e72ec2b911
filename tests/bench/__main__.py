import os
import platform
import subprocess
import sys

from tests.bench import commands, delays, growth, handoffs, overhead, rates
from tests.support.world import TMUX

GROUPS = {
    "shown": delays.shown,
    "trigger": delays.submitted,
    "agents": handoffs.agents,
    "ask": delays.answered,
    "send": commands.send,
    "rate": rates.eight_senders,
    "history": commands.with_history,
    "flood": rates.floods,
    "keys": overhead.keys,
    "idle": overhead.idle,
    "start": overhead.start,
    "others": commands.others,
    "growth": growth.bodies_and_backlogs,
    "transcripts": handoffs.long_transcripts,
}

if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"no such rows: {', '.join(unknown)}; choose from {', '.join(GROUPS)}")
tmux = subprocess.run([TMUX, "-V"], capture_output=True, text=True, check=True).stdout.strip()
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {tmux}\n")
print("| Work | TAMQ | Reference | Ratio | Target | Met |\n|---|---|---|---|---|---|")
for name in sys.argv[1:] or GROUPS:
    for cells in GROUPS[name]():
        print("| " + " | ".join(cells) + " |", flush=True)
