"""A file system that is really full: a small tmpfs in a mount namespace of its own."""

import subprocess

import pytest

PRELUDE = """
set -e
mount -t tmpfs -o size=2m tmpfs "$DISK"
export TAMQ_STATE_DIR=$DISK/state
fill() { cat /dev/zero >>"$DISK/filler" 2>/dev/null || true; }
free_blocks() { stat -f -c %a "$DISK"; }
# Spaces in the last line use up the ledger's last block too.
fill_ledger() {
    ledger=$TAMQ_STATE_DIR/ledger.jsonl
    room=$((4096 - ($(stat -c %s "$ledger") + 27) % 4096))
    printf '{"time":"","event":"x"%*s,"seq":1}\\n' $((room - 5)) "" >>"$ledger"
}
"""


@pytest.fixture
def on_small_disk(world):
    (disk := world.root / "disk").mkdir()
    try:
        subprocess.run(["unshare", "-Urm", "mount", "-t", "tmpfs", "tmpfs", disk], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this machine does not let a user mount a tmpfs in a namespace")
    return lambda script: world.run("unshare", "-Urm", "bash", "-c", PRELUDE + script, env={"DISK": str(disk)})


@pytest.mark.parametrize("before", ["true", "tamq -d b; tamq cleanup"], ids=["first start", "later start"])
def test_a_start_names_the_cause_and_makes_no_window(world, on_small_disk, before):
    done = on_small_disk(f"tamq send --from a To:b:hi; {before}; fill; timeout 15 tamq -d b || echo exit $?")
    assert "exit 1\n" in done.stdout and "No space left on device" in done.stderr and "free some" in done.stderr
    assert world.tmux("list-windows", "-a", check=False) == ""


@pytest.mark.parametrize("which", ["$id", "--older-than 0"])
def test_a_purge_frees_space_and_keeps_a_state_that_the_ledger_missed(on_small_disk, which):
    done = on_small_disk(f"""
        id=$(tamq send --from a "To:b: needle $(seq -s ' ' 9000)")
        tamq inbox --repo b >/dev/null
        other=$(tamq send --from a "To:b: needle too")
        fill_ledger; fill
        tamq inbox --repo b >/dev/null
        fill
        if tamq send --from a To:b:refused; then exit 1; fi
        tamq purge {which.replace("$id", "$other")}
        fill
        tamq purge {which}
        test $(free_blocks) -gt 0 || test "{which}" != "$id"
        if grep -rl needle "$TAMQ_STATE_DIR"; then exit 1; fi
        rm "$DISK/filler"
        tamq history
    """)
    assert [line.split()[-2:] for line in done.stdout.splitlines()[-2:]] == [["injected", "(purged)"]] * 2
