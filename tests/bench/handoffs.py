"""From one real agent to the next."""

from tests.bench.measuring import median, ms, verdict

ROUNDS = 15


def agents():
    from tests.agents.handoff import measure

    for name in ("codex", "claude", "gemini", "opencode", "aider"):
        ours, floor = map(median, measure(name, ROUNDS))
        work, met = f"Reply complete to next model asked: {name}", ours <= max(0.3, floor + 0.1)
        yield work, ms(ours), f"its floor: {ms(floor)}", f"{ours / floor:.2f}x", "≤ 300 ms or floor + 100", verdict(met)
