#!/bin/sh
# Runs the quick and the slow tests on the oldest supported tmux and Python, and on the newest with the newest fish.
# Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."

scripts/need.sh git zsh fish dash mutt less zsh-autosuggestions tmux-plugin-manager

suite() {
    folder=$PWD/.tools/$1
    # shellcheck disable=SC2086
    [ -d "$folder" ] || micromamba create -y -q -p "$folder" -c conda-forge $2 pip
    "$folder/bin/python" -m pip install --quiet --editable '.[dev]'
    echo "$("$folder/bin/tmux" -V), $("$folder/bin/python" -V)"
    shift 2
    TAMQ_TEST_TMUX=$folder/bin/tmux PATH=$folder/bin:$PATH "$folder/bin/python" -m pytest -n 4 -m 'not agents' "$@"
}

suite oldest "tmux=3.2a python=3.11" "$@"
suite newest "tmux python=3.13 fish" "$@"
