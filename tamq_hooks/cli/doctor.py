"""`tamq doctor`."""

from tamq_hooks.cli.options import Args
from tamq_hooks.protocol.envelope import visible


def doctor(args: Args) -> int:
    from tamq_hooks.session.doctor import Verdict, findings

    failures = 0
    for subject, verdict, text in findings():
        print(f"{verdict:<5} {subject:<11} {visible(text)}", flush=True)
        failures += verdict is Verdict.FAIL
    print(f"\n{failures} thing{'s' * (failures > 1)} to fix." if failures else "\nTAMQ works here.")
    return 1 if failures else 0
