#!/bin/sh
# Makes the clone's Python environment, .venv, unless it is up to date: setup.sh [--check] [EXTRA]
# With --check it only says whether it is. On failure the last line names the cause.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/.venv

fail() {
    echo "$1" >&2
    exit 1
}

# An environment holds absolute paths, so moving the clone outdates it too.
wanted() {
    { echo "$root" && cat "$root/pyproject.toml"; } | cksum
}

# This fails once the Python that the environment was made from has been removed or upgraded.
has_module() {
    "$venv/bin/python" -I -c "import $1" 2>/dev/null
}

is_ready() {
    [ "$(cat "$venv/ready$1" 2>/dev/null)" = "$(wanted)" ] && has_module tamq_hooks
}

make_venv() {
    rm -rf "${venv:?}/bin" "${venv:?}/lib" "$venv"/ready*
    "$1" -I -m venv "$venv"
}

find_python() {
    for folder in "" /opt/homebrew/bin/ /usr/local/bin/ /usr/bin/; do
        for name in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11; do
            if "$folder$name" -I -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
                echo "$folder$name"
                return
            fi
        done
    done
    fail "found no Python 3.11 or later that can make a venv; install one (on Debian: apt install python3-venv)"
}

install() {
    echo "Setting up $venv" >&2
    log=$venv/setup.log
    {
        { has_module pip || make_venv "$1"; } &&
            "$venv/bin/python" -I -m pip install --disable-pip-version-check --no-user --editable "$root${2:+[$2]}" &&
            "$venv/bin/python" -I -m compileall -q "$root/tamq_hooks"
    } >"$log" 2>&1 || fail "see $log, which ends: $(grep . "$log" | tail -n 1)"
    wanted | tee "$venv/ready" >"$venv/ready$2"
}

case ${1:-} in
    --check) is_ready "${2:-}" ;;
    --locked) is_ready "$3" || install "$2" "$3" ;;
    *)
        is_ready "${1:-}" && exit
        python=$(find_python)
        mkdir -p "$venv" 2>/dev/null && [ -w "$venv" ] || fail "cannot write $venv; make the clone writable"
        # TPM loads a plugin twice as it installs it. macOS has no flock command.
        "$python" -I -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)
import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))' \
            "$root/scripts/setup.sh" --locked "$python" "${1:-}" 9>"$venv/lock"
        ;;
esac
