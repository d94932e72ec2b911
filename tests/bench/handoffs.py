"""From one real agent to the next."""

from tests.agents.handoff import measure
from tests.bench.measuring import compared, median, ms, verdict

ROUNDS = 15


def agents():
    for name in ("codex", "claude", "gemini", "opencode", "aider"):
        ours, floor = map(median, measure(name, ROUNDS))
        work, met = f"Reply complete to next model asked: {name}", ours <= max(0.3, floor + 0.1)
        yield work, ms(ours), f"its floor: {ms(floor)}", f"{ours / floor:.2f}x", "≤ 300 ms or floor + 100", verdict(met)


def long_transcripts():
    for name in ("codex", "claude"):
        long, short = (median(measure(name, ROUNDS, padding)[0]) for padding in (200_000_000, 0))
        yield compared(f"Reply complete to next model asked: {name}, transcripts of 200 MB", long, "new ones", short)
